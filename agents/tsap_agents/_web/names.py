"""What the players are called, on the page and in the terminal."""

from tsap_env._support.language import LANGUAGES, say

CATS = [{language: say(f"cat.{cat}", language) for language in LANGUAGES} for cat in range(6)]
_YOU = {language: say("you", language).capitalize() for language in LANGUAGES}


def cats_by_seat(players: int, you: int | None) -> list[int | None]:
    """Each seat's place in `CATS`, which sit clockwise from the person. The person has None."""
    first = 0 if you is None else you + 1
    return [None if seat == you else (seat - first) % players for seat in range(players)]


def names_by_seat(players: int, you: int | None) -> list[dict[str, str]]:
    """Each seat's name, by language."""
    return [_YOU if cat is None else CATS[cat] for cat in cats_by_seat(players, you)]
