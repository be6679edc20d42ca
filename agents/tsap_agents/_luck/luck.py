"""Luck as a control variate, as in MIVAT and AIVAT: terms that follow the result and average zero."""

from typing import Any

import numpy as np

from tsap_agents._luck.equity import MatchEquity
from tsap_agents._luck.luck_model import LuckModel
from tsap_env import Event, Rules, replay_chance

LEAST_POINTS_A_ROUND = 10  # Of the worst hand at the table, on average.
_ACTIONS_AT_ONCE = 2**16
_SHEETS_AN_OCTAVE = 16


def model_for(correct_luck: Any, rules: Rules) -> LuckModel | None:
    if isinstance(correct_luck, bool | np.bool_):
        return LuckModel.shipped(rules.players) if correct_luck else None
    if not isinstance(correct_luck, LuckModel):
        raise ValueError(f"correct_luck must be True, False or a LuckModel, not {correct_luck!r}")
    if correct_luck.players != rules.players:
        raise ValueError(f"this luck model is for {correct_luck.players} players, not {rules.players}")
    return correct_luck


class Luck:
    """What rows of `Chances` brought above their mean, as [row, seat], and what that is worth."""

    def __init__(self, rules: Rules, model: LuckModel, reward: str = "win") -> None:
        self._rules, self._model, self._reward = rules, model, reward
        self.in_match = reward == "win" and rules.round_limit > 1
        if self.in_match:  # Luck is counted in that outcome of the round which decides the reward.
            self._outcome = "wins" if rules.target_wins else "scores"
        else:
            self._outcome = "shares" if reward == "win" else "scores"

    def of_cards(self, cards: np.ndarray) -> np.ndarray:
        return self._model.luck(cards, self._rules, points=self._outcome == "scores")

    def of_showdowns(self, rounds: np.ndarray) -> np.ndarray:
        return (rounds["actual"][self._outcome] - rounds["expected"][self._outcome])[:, : self._rules.players]

    def weights(self, events: np.ndarray) -> np.ndarray:
        """[row, seat, other]: the seat's win share, or its margin, for a unit of the other's luck.

        They are known before the round, and so leave the mean at zero.
        """
        if self.in_match:
            return MatchEquity.of_counter(self._rules).slopes(events)
        own = np.eye(players := self._rules.players, dtype=np.float32)
        weights = own if self._reward == "win" else (1 - own) / (players - 1) - own
        return np.broadcast_to(weights, (len(events), players, players))


def luck_of(
    model: LuckModel, rules: Rules, seeds: np.ndarray, actions: np.ndarray, seats: np.ndarray, opening: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The luck of one seat in whole games, in win share: that of play, and that of the first round's deal.

    The second is left at zero unless `opening` asks for it. It cancels over the games of a duplicate deal,
    since the seats' shares add up to one whatever the cards.
    """
    luck, (play, deal) = Luck(rules, model), np.zeros((2, len(seeds)))
    at_once = max(_ACTIONS_AT_ONCE // max(actions.shape[1], 1), 1)
    for first in range(0, len(seeds), at_once):
        games = slice(first, first + at_once)
        cards, rounds = replay_chance(rules, seeds[games], actions[games])
        in_opening = (cards["round"] == 0) & np.isin(cards["event"], (Event.DEAL, Event.TURN_UP))
        weights = luck.weights(_recent_sheets(rules, rounds))[
            np.arange(len(rounds)), seats[games][rounds["game"]]
        ]
        play[games] = np.bincount(rounds["game"], (luck.of_showdowns(rounds) * weights).sum(axis=1))
        first_rounds = np.flatnonzero(rounds["round"] == 0)
        for total, chosen in (play, ~in_opening), (deal, in_opening & opening):
            some = cards.compress(chosen)
            terms = luck.of_cards(some) * weights[first_rounds[some["game"]] + some["round"]]
            total[games] += np.bincount(some["game"], terms.sum(axis=1), len(first_rounds))
    return play, deal


def _recent_sheets(rules: Rules, rounds: np.ndarray) -> np.ndarray:
    """For each round of whole games, itself or an earlier round of its game whose weights will do for it.

    The weights of a score sheet come from playing out the rest of the match, so those of every sheet would
    cost the square of its length. They change slowly while the end is far, so they are renewed about 16
    times while the rounds left halve. They are still known before the round, and so add no bias.
    """
    left = rules.round_limit - rounds["round"].astype(np.int64)
    if rules.target_points:
        left = np.minimum(left, (rules.target_points - rounds["totals"].max(axis=1)) // LEAST_POINTS_A_ROUND)
    if rules.target_wins:
        left = np.minimum(left, (rules.target_wins - rounds["wins"].max(axis=1)) * rules.players)
    strides = 2 ** np.log2(np.maximum(left // _SHEETS_AN_OCTAVE, 1)).astype(np.int64)
    return rounds.take(np.arange(len(rounds)) - rounds["round"] % strides)
