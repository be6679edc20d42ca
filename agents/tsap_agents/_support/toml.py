"""TOML as people type and save it. What cannot be read as meant gets a line that shows the fix."""

import re
import tomllib
from collections.abc import Iterator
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
_ASSIGNMENT = re.compile(r"\s*(?:--)?([\w.-]+)\s*(?:=+|:=?|\s)\s*(.*?)[\s,;]*(?:\s#.*)?")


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
    if len(line) > 200:
        return error
    shown = f"line {number} is `{line}`"
    if "overwrite" in error or "twice" in error:
        return f"{shown}, and that is set twice"
    if line.startswith((";", "//", "%")):
        return f"{shown}; a comment begins with #"
    if not _is_valid(line) and (assignment := _ASSIGNMENT.fullmatch(line)):
        key, value = assignment.groups()
        if not value:
            return f"{shown}; give {key} a value, or take the line out"
        for fixed in _fixes(value):
            if _is_valid(f"{key} = {fixed}"):
                return f"{shown}; write `{key} = {fixed}`"
    return f"{shown}: {error}"


def _is_valid(line: str) -> bool:
    try:
        tomllib.loads(line)
    except ValueError:
        return False
    return True


def _fixes(value: str) -> Iterator[str]:
    """What the writer of a value may have meant, the likeliest first."""
    value = re.sub("[“”„«»‘’]", '"', value).replace("−", "-")
    yield value
    if re.fullmatch(r"[1-9]\d{0,2}([ ,.']\d{3})+", value):
        yield re.sub(r"\D", "_", value)
    if short := re.fullmatch(r"(?i)([\d.]+) ?([km])", value):
        yield short[1] + ("e3" if short[2] in "kK" else "e6")
    if percent := re.fullmatch(r"(\d+) ?%", value):
        yield str(int(percent[1]) / 100)
    if re.fullmatch(r"(?i)yes|no|on|off", value):
        yield str(value.lower() in ("yes", "on")).lower()
    if value.startswith(("[", "(")) or value.count(",") > 1 or not re.fullmatch(r"[\d,.e+-]*", value):
        spaced = re.search(r", |;", value)
        items = re.split(r", +|; *" if spaced else ",", value.strip("[]() "))
    else:
        items = [value]
    fixed = ", ".join(_literal(item.strip()) for item in items)
    yield f"[{fixed}]" if len(items) > 1 or value.startswith(("[", "(")) else fixed


def _literal(word: str) -> str:
    number = re.sub(r"^0+(?=\d)", "", re.sub(r"^\.", "0.", word.replace(",", "."))).rstrip(".")
    if _is_valid(f"value = {number}") and not word.startswith(("'", '"')):
        return number
    word = word.strip("\"'")
    return f"'{word}'" if "\\" in word else f'"{word}"'
