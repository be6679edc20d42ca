"""The luck of the cards in a rollout, which `correct_luck` takes off the rewards.

Each term averages zero whatever the players do, so the gradient keeps its mean and loses much of its noise.
"""

from typing import NamedTuple

import numpy as np

from tsap_agents._evaluation.luck import outcome_that_counts, worth_of_rounds
from tsap_agents._evaluation.luck_model import LuckModel
from tsap_env import Batch, replay_chance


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
        cards, rounds = replay_chance(batch.rules, played.seeds, _stacked(self._actions))
        card_steps, round_steps = _steps_of(cards, played), _steps_of(rounds, played)

        # What comes before a round's first step is nobody's doing, and its luck would only add noise.
        previous = np.where(cards["round"], rounds["game"].searchsorted(cards["game"]) + cards["round"], 0)
        began = np.where(previous, np.append(0, round_steps + 1)[previous], played.first_steps[cards["game"]])
        counted = np.flatnonzero(card_steps >= np.maximum(began, 0))
        cards = cards.take(counted)
        points = self._reward == "margin" or outcome_that_counts(batch.rules) == "scores"
        luck = self._model.luck(cards, batch.rules, points)
        luck = np.einsum("cso,co->sc", self._worth(rounds)[previous[counted]], luck)
        places = card_steps[counted] * batch.size + played.rows[cards["game"]]
        rewards = np.stack([np.bincount(places, of_seat, self._steps * batch.size) for of_seat in luck], -1)

        order = np.lexsort((played.rows[rounds["game"]], round_steps))
        order = order[round_steps[order] >= 0]
        return Luck(
            rewards.reshape(self._steps, batch.size, players),
            rounds["hands"][order, :players],
            rounds["numbers"][order],
        )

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


def _stacked(actions: list[np.ndarray]) -> np.ndarray:
    stacked = np.full((sum(map(len, actions)), max(some.shape[1] for some in actions)), -1)
    first = 0
    for some in actions:
        stacked[first : first + len(some), : some.shape[1]] = some
        first += len(some)
    return stacked


def _steps_of(events: np.ndarray, played: Played) -> np.ndarray:
    """The step of the rollout in which each of these cards or showdowns came."""
    learners = played.learners[events["game"]]
    decisions = (events["decisions"][:, : learners.shape[1]] * learners).sum(axis=1)
    return played.first_steps[events["game"]] + decisions - 1
