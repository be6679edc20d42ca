"""The moves' names, and finding the move in a language model's reply."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, decode_action
from tsap_env._games.game import Game
from tsap_env._rules import MAX_PLAYERS
from tsap_env._support.checks import one_of
from tsap_env._support.language import LANGUAGES, phrase, say, translated
from tsap_env._support.vocabulary import MOVES, plain, player_name, player_spellings, spellings

_VERBS = spellings(MOVES)
_RIVALS = {name: offset for name, offset in player_spellings(MAX_PLAYERS).items() if offset}

_THOUGHTS = re.compile(r"^.*</think>|<think>.*$", re.DOTALL)
_TOKEN = re.compile(r"[^\W\d_]+(?:[-'’][^\W\d_]+)*|(?<= )-\d+|\d+|[,.;!?\n]")
_LABEL = r"\b(?:move|answer|action|choice|ход|ответ)"
_BARE_MOVE = rf"(?:{'|'.join(_VERBS)})(?: +(?:\d|slot|{'|'.join(_RIVALS)}))*"
# How a reply states its choice, from the surest sign to the least sure.
_STATEMENTS = [
    re.compile(rf"{_LABEL}[ *_\"']*[:=>][\s*_]*(.*)"),
    re.compile(rf"{_LABEL} is\b[\s*_:]*(.*)|^[ *`\"]*({_BARE_MOVE})[ *`\".!\r]*$", re.MULTILINE),
    re.compile(r"(?:\*\*|`|\\boxed\{)(.+?)(?:\*\*|`|\})"),
]
# After one of these, a move's word is a noun ("the discard") or a move that is turned down ("not call").
_NOT_A_CHOICE = {"a", "the", "my", "top", "of", "not", "never", "than", "cannot", "can't", "don't", "won't"}
_NOT_A_CHOICE |= {"shouldn't", "не", "нельзя", "вместо"}
_SLOT_WORDS = {"slot", "position", "место", "месте", "места"}
# These may stand between a move's word and its slots, as in "take the top discard into my slot 2".
_FILLERS = _SLOT_WORDS | {"the", "it", "my", "their", "card", "drawn", "top", "discard", "pile", "карту"}
_FILLERS |= {"from", "in", "into", "to", "at", "on", "for", "with", "and", "of", "на", "в", "с", "у", "и"}


class _Mention(NamedTuple):
    kind: str
    numbers: tuple[int, ...]  # As written, so slots count from 1.
    rival: int | None
    start: int  # Its place among the tokens.
    stop: int


def move_name(action: int, players: int = 2, *, language: str = "en") -> str:
    """An action as it is typed, such as "keep 2", "swap 1 4", or at a larger table "swap 1 Dymka 4".

    Args:
        action: its number.
        players: the size of the table.
        language: one of `LANGUAGES`.

    Returns:
        The name. A Swap gives the mover's slot first.
    """
    kind, slot, offset, other_slot = decode_action(action)
    words = [say(f"word.{kind}", one_of("language", language, LANGUAGES))]
    if slot is not None:
        words.append(str(slot + 1))
    if offset is not None and players > 2:
        words.append(translated(player_name(offset), language))
    if other_slot is not None:
        words.append(str(other_slot + 1))
    return " ".join(words)


def moves(game: Game | np.ndarray, *, language: str = "en") -> dict[str, int]:
    """The legal moves of the seat to move.

    Args:
        game: a `Game`, or an action mask.
        language: one of `LANGUAGES`.

    Returns:
        Each move's name and its action. There are none once the game is over.
    """
    if isinstance(game, Game):
        actions, players = game.legal_actions(), game.rules.players
    else:
        actions, players = np.flatnonzero(game).tolist(), len(game) // ACTIONS_PER_SEAT
    return {move_name(action, players, language=language): action for action in actions}


def parse_move(reply: str, game: Game | np.ndarray, *, language: str = "en") -> int:
    """The move that a reply chooses, in English or Russian and in any letter case.

    The reply may reason first. Its choice is the last move after a label such as "Move:". Failing that, it is
    the last move on a line of its own, then the last one in bold type, and then the last one named.

    Args:
        reply: what a model or a person wrote.
        game: a `Game`, or the action mask of the seat to move.
        language: that of the error's message.

    Returns:
        A legal action.

    Raises:
        ValueError: the reply chooses no move, or an illegal one. The message lists the legal moves.
    """
    legal = moves(game, language=language)
    if not legal:
        raise ValueError("there is no move to choose: no seat is to move")
    mention = _choice(
        _THOUGHTS.sub("", plain(reply)), {decode_action(action).kind for action in legal.values()}
    )
    actions = [action for action in legal.values() if mention and _fits(mention, action)]
    if len(actions) != 1:
        raise ValueError(translated(phrase("prompt.no_move", moves=", ".join(legal)), language))
    return actions[0]


def _choice(reply: str, legal_kinds: set[str]) -> _Mention | None:
    for sign in _STATEMENTS:
        for statement in reversed(list(sign.finditer(reply))):
            if mentions := _mentions("".join(statement.groups(""))):
                return mentions[0]
    # Plain prose may also speak of what could be done later, and then those moves are not legal now.
    possible = [mention for mention in _mentions(reply) if mention.kind in legal_kinds]
    if not possible:
        return None
    # A bare word, as in "keep 2, as it is good to keep", repeats the last full mention of its kind.
    return max(
        reversed(possible), key=lambda mention: (mention.kind == possible[-1].kind, bool(mention.numbers))
    )


def _mentions(text: str) -> list[_Mention]:
    """The moves that a text proposes. A list of moves, as in "draw, take 1 or take 2", proposes none."""
    tokens = [token.replace("’", "'").removesuffix("'s") for token in _TOKEN.findall(text)]
    mentions, listed = list(_named_moves(tokens)), set()
    for before, after in pairwise(mentions):
        between = set(tokens[before.stop : after.start])
        if before.kind in ("keep", "take") and after.kind == "discard" and between <= {",", "and", "и"}:
            listed.add(after)  # As in "keep 2 and discard the 7", which is one move.
        elif between and between <= {",", "or", "или"}:
            listed |= {before, after}
    return [mention for mention in mentions if mention not in listed]


def _named_moves(tokens: list[str]) -> Iterator[_Mention]:
    for start, token in enumerate(tokens):
        if token not in _VERBS or (start and tokens[start - 1] in _NOT_A_CHOICE):
            continue
        numbers, slots, rival, stop = [], [], None, start + 1
        for place in range(start + 1, len(tokens)):
            word, before = tokens[place], tokens[place - 1]
            if word in _RIVALS:
                rival, stop = _RIVALS[word], place + 1
            elif word.isdecimal() and len(word) < 3:
                if before in _SLOT_WORDS:
                    slots.append(int(word))
                if before not in ("the", "карту"):  # "The 3" is a card.
                    numbers.append(int(word))
                stop = place + 1
            elif word == "," and _VERBS[token] == "swap" and len(numbers) == 1:
                continue
            elif word not in _FILLERS or (word == "discard" and numbers):
                break
        needed = 2 if _VERBS[token] == "swap" else 1
        yield _Mention(_VERBS[token], tuple(slots if len(slots) == needed else numbers), rival, start, stop)


def _fits(mention: _Mention, action: int) -> bool:
    kind, slot, offset, other_slot = decode_action(action)
    slots = tuple(number + 1 for number in (slot, other_slot) if number is not None)
    if kind != mention.kind:
        return False
    return not slots or (mention.numbers == slots and (offset is None or mention.rival in (None, offset)))
