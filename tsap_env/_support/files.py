"""Reading users' files, and writing ours so that a crash leaves the old one whole."""

import json
import math
import os
import re
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import charset_normalizer

from tsap_env._support.language import Message

AnyPath: TypeAlias = str | os.PathLike[str]

_MAX_TEXT_BYTES = 2**26
# What editors save English and Russian in. With fewer candidates, a short file is guessed right more often.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1251"]
_PAUSES = (0.01, 0.05, 0.2)  # In seconds, before each new try at replacing a file.


def read_text(path: Path, what: str, *, limit: int = _MAX_TEXT_BYTES) -> str:
    """A text file's content, with "\\n" at the ends of its lines. `what` names the file in an error."""
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        values = {"what": Message(what), "path": path, "why": Message(str(error.strerror))}
        raise ValueError(Message("cannot read the {what} {path}: {why}", **values)) from None
    if len(data) > limit:
        raise ValueError(f"the {what} {path} is too large: over {limit >> 20} MiB")
    return decode_text(data, f"the {what} {path}")


def decode_text(data: bytes, what: str) -> str:
    """The text in a file's bytes, with "\\n" at the ends of its lines. `what` names the file in an error."""
    readings = charset_normalizer.from_bytes(data, threshold=math.inf, cp_isolation=_ENCODINGS)
    # The library ranks by how natural the text looks, but valid UTF-8 is never a matter of taste.
    is_utf_8 = [reading for reading in readings if "utf_8" in reading.could_be_from_charset]
    text = is_utf_8[0] if is_utf_8 and b"\0" not in data else readings.best()
    if text is None:
        raise ValueError(Message("{what} is not text: save it as UTF-8", what=what))
    return re.sub(r"\r\n?", "\n", str(text).lstrip("\ufeff"))


def check_version(version: Any, newest: int, what: str) -> None:
    if type(version) is not int or version < 1:
        raise ValueError(f"{what} is damaged: its format_version is {version!r}")
    if version > newest:
        template = (
            "{what} has format version {version}, newer than the {newest} that this release reads: "
            "upgrade tsap-env"
        )
        raise ValueError(Message(template, what=what, version=version, newest=newest))


def _without_conflicts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    for key, value in pairs:
        if value is not members[key] and value != members[key]:
            raise ValueError(f'it gives "{key}" two different values')
    return members


def parse_document(text: str, kind: str, newest: int, what: str) -> dict[str, Any]:
    """A JSON object that says which of our formats it is, and in which version."""
    if not text.strip():
        raise ValueError(Message("{what} is damaged: it is empty", what=what))
    try:
        document = json.loads(text, object_pairs_hook=_without_conflicts)
    except json.JSONDecodeError as error:
        why = Message("it is not JSON ({error})", error=error)
        raise ValueError(Message("{what} is damaged: {why}", what=what, why=why)) from None
    except RecursionError:
        raise ValueError(f"{what} is damaged: its brackets are nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"{what} is damaged: {error}") from None
    if not isinstance(document, dict) or document.get("format") != kind:
        template = '{what} is damaged or of another kind: its "format" is not "{kind}"'
        raise ValueError(Message(template, what=what, kind=kind))
    check_version(document.get("format_version"), newest, what)
    return document


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replaces the file if there is one, wholly or not at all."""
    path = path.expanduser()
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    if path.is_char_device() or path.is_fifo():  # Such as /dev/stdout, which must stay what it is.
        path.write_bytes(data)
        return
    partial = path.parent / f".{zlib.crc32(os.fsencode(path.name)):08x}.partial"  # The name may be long.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while any program has either file open, as a virus scanner does for a moment."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)
