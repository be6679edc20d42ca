"""The words that people and language models type. Each is understood in every language."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import TypeVar

from tsap_env._support.language import LANGUAGES, Message, phrase, say

Meaning = TypeVar("Meaning")

MOVES = "draw", "take", "keep", "peek", "swap", "discard", "end", "call"
_SYNONYMS = {"put": "keep", "pass": "end", "tsap-tsarapych": "call", "exit": "quit", "q": "quit", "?": "help"}


def plain(text: str) -> str:
    """Text in lower case, with one spelling for each letter."""
    return unicodedata.normalize("NFKC", text).lower().replace("ё", "е")


def split_words(text: str) -> list[str]:
    """The words and numbers of a line, in lower case. Punctuation only separates them."""
    return re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)*|-?\d+|\?", plain(text))


def spellings(words: Iterable[str]) -> dict[str, str]:
    """Each way to type these words, such as "keep", and the word that it stands for."""
    words = list(words)
    typed = {say(f"word.{word}", language): word for word in words for language in LANGUAGES}
    return typed | {synonym: word for synonym, word in _SYNONYMS.items() if word in words}


def player_name(offset: int) -> Message:
    """The player so many places clockwise from the reader: "you", and then the cats."""
    return phrase(f"cat.{offset - 1}" if offset else "you")


def player_spellings(players: int) -> dict[str, int]:
    """Each way to type a player's name, and that player's place clockwise from the reader."""
    keys = ["you", *(f"cat.{cat}" for cat in range(players - 1))]
    names = {plain(say(key, language)): offset for offset, key in enumerate(keys) for language in LANGUAGES}
    return names | dict.fromkeys(("me", "i", "я"), 0)


def meaning(typed: str, meanings: Mapping[str, Meaning]) -> Meaning | None:
    """What a word means. Its first two letters or more are enough, if they fit only one meaning."""
    if typed in meanings:
        return meanings[typed]
    fits = {value for word, value in meanings.items() if len(typed) > 1 and word.startswith(typed)}
    return fits.pop() if len(fits) == 1 else None
