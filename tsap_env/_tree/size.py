"""How large a game's tree is, estimated from random paths through it (Knuth, 1975)."""

import math

import numpy as np

from tsap_env._actions import Action
from tsap_env._engine.chance import card_counts, is_waiting, take_card
from tsap_env._engine.deal import start_game
from tsap_env._engine.setup import new_games
from tsap_env._engine.state import STREAM, Phase
from tsap_env._engine.streams import random_fraction
from tsap_env._engine.turn import deal_card, decide, write_mask
from tsap_env._rules import CODES, SLOTS, Rules
from tsap_env._support.jit import Struct, kernel, subroutine

MAX_HISTORIES = 500_000_000
_COUNTLESS = 1e300
_MOVES_TO_SAMPLE = 500_000


@subroutine
def _choose(weights: np.ndarray, stream: Struct) -> tuple[int, float]:
    """An index in proportion to the weights, and one over its probability."""
    total = 0.0
    for weight in weights:
        total += weight
    left, chosen = random_fraction(stream) * total, 0
    for index in range(len(weights)):
        if weights[index] and left >= 0:
            left, chosen = left - weights[index], index
    return chosen, total / weights[chosen]


@kernel
def _estimate(
    games: np.ndarray, streams: np.ndarray, mask: np.ndarray, counts: np.ndarray, preferences: np.ndarray,
    weights: np.ndarray,
) -> float:  # fmt: skip
    game = games[0]
    total, paths, moves = 0.0, 0, 0
    while moves < _MOVES_TO_SAMPLE:
        start_game(game)
        size = 1.0
        while game.phase != Phase.OVER:
            if is_waiting(game):
                card_counts(game, counts)
                for card in range(CODES):
                    weights[card] = math.sqrt(counts[card])
                card, branches = _choose(weights[:CODES], streams[0])
                deal_card(game, take_card(game, card))
            else:
                write_mask(game, game.player, mask)
                for action in range(len(mask)):
                    weights[action] = mask[action] * preferences[action]
                action, branches = _choose(weights, streams[0])
                decide(game, action)
            size *= branches
            moves += 1
            if size > _COUNTLESS:
                return math.inf
        total += size
        paths += 1
    return total / paths


def estimate_histories(rules: Rules) -> float:
    """The number of ways in which a game can go from start to finish. Infinite if it is past counting."""
    # Any preferences give an unbiased estimate. These follow the subtrees' sizes, which steadies it.
    preferences = np.ones(rules.num_actions)
    preferences[Action.DRAW] = (SLOTS + 1) * np.count_nonzero(rules.copies)
    preferences[Action.CALL] = 1 / (4 * rules.max_turns)
    mask, counts = np.zeros(rules.num_actions, bool), np.zeros(CODES, np.int64)
    return _estimate(
        new_games(rules, 1), np.zeros(1, STREAM), mask, counts, preferences, np.zeros(rules.num_actions)
    )


def too_large(size: str) -> ValueError:
    return ValueError(
        f"this game is too large for an exact answer: {size}. Use fewer kinds of card and a lower "
        "max_turns, as in the small games: tiny, specials and call"
    )


def check_size(rules: Rules) -> float:
    """Refuse a game that cannot be walked. Return its estimated number of histories."""
    if rules.players != 2:
        raise ValueError(f"exact answers are for games of 2 players, not of {rules.players}")
    histories = estimate_histories(rules)
    if histories > MAX_HISTORIES:
        size = f"about {histories:.1e}" if histories < _COUNTLESS else f"over {_COUNTLESS:.0e}"
        raise too_large(f"it has {size} histories, and the limit is {MAX_HISTORIES:.1e}")
    return histories
