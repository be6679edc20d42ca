"""Rows as CSV, in which users' text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tsap_env._support.files import write_atomically

# A spreadsheet runs such text as a formula unless an apostrophe goes first. Text that only looks as if it
# had been given one gets one too, so that taking one off always restores it.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
# Many spreadsheets split at a semicolon or a tab, and what follows could be a formula.
_NEEDS_QUOTES = re.compile('[,;"\t\r\n\ufeff]')
# Where numbers have a decimal comma, a spreadsheet saves with another separator. The header's first tells.
_SEPARATOR = re.compile(r'(?:"[^"]*"|[^",;\t\r\n])*+([;\t])')
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+([eE][-+]?\d+)?")


def _as_text(value: Any) -> Any:
    if isinstance(value, list | tuple):
        words = [str(item) for item in value]
        if len(words) == 1 or all(word.split() == [word] for word in words):
            return " ".join(words)
    if isinstance(value, list | tuple | Mapping):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value


def _cell(value: Any) -> str:
    value = _as_text(value)
    if not isinstance(value, str):
        value = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    elif _FORMULA.match(value):
        value = f"'{value}"
    # The csv module quotes either every cell or too few: it leaves a lone \r bare, which splits the row.
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value


def csv_text(rows: Iterable[Mapping[str, Any]]) -> str:
    """The columns are those of all the rows, in the order in which they first appear."""
    rows = list(rows)
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines: list[list[Any]] = [columns, *([row.get(name) for name in columns] for row in rows)]
    return "".join((",".join(map(_cell, line)) or '""') + "\n" for line in lines)


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    write_atomically(path, csv_text(rows))


def read_csv(path: Path) -> list[dict[str, str]]:
    """The rows that `write_csv` wrote, as text, also after a spreadsheet has saved them again."""
    text = path.read_bytes().decode("utf-8-sig", "surrogateescape")
    separator = found[1] if (found := _SEPARATOR.match(text)) else ","
    try:
        table = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        lines = [[_restored(cell, separator) for cell in line] for line in table if "".join(line).strip()]
    except csv.Error as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    return [dict(zip(lines[0], line, strict=False)) for line in lines[1:]]


def _restored(cell: str, separator: str) -> str:
    if separator != "," and _DECIMAL_COMMA.fullmatch(cell):
        return cell.replace(",", ".")
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
