"""TOML as people type and save it. What cannot be read as meant is refused, with its line."""

import re
import tomllib
from pathlib import Path
from typing import Any

from tsap_env._support.files import MAX_NESTING, check_nesting, read_text

_MAX_BYTES = 2**20
_STRING_OR_COMMENT = re.compile(
    r'("""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]|\\.)*+"?'
    r"|'[^'\n]*+'?"
    r"|#.*)"
)
# Bytes that are not UTF-8, as the "surrogateescape" handler leaves them.
_UNDECODED = re.compile("[\udc80-\udcff]")
_ODD_SPACES = re.compile("[\xa0\udca0\u2000-\u200b\u202f\u3000\ufeff\x1a]")
_SAFE_ESCAPES = re.compile(r'\\(?:[\\"]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|\s*\n)')
_SYNTAX = (
    'Write key = value, with text in straight quotes ("none"), a list in brackets ([2, 3]), '
    "a number as 0.003, 1e7 or 10_000_000, and a comment after #"
)


class _Thousands(float):
    """10.000 is ten in TOML and ten thousand in much of Europe. It keeps its spelling, for `whole` to see."""

    def __repr__(self) -> str:
        return f"{self:.3f}"


def _float(typed: str) -> float:
    return _Thousands(typed) if re.fullmatch(r"[1-9]\d{0,2}\.000", typed) else float(typed)


def read_toml(path: Path, what: str) -> dict[str, Any]:
    source = read_text(path, what, limit=_MAX_BYTES, errors="surrogateescape")
    what = f"the {what} {path}"
    source = re.sub(r"\A\s*```\w*|```\s*\Z", "", source)  # Pasted from a page, with its fence.
    pieces = _STRING_OR_COMMENT.split(source)
    pieces[::2] = map(_tidied, pieces[::2])
    pieces[1::2] = ["" if piece.startswith("#") else piece for piece in pieces[1::2]]
    code, source = "".join(pieces[::2]), "".join(pieces)
    check_nesting(code, what)
    if re.search(rf"(?:\.[^.=,\n]*+){{{MAX_NESTING}}}", code):
        raise ValueError(f"{what} has a key with more than {MAX_NESTING} parts, which is the limit")
    if found := _UNDECODED.search(source):
        line = source.count("\n", 0, found.start()) + 1
        raise ValueError(f"line {line} of {what} is not UTF-8 text: save the file as UTF-8")
    # In a file that a run wrote, which has a version and no `out`, \n does mean a new line.
    if not source.startswith("format_version = ") or re.search(r"(?im)^\s*out\s*=", source):
        _refuse_backslashes(pieces, what)
    try:
        return tomllib.loads(source, parse_float=_float)
    except ValueError as error:
        _refuse_backslashes(pieces, what)
        raise ValueError(f"{what} is not valid TOML: {_explained(source, str(error))}") from None


def _tidied(code: str) -> str:
    """TOML refuses the no-break spaces of pasted text, and the True of people who write Python."""
    code = _ODD_SPACES.sub(" ", code)
    return re.sub(r"(?i)(?<![\w-])(true|false)\b", lambda found: found[0].lower(), code)


def _refuse_backslashes(pieces: list[str], what: str) -> None:
    """To TOML, "runs\\new" holds a new line, and "C:\\Users" a bad character code."""
    for position, piece in enumerate(pieces):
        if position % 2 == 0 or not piece.startswith('"'):
            continue
        plain = _SAFE_ESCAPES.sub("", piece)
        if "\\" in plain or (piece.endswith('\\"') and not plain[1:].endswith('"')):
            line, inside = "".join(pieces[:position]).count("\n") + 1, piece.strip('"')
            forward = inside.replace("\\", "/")
            raise ValueError(
                f"line {line} of {what}: a backslash between double quotes starts an escape. "
                f"Use single quotes, '{inside}', or forward slashes, \"{forward}\""
            )


def _explained(source: str, error: str) -> str:
    lines = source.rstrip().split("\n")
    place = re.search(r"at line (\d+)", error)
    number = min(int(place[1]), len(lines)) if place else len(lines)
    line = lines[number - 1].strip()
    cause = "that is set twice" if "overwrite" in error or "twice" in error else f"{error}. {_SYNTAX}"
    return f"line {number} is `{line[:200]}`: {cause}"
