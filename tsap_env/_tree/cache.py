"""Walked trees on disk, so that only the first run pays for a walk. The files may be deleted at any time."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from tsap_env._rules import Rules
from tsap_env._support.jit import source_digest
from tsap_env._tree.sequence_form import InformationSets, SequenceForm, both_payoffs
from tsap_env._tree.walk import SEATS

_MATRIX = "data", "indices", "indptr"


def _path_of(rules: Rules) -> Path:
    folder = Path(os.environ.get("TSAP_CACHE_DIR") or user_cache_path("tsap", appauthor=False)).expanduser()
    return folder / "trees" / f"{hashlib.sha256(repr(rules).encode()).hexdigest()[:16]}.npz"


def _stamp(rules: Rules) -> str:
    """A file is good only for the code that wrote it: this module and all that it imports, the engine too."""
    return f"tsap-tree {source_digest(__name__)} {rules!r}"


def read_form(rules: Rules) -> SequenceForm | None:
    """None if the file is missing, damaged or from other code."""
    from scipy.sparse import csr_array  # It loads slowly.

    # A damaged zip can raise anything.
    with suppress(Exception), _path_of(rules).open("rb") as stream, np.load(stream) as file:
        if str(file["stamp"]) == _stamp(rules) and file.zip.testzip() is None:
            sets = tuple(
                InformationSets(*(file[f"{name}_{seat}"] for name in InformationSets._fields))
                for seat in range(SEATS)
            )
            paths = tuple(file[f"paths_{seat}"] for seat in range(SEATS))
            payoffs = csr_array(tuple(file[name] for name in _MATRIX), [len(own.actions) for own in sets])
            return SequenceForm(int(file["histories"]), sets, paths, both_payoffs(payoffs))
    return None


def write_form(rules: Rules, form: SequenceForm) -> None:
    """Replaces the game's file, whole or not at all. A folder that cannot be written is no error."""
    arrays: dict[str, Any] = {"stamp": _stamp(rules), "histories": form.histories}
    arrays |= {name: getattr(form.payoffs[0], name) for name in _MATRIX}
    for seat, (sets, paths) in enumerate(zip(form.information_sets, form.paths, strict=True)):
        arrays |= {f"{name}_{seat}": array for name, array in (sets._asdict() | {"paths": paths}).items()}
    with suppress(OSError, RuntimeError):  # The latter, if there is no home folder.
        path = _path_of(rules)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:  # Runs may start side by side.
            np.savez(Path(scratch, path.name), **arrays)
            Path(scratch, path.name).replace(path)
