"""Reading users' files, and writing ours so that a crash leaves the old one whole."""

import json
import os
import re
import time
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeAlias

from tsap_env._support.language import Message

AnyPath: TypeAlias = str | os.PathLike[str]

MAX_NESTING = 32
_MAX_TEXT_BYTES = 2**26
_PAUSES = (0.01, 0.05, 0.2)  # In seconds, before each new try at replacing a file.


def read_text(path: Path, what: str, *, limit: int = _MAX_TEXT_BYTES, errors: str = "strict") -> str:
    """UTF-8 with or without a BOM, or the UTF-16 that Windows tools write."""
    try:
        with path.expanduser().open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise ValueError(f"the {what} {path} is too large: over {limit >> 20} MiB")
        text = data.decode(json.detect_encoding(data), errors)
    except OSError as error:
        values = {"what": Message(what), "path": path, "why": Message(str(error.strerror))}
        raise ValueError(Message("cannot read the {what} {path}: {why}", **values)) from None
    except UnicodeDecodeError:
        raise ValueError(f"the {what} {path} is not UTF-8 text") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def check_version(version: Any, newest: int, what: str) -> None:
    if type(version) is not int or version < 1:
        raise ValueError(f"{what} is damaged: its format_version is {version!r}")
    if version > newest:
        template = (
            "{what} has format version {version}, newer than the {newest} that this release reads: "
            "upgrade tsap-env"
        )
        raise ValueError(Message(template, what=what, version=version, newest=newest))


def check_nesting(code: str, what: str) -> None:
    """Parsers recurse at each bracket. `code` is a document less its strings and comments."""
    depth = 0
    for bracket in re.finditer(r"[\[\]{}]", code):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > MAX_NESTING:
            raise ValueError(f"{what} has brackets nested more than {MAX_NESTING} deep, which is the limit")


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
    check_nesting(re.sub(r'"(?:[^"\\]|\\.)*+"?', "", text), what)
    try:
        document = json.loads(text, object_pairs_hook=_without_conflicts)
    except json.JSONDecodeError as error:
        why = Message("it is not JSON ({error})", error=error)
        raise ValueError(Message("{what} is damaged: {why}", what=what, why=why)) from None
    except ValueError as error:
        raise ValueError(f"{what} is damaged: {error}") from None
    if not isinstance(document, dict) or document.get("format") != kind:
        template = '{what} is damaged or of another kind: its "format" is not "{kind}"'
        raise ValueError(Message(template, what=what, kind=kind))
    check_version(document.get("format_version"), newest, what)
    return document


def stored_fields(rules: Any) -> dict[str, Any]:
    """The rules as a file holds them. Without `earliest_call` at its default, older releases read it too."""
    return {name: value for name, value in asdict(rules).items() if (name, value) != ("earliest_call", 1)}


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
