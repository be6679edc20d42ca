"""Values as people type them, in flags and in TOML files.

A reader takes the text of a flag or a value from a file. It returns the typed value, or raises a
`ValueError` whose message completes the sentence "NAME must be ...".
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

Reader = Callable[[Any], Any]


def whole(value: Any) -> int:
    """Reads 10000000, 10_000_000 and 1e7."""
    try:
        number = Decimal(str(value))
        is_ambiguous = re.fullmatch(r"[1-9]\d{0,2}\.000", str(value))  # Ten thousand, to much of Europe.
        if number.adjusted() < 30 and number == number.to_integral_value() and not is_ambiguous:
            return int(number)
    except (InvalidOperation, OverflowError):
        pass
    raise ValueError("a whole number, such as 1000, 10_000 or 1e7")


def real(value: Any) -> float:
    try:
        return float(str(value))
    except ValueError:
        raise ValueError("a number, such as 0.5 or 3e-4") from None


def text(value: Any) -> str:
    if isinstance(value, str) or type(value) in (int, float):
        return str(value)
    if isinstance(value, os.PathLike):
        return path_text(value)
    raise ValueError("text")


def path_text(path: str | os.PathLike[str]) -> str:
    """A `Path` drops a leading ./, without which a folder named `counter` would mean the baseline."""
    typed = os.fspath(path)
    return typed if isinstance(path, str) or os.sep in typed or typed in (".", "..") else f".{os.sep}{typed}"


def path(value: Any) -> str:
    """A file or folder. A shell expands ~ only in some places, and never in a config."""
    typed = text(value)
    if not typed or "\0" in typed:
        raise ValueError("the name of a file or folder")
    typed = _at_home(typed)
    # A ~ that is left is part of a name, and must not be taken for a home folder later.
    return str(Path(typed).absolute()) if str(Path(typed)).startswith("~") else typed


def _at_home(typed: str) -> str:
    return os.path.expanduser(typed) if re.match(r"~($|[/\\])", typed) else typed  # noqa: PTH111 (keeps ./)


def switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false"):
        raise ValueError("true or false")
    return word == "true"


def _items(value: Any) -> list[Any]:
    is_a_list = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | set | frozenset)
    return list(value) if is_a_list else re.findall(r"[^\s,\[\]]+", str(value))


def wholes(value: Any) -> tuple[int, ...]:
    try:
        return tuple(map(whole, _items(value)))
    except ValueError:
        raise ValueError("whole numbers with commas between them") from None


def reals(value: Any) -> tuple[float, ...]:
    try:
        return tuple(map(real, _items(value)))
    except ValueError:
        raise ValueError("numbers with commas between them") from None


def names(value: Any) -> list[str]:
    """A list, or text with commas. The name of an existing file is one name, whatever it holds."""
    if isinstance(value, list | tuple):
        return [_at_home(text(name)) for name in value]
    typed = _at_home(text(value))
    # Unlike Path.exists, this does not raise for a name that is too long.
    is_one = os.path.exists(typed)  # noqa: PTH110
    return [typed] if is_one else [_at_home(name.strip()) for name in typed.split(",")]


def keywords(value: Any) -> dict[str, Any]:
    """A table, or text such as `layers=2,kind=gru,sizes=[64,32]`, or a JSON object."""
    if isinstance(value, Mapping):
        return dict(value)
    typed = text(value).strip()
    try:
        if typed.startswith('{"'):
            return dict(json.loads(typed))
        bare_word = r"""(=\s*)(?!(?:true|false|inf|nan)\b)([A-Za-z_][^,"'\[\]{}=]*?)(?=\s*(?:,|$))"""
        typed = re.sub(r"(=\s*)(True|False)\b", lambda found: found[0].lower(), typed)
        typed = re.sub(bare_word, r"\1'\2'", typed)
        return tomllib.loads(f"table = {typed if typed.startswith('{') else '{' + typed + '}'}")["table"]
    except (ValueError, RecursionError):
        raise ValueError("names and values, such as layers=2,dropout=0.1") from None


def reader_of(annotation: Any) -> Reader:
    """The reader for a dataclass field of this type."""
    kinds = [
        (r"Mapping|dict", keywords),
        (r"Sequence\[int\]", wholes),
        (r"Sequence\[float\]", reals),
        (r"Sequence", names),
        (r"\bstr\b", text),
        (r"\bbool\b", switch),
        (r"\bfloat\b", real),
        (r"\bint\b", whole),
    ]
    return next((reader for kind, reader in kinds if re.search(kind, str(annotation))), text)


def read_value(key: str, value: Any, reader: Reader) -> Any:
    try:
        return reader(value)
    except ValueError as error:
        raise ValueError(f"{key} must be {error}, not {value!r}") from None
