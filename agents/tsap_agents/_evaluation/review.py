"""Grading one seat's decisions from what it could know at the time."""

import functools
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from tsap_agents._evaluation.review_models import Beliefs
from tsap_agents._evaluation.review_result import Grade, Review
from tsap_agents._evaluation.review_rollouts import Rollouts, Trial
from tsap_agents._luck.equity import MatchEquity
from tsap_agents._players.loading import load, to_agent
from tsap_agents._players.names import built_in
from tsap_agents._support.intervals import mean_interval
from tsap_env import Game, Record, Rules
from tsap_env._support.checks import check_seed, whole_number
from tsap_env._support.files import AnyPath
from tsap_env._support.language import Message
from tsap_env._support.seeds import derive_seed

__all__ = ["Review", "Reviewer", "review"]

DEALS = 1_024
_MAX_ACTIONS = 10_000
_HORIZON = 30  # A longer match is valued as if it ended this many rounds from now.


def review(
    record: Record | Game | AnyPath,
    seat: int,
    *,
    adviser: Any = "champion",
    deals: int = DEALS,
    seed: int = 0,
) -> Review:
    """Grade each decision of a seat, from what that seat could know then and never from hindsight.

    Every legal move is played out on the same deals, by `adviser`; where there are several rivals, `counter`
    plays for them, for speed. The deals fit all that the seat has witnessed, whatever its memory setting, and
    what the others' moves suggest about their cards. A move that seems better is then measured against the
    played one on fresh deals.

    Args:
        record: a `Record`, its file, or a `Game`. It need not be finished.
        seat: whose decisions to grade, from 0.
        adviser: who plays the moves out: a name, a path or an agent, but not a recurrent one.
        deals: how many deals measure a move that may be a mistake. Four times as many halve the intervals.
        seed: the source of those deals.

    Returns:
        A `Review`: each decision's grade, the clear mistakes, and the result split into luck and decisions.

    Raises:
        ValueError: the record is damaged or has over 10,000 actions, or an argument is out of range.

    Example:
        >>> game = tsap_env.Game(seed=1)
        >>> game.step(tsap_env.Action.DRAW)
        >>> print(review(game, seat=0, deals=256))
    """
    return Reviewer(record, seat, adviser, deals, seed).review()


