"""Reading a TOML file that a person typed."""

import re
import tomllib
from pathlib import Path
from typing import Any

from tsap_env._support.files import read_text

_MAX_BYTES = 2**20
_HOW_TO_WRITE = (
    "Write key = value, with text in straight quotes (\"none\"), a path in single quotes ('C:\\runs'), "
    "true or false in small letters, a list in brackets ([2, 3]), a number as 0.003, 1e7 or 10_000_000, "
    "plain spaces, and a comment after #"
)


class _AsTyped(float):
    """A number that keeps its spelling, so that a count of 10.000 is refused and not read as ten."""

    typed: str

    def __repr__(self) -> str:
        return self.typed


def _read_float(typed: str) -> float:
    if not typed.endswith(".000"):
        return float(typed)
    number = _AsTyped(typed)
    number.typed = typed
    return number


def read_toml(path: Path, what: str) -> dict[str, Any]:
    """The file's table. `what` names the file in an error, which shows the line at fault."""
    source = read_text(path, what, limit=_MAX_BYTES)
    try:
        return tomllib.loads(source, parse_float=_read_float)
    except RecursionError:
        raise ValueError(f"the {what} {path} is nested too deeply") from None
    except ValueError as error:
        lines = source.rstrip().split("\n")
        place = re.search(r"at line (\d+)", str(error))
        line = lines[min(int(place[1]), len(lines)) - 1] if place else lines[-1]
        raise ValueError(
            f"the {what} {path} is not valid TOML: {error} in {line[:200]!r}. {_HOW_TO_WRITE}"
        ) from None
