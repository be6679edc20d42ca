"""Writing and reading CSV files. A spreadsheet never takes a user's text in them for a formula."""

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
_DECIMAL = re.compile(r"-?\d+([.,])\d+([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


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
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), "surrogateescape")
    separator = _separator(text)
    try:
        table = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        lines = [list(map(_without_apostrophe, line)) for line in table if "".join(line).strip()]
    except csv.Error as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    rows = [dict(zip(lines[0], line, strict=False)) for line in lines[1:]]
    return rows if separator == "," else _with_decimal_points(rows, path)


def _separator(text: str) -> str:
    """The header decides, without its quoted parts. Below it, a comma may be a decimal comma."""
    header = re.sub(r'"[^"]*"', "x", text).lstrip("\r\n").partition("\n")[0]
    try:
        return csv.Sniffer().sniff(header, ",;\t").delimiter
    except csv.Error:  # There is only one column.
        return ","


def _without_apostrophe(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _with_decimal_points(rows: list[dict[str, str]], path: Path) -> list[dict[str, str]]:
    """A cell such as 13.024 is a fraction only if all the clear fractions in the file have the same mark."""
    numbers = [(row, key, n) for row in rows for key in row if (n := _DECIMAL.fullmatch(row[key].strip()))]
    marks = {number[1] for _, _, number in numbers if not _MAYBE_THOUSANDS.fullmatch(number[0])}
    for row, column, number in numbers:
        if _MAYBE_THOUSANDS.fullmatch(number[0]) and marks != {number[1]}:
            raise ValueError(
                f"in {path}, the cell {number[0]} of the column {column} may be a fraction or a whole "
                "number: save the file without thousands separators"
            )
        row[column] = number[0].replace(",", ".")
    return rows
