"""Commands that a user can paste, and names that can be shown."""

import os
import re
import shlex
import subprocess

from tsap_agents._support.readers import path_text


def command_line(*words: str | os.PathLike[str]) -> str:
    """A command as a shell must be given it. A `Path` stays a path: `Path("counter")` is ./counter."""
    return " ".join(_quoted(_argument(word)) for word in words)


def _argument(word: str | os.PathLike[str]) -> str:
    typed = path_text(word)
    looks_like_more = not isinstance(word, str) and typed.startswith(("-", "~"))
    return f".{os.sep}{typed}" if looks_like_more else typed


def _quoted(word: str) -> str:
    if os.name == "nt":
        return subprocess.list2cmdline([word])
    if not word.isprintable():  # A control character would not survive the screen and the clipboard.
        plain = range(0x20, 0x7F)
        escaped = (chr(b) if b in plain and b not in b"\\'" else f"\\x{b:02x}" for b in os.fsencode(word))
        return f"$'{''.join(escaped)}'"
    return word if re.fullmatch(r"[\w@%+:,./-][\w@%+=:,./-]*", word) else shlex.quote(word)


def printable(text: str) -> str:
    """With escapes for new lines and other characters that a screen would obey or hide."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
