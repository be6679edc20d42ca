"""The games that are small enough to solve, by name."""

from tsap_env import CODES, Card, Rules
from tsap_env._support.checks import one_of


def _rules(copies: dict[int, int], max_turns: int) -> Rules:
    return Rules(deck=[copies.get(card, 0) for card in range(CODES)], max_turns=max_turns)


SMALL_GAMES = {
    "tiny": _rules({0: 9, 9: 1}, max_turns=1),
    "specials": _rules({0: 5, 9: 5, Card.SWAP: 1, Card.PEEK: 1}, max_turns=1),
    "call": _rules({0: 7, 9: 7}, max_turns=2),
}


def small_game(name: str) -> Rules:
    """The rules of a two-player game that `solve` and `exploitability` can answer exactly.

    Args:
        name: "tiny" is nine 0s and one 9 with `max_turns=1`, and is solved in seconds.
            "specials" is five 0s, five 9s, a Swap and a Peek, with `max_turns=1`.
            "call" is seven 0s and seven 9s with `max_turns=2`, which makes the call a real choice.

    Returns:
        Ordinary rules, which every environment, trainer and evaluation takes.

    Raises:
        ValueError: there is no game of that name.

    Example:
        >>> small_game("tiny").max_turns
        1
    """
    return SMALL_GAMES[one_of("small game", name, SMALL_GAMES)]
