"""Reading users' files, and writing ours so that a crash leaves the old one whole."""

import codecs
import json
import os
from pathlib import Path
from typing import Any, TypeAlias

AnyPath: TypeAlias = str | os.PathLike[str]

_MAX_TEXT_BYTES = 2**26


def read_text(path: Path, what: str) -> str:
    """UTF-8 with or without a BOM, or the UTF-16 that Windows tools write."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_TEXT_BYTES + 1)
        if len(data) > _MAX_TEXT_BYTES:
            raise ValueError(f"the {what} {path} is too large: over {_MAX_TEXT_BYTES >> 20} MiB")
        text = data.decode(
            "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )
    except OSError as error:
        raise ValueError(f"cannot read the {what} {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"the {what} {path} is not UTF-8 text") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_version(version: Any, newest: int, what: str) -> None:
    if type(version) is not int or version < 1:
        raise ValueError(f"{what} is damaged: its format_version is {version!r}")
    if version > newest:
        raise ValueError(
            f"{what} has format version {version}, newer than the {newest} that this release reads: "
            "upgrade tsap-env"
        )


def parse_document(text: str, kind: str, newest: int, what: str) -> dict[str, Any]:
    """A JSON object that says which of our formats it is, and in which version."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{what} is damaged: it is not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != kind:
        raise ValueError(f'{what} is damaged or of another kind: its "format" is not "{kind}"')
    check_version(document.get("format_version"), newest, what)
    return document


def write_atomically(path: Path, content: bytes | str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