class Reviewer:
    """A review that can be made a round at a time. It takes what `review` takes."""

    def __init__(
        self, record: Any, seat: int, adviser: Any = "champion", deals: int = DEALS, seed: int = 0
    ) -> None:
        if not isinstance(record, Record):
            record = Record.of(record) if isinstance(record, Game) else Record.load(record)
        rules, actions = record.rules, len(record.actions)
        self._seat = whole_number("seat", seat, 0, rules.players - 1)
        self._deals, self._seed = whole_number("deals", deals, 64, 100_000), check_seed(seed)
        if actions > _MAX_ACTIONS:
            too_long = "{what} at most {most:,} actions, and this record has {count:,}"
            raise ValueError(Message(too_long, what="a review takes", most=_MAX_ACTIONS, count=actions))
        self._agent = to_agent(adviser, rules, self._seed, "perfect")
        if getattr(self._agent, "recurrent", False):
            raise ValueError(
                f"the adviser must be able to join a game midway, and {self._agent!r} is recurrent"
            )
        self._name = built_in(adviser)
        self._record = replace(record, memory=("perfect",) * rules.players)
        self._decisions, self._end = _walk(self._record, self._seat)
        self.rounds = self._end.round + 1
        self._grades: dict[int, list[Grade]] = {}

    def grade_round(self, number: int) -> list[Grade]:
        if number not in self._grades:
            self._grades[number] = self._grade([one for one in self._decisions if one.game.round == number])
        return self._grades[number]

    def review(self) -> Review:
        grades = tuple(grade for number in range(self.rounds) for grade in self.grade_round(number))
        if (shares := self._end.win_shares) is not None:
            result = shares[self._seat]
        else:
            trial = Trial(len(self._record.actions), self._end, [], self._deals)
            result = float(self._rollouts(self._end.round).run([trial], "end")[0].mean())
        return Review(self._record.rules, self._seat, grades, self._expected(), result)

    def _grade(self, decisions: list[Trial]) -> list[Grade]:
        """A race in three stages, each on fresh deals, so that a move's lucky start does not decide it."""
        if not decisions:
            return []
        rollouts = self._rollouts(decisions[0].game.round)
        trials = {trial.position: trial for trial in decisions}
        # The screening spends about as many rollouts on a Swap's many moves as on a few.
        wide = [
            trial._replace(deals=self._deals // min(2 * len(trial.actions), 24))
            for trial in decisions
            if len(trial.actions) > 3
        ]
        for trial, shares in zip(wide, rollouts.run(wide, "screening"), strict=True):
            trials[trial.position] = _best_others(trial, shares, 2 if len(trial.actions) < 10 else 4)
        heats = [trial._replace(deals=self._deals // 4) for trial in trials.values()]
        grades, finals = {}, []
        for trial, shares in zip(heats, rollouts.run(heats, "heat"), strict=True):
            best = shares[1 + shares[1:].mean(1).argmax()]
            grade = grades[trial.position] = self._compare(_best_others(trial, shares, 1), shares[0], best)
            if grade.cost > _margin(best) / 2:
                finals.append(_best_others(trial, shares, 1)._replace(deals=self._deals))
        for trial, shares in zip(finals, rollouts.run(finals, "final"), strict=True):
            grades[trial.position] = self._compare(trial, *shares)
        return list(grades.values())

    def _compare(self, trial: Trial, played: np.ndarray, other: np.ndarray) -> Grade:
        # One round of a match moves the win share by less than the whole of it.
        reach = 1.0 if trial.game.rules.round_limit == 1 else float(np.ptp([played, other])) or 1.0
        cost, low, high = (max(value, 0.0) for value in mean_interval(other - played, -reach, reach))
        action, better = trial.actions[0], trial.actions[1] if cost else None
        when = trial.position, trial.game.round, trial.game.view(self._seat).turn
        return Grade(*when, action, better, cost, low, high, low > _margin(other))

    def _rollouts(self, number: int) -> Rollouts:
        rules = self._record.rules
        equity = _equity(rules, number) if rules.round_limit > 1 else None
        return Rollouts(self._agent, self._beliefs, equity, self._seat, self._seed)

    @functools.cached_property
    def _beliefs(self) -> Beliefs:
        rules = self._record.rules
        return Beliefs(self._agent, rules) if self._name is None else _beliefs_of(self._name, rules)

    def _expected(self) -> float:
        rules = self._record.rules
        if rules.round_limit == 1:
            return float(self._beliefs.win_shares[self._seat])
        seeds = np.random.default_rng(derive_seed(self._seed, "review", "expected")).integers(
            2**63, size=DEALS
        )
        blank = np.zeros((DEALS, rules.players), int)
        return float(_equity(rules, 0).win_shares(blank[:, 0], blank, blank, seeds)[:, self._seat].mean())


@functools.lru_cache(16)
def _beliefs_of(name: str, rules: Rules) -> Beliefs:
    with warnings.catch_warnings(action="ignore"):  # The reviewer's own copy has warned.
        return Beliefs(load(name, rules), rules)


def _equity(rules: Rules, number: int) -> MatchEquity:
    return MatchEquity.of_counter(replace(rules, rounds=min(rules.round_limit, number + _HORIZON)))


def _walk(record: Record, seat: int) -> tuple[list[Trial], Game]:
    """The seat's choices, each with the played move first, and the last position."""
    game, decisions = record.replay(0), []
    for position, action in enumerate(record.actions):
        others = [other for other in game.legal_actions() if other != action]
        if game.player == seat and others:
            decisions.append(Trial(position, game.clone(), [action, *others], 0))
        game.step(action)
    return decisions, game


def _best_others(trial: Trial, shares: np.ndarray, count: int) -> Trial:
    ranked = 1 + np.argsort(-shares[1:].mean(1), kind="stable")
    return trial._replace(actions=[trial.actions[move] for move in (0, *ranked[:count])])


def _margin(shares: np.ndarray) -> float:
    """The least cost of a clear mistake. It is 4% where the game is even, and less where less is at stake."""
    return max(0.08 * float(shares.std()), 0.002)
