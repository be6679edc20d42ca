"""The luck in finished games, as in MIVAT and AIVAT: terms that average zero and follow the result."""

from typing import Any

import numpy as np

from tsap_agents._luck.luck_model import LuckModel
from tsap_env import Event, Rules, replay_chance

_ACTIONS_AT_ONCE = 2**15
# A rough picture of a match. It need be no better: any weights known before a round leave the mean at 0.
POINTS_A_ROUND = 12
_SPREAD_OF_POINTS = 4.4  # In one round, a lead of this many points is worth 1 in log-odds.
_SPREAD_OF_WINS = 0.85


def model_for(correct_luck: Any, rules: Rules) -> LuckModel | None:
    if isinstance(correct_luck, bool | np.bool_):
        return LuckModel.shipped(rules.players) if correct_luck else None
    if not isinstance(correct_luck, LuckModel):
        raise ValueError(f"correct_luck must be True, False or a LuckModel, not {correct_luck!r}")
    if correct_luck.players != rules.players:
        raise ValueError(f"this luck model is for {correct_luck.players} players, not {rules.players}")
    return correct_luck


def luck_of(
    model: LuckModel, rules: Rules, seeds: np.ndarray, actions: np.ndarray, seats: np.ndarray, opening: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The luck of one seat in each game, in win share: that of play, and that of the first round's deal.

    The second is left at zero unless `opening` asks for it. It cancels over the games of a duplicate deal,
    since the seats' shares add up to one whatever the cards.
    """
    play, deal = np.zeros((2, len(seeds)))
    at_once = max(_ACTIONS_AT_ONCE // max(actions.shape[1], 1), 1)
    for first in range(0, len(seeds), at_once):
        games = slice(first, first + at_once)
        cards, rounds = replay_chance(rules, seeds[games], actions[games])
        in_opening = (cards["round"] == 0) & np.isin(cards["event"], (Event.DEAL, Event.TURN_UP))
        worth = worth_of_rounds(rules, rounds, seats[games][rounds["game"]])
        outcome = outcome_that_counts(rules)
        showdowns = (rounds["actual"][outcome] - rounds["expected"][outcome])[:, : rules.players]
        play[games] = np.bincount(rounds["game"], (showdowns * worth).sum(axis=1))
        first_rounds = np.flatnonzero(rounds["round"] == 0)
        for total, chosen in [(play, ~in_opening), (deal, in_opening)][: 1 + opening]:
            some = cards.take(np.flatnonzero(chosen))
            weights = worth[first_rounds[some["game"]] + some["round"]]
            luck = (model.luck(some, rules, points=outcome == "scores") * weights).sum(axis=1)
            total[games] += np.bincount(some["game"], luck, len(first_rounds))
    return play, deal


def outcome_that_counts(rules: Rules) -> str:
    """Which of a round's outcomes decides the game."""
    return "shares" if rules.round_limit == 1 else "wins" if rules.target_wins else "scores"


def worth_of_rounds(rules: Rules, rounds: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """[rounds, players]: what a unit of each seat's outcome in the round adds to the win share of `seats`."""
    is_own = np.eye(rules.players)[seats]
    if rules.round_limit == 1:
        return is_own
    left = (rules.round_limit - rounds["round"])[:, None]
    totals, wins = (rounds[name][:, : rules.players] for name in ("totals", "wins"))
    if rules.target_wins:
        left = np.minimum(left, 1 + (rules.target_wins - 1 - wins.max(axis=1, keepdims=True)) * rules.players)
        standing, slope = wins, 1 / (_SPREAD_OF_WINS * np.sqrt(left.clip(1) / rules.players))
    else:
        if rules.target_points:
            left = np.minimum(
                left, 1 + (rules.target_points - totals.max(axis=1, keepdims=True)) // POINTS_A_ROUND
            )
        standing, slope = totals, -1 / (_SPREAD_OF_POINTS * np.sqrt(left.clip(1)))
    logits = standing * slope
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    return (chances * is_own).sum(axis=1, keepdims=True) * (is_own - chances) * slope
