"""The luck of the cards in a rollout, which `subtract_luck` takes off the rewards.

Each term averages zero whatever the players do, so the gradient keeps its mean and loses much of its noise.
"""

import warnings
from typing import NamedTuple

import numpy as np

from tsap_agents._luck.luck import POINTS_A_ROUND, outcome_that_counts, worth_of_rounds
from tsap_agents._luck.luck_model import LuckModel
from tsap_agents._support.arrays import side_by_side
from tsap_env import Batch, Rules, replay_chance

_ACTIONS_AT_ONCE = 2**18
_MOST_ROUNDS = 30  # Each rollout replays its games from their start, which in a long match costs too much.


class Played(NamedTuple):
    """Games that had a part in the rollout."""

    rows: np.ndarray
    first_steps: np.ndarray  # Negative for a game that began in an earlier rollout.
    learners: np.ndarray  # [game, seat]: whose decisions are steps.
    seeds: np.ndarray


class Luck(NamedTuple):
    rewards: np.ndarray  # [step, game, seat].
    # For each showdown, by step and then by game: the hands, with -1 for the cards that chance still
    # decided, and the numbers that those might have been.
    hands: np.ndarray
    numbers: np.ndarray


def can_follow(rules: Rules) -> bool:
    """Warns if not."""
    by_points = (rules.target_points or np.inf) / POINTS_A_ROUND
    by_wins = (rules.target_wins or np.inf) * rules.players
    if min(rules.round_limit, by_points, by_wins) <= _MOST_ROUNDS:
        return True
    warnings.warn(
        f"matches that are expected to last over {_MOST_ROUNDS} rounds are trained on without subtract_luck",
        stacklevel=2,
    )
    return False


class LuckyCards:
    """Follows a batch that keeps its history and does not restart by itself."""

    def __init__(self, batch: Batch, reward: str, has_opponents: bool) -> None:
        self._batch, self._reward, self._has_opponents = batch, reward, has_opponents
        self._model = LuckModel.shipped(batch.rules.players)
        self._first_steps, self._steps = np.zeros(batch.size, np.int64), 0
        self._played: list[Played] = []
        self._actions: list[np.ndarray] = []

    def begin(self) -> None:
        self._first_steps -= self._steps
        self._steps, self._played, self._actions = 0, [], []

    def restart_finished_games(self) -> None:
        """Call it after each step."""
        self._steps += 1
        if len(rows := np.flatnonzero(self._batch.dones)):
            self._keep(rows)
            self._first_steps[rows] = self._steps
            self._batch.reset(rows)

    def _keep(self, rows: np.ndarray) -> None:
        batch, seats = self._batch, np.arange(self._batch.rules.players)
        learners = (batch.seats[rows, None] == seats) | (not self._has_opponents)
        self._played.append(Played(rows, self._first_steps[rows], learners, batch.seeds[rows]))
        self._actions.append(batch.actions[rows])

    def finish(self) -> Luck:
        batch, players = self._batch, self._batch.rules.players
        self._keep(np.arange(batch.size))
        played = Played(*map(np.concatenate, zip(*self._played, strict=True)))
        actions, rewards = side_by_side(self._actions, fill=-1), np.zeros((self._steps, batch.size, players))
        at_once, showdowns = max(_ACTIONS_AT_ONCE // max(actions.shape[1], 1), 1), []
        for first in range(0, len(actions), at_once):
            some = Played(*(array[first : first + at_once] for array in played))
            cards, rounds = replay_chance(batch.rules, some.seeds, actions[first : first + at_once])
            round_steps = _steps_of(rounds, some)
            self._add_luck(rewards, some, cards, rounds, round_steps)
            places = round_steps * batch.size + some.rows[rounds["game"]]
            showdowns.append([part[places >= 0] for part in (places, rounds["hands"], rounds["numbers"])])
        places, hands, numbers = map(np.concatenate, zip(*showdowns, strict=True))
        order = places.argsort()
        return Luck(rewards, hands[order, :players], numbers[order])

    def _add_luck(
        self,
        rewards: np.ndarray,
        played: Played,
        cards: np.ndarray,
        rounds: np.ndarray,
        round_steps: np.ndarray,
    ) -> None:
        rules, games, steps = self._batch.rules, cards["game"], _steps_of(cards, played)
        # The round before each card's, counted from 1 among `rounds`, or 0 if there is none.
        previous = np.where(cards["round"], rounds["game"].searchsorted(games) + cards["round"], 0)
        after_previous = np.append(0, round_steps + 1)[previous]
        # What comes before a round's first step is nobody's doing, and its luck would only add noise.
        began = np.where(previous, after_previous, played.first_steps[games])
        counted = np.flatnonzero(steps >= np.maximum(began, 0))
        points = self._reward == "margin" or outcome_that_counts(rules) == "scores"
        luck = self._model.luck(cards.take(counted), rules, points)
        luck = np.einsum("cso,co->sc", self._worth(rounds)[previous[counted]], luck)
        for seat, of_seat in enumerate(luck):
            np.add.at(rewards[..., seat], (steps[counted], played.rows[games[counted]]), of_seat)

    def _worth(self, rounds: np.ndarray) -> np.ndarray:
        """[1 + rounds, seat, other]: the seat's reward for a unit of the other's outcome in a round.

        The first entry is for a game's first round, and the rest for the round after each of `rounds`.
        """
        rules, count = self._batch.rules, 1 + len(rounds)
        players = rules.players
        if self._reward == "margin":
            return np.tile((1 - players * np.eye(players)) / (players - 1), (count, 1, 1))
        sheets = np.zeros(count, rounds.dtype)
        sheets["round"][1:] = rounds["round"] + 1
        sheets["totals"][1:] = rounds["totals"] + rounds["actual"]["scores"]
        sheets["wins"][1:] = rounds["wins"] + rounds["actual"]["wins"]
        shares = [worth_of_rounds(rules, sheets, np.full(count, seat)) for seat in range(players)]
        return np.stack(shares, 1) * players / (players - 1)


def _steps_of(events: np.ndarray, played: Played) -> np.ndarray:
    """The step of the rollout in which each of these cards or showdowns came."""
    learners = played.learners[events["game"]]
    decisions = (events["decisions"][:, : learners.shape[1]] * learners).sum(axis=1)
    return played.first_steps[events["game"]] + decisions - 1
