"""Writing for consoles of every kind."""

import codecs
import io
import json
import sys
from collections.abc import Sequence
from typing import Any

from tsap_agents._support.shell import printable

_LATIN = "a b v g d e zh z i y k l m n o p r s t u f kh ts ch sh shch ' y ' e yu ya yo"
_SPELLING = dict(zip("абвгдежзийклмнопрстуфхцчшщъыьэюяё", _LATIN.split(), strict=True))
_SPELLING |= {letter.upper(): latin.capitalize() for letter, latin in _SPELLING.items()} | {
    "«": '"',
    "»": '"',
}


def _transliterate(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_SPELLING.get(letter, "?") for letter in error.object[error.start : error.end]), error.end


def tolerate_any_encoding() -> None:
    """Where the console has no Cyrillic, Russian is spelt in Latin letters."""
    codecs.register_error("tsap-transliterate", _transliterate)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="tsap-transliterate")


def print_json(result: Any) -> None:
    print(json.dumps(result, allow_nan=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column is set to the left, and the others to the right."""
    header, *rows = ([printable(cell) for cell in row] for row in (header, *rows))
    first, *others = (max(map(len, column)) for column in zip(header, *rows, strict=True))
    for row in (header, *rows):
        print("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]).rstrip())


def interval(low: float, high: float) -> str:
    return f"{low:.2%} to {high:.2%}"
