"""Grading one seat's decisions from what it could know at the time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tsap_agents._evaluation.review_result import Grade, Review
from tsap_agents._players.loading import to_agent
from tsap_agents._players.names import built_in
from tsap_agents._search.agent import prior_of, without_search
from tsap_agents._search.belief import Belief
from tsap_agents._search.position import Model, Position, Simulator, equity_in
from tsap_agents._search.race import race
from tsap_agents._support.intervals import mean_interval
from tsap_env import Agent, Batch, Game, Record, Rules, bots
from tsap_env._support.checks import check_seed, whole_number
from tsap_env._support.files import AnyPath
from tsap_env._support.language import Message
from tsap_env._support.seeds import derive_seed

DEALS = 1_024
_MAX_ACTIONS = 10_000
_SEATS_TO_EXPECT = 8_000  # Games times players.
_STEPS_TO_EXPECT = 400  # Agents that never call give no seat an edge.
_SHARES_BY_SEAT: dict[tuple[str | None, Rules], np.ndarray] = {}  # Kept for the advisers that have a name.

Progress = Callable[[int, int], object]


def review(
    record: Record | Game | AnyPath,
    seat: int,
    *,
    adviser: Any = "champion",
    deals: int = DEALS,
    seed: int = 0,
) -> Review:
    """Grade each decision of a seat, from what that seat could know then and never from hindsight.

    A search on top of `adviser` looks for the best move, as in `with_search`. Its deals fit all that the seat
    has witnessed, whatever its memory setting, and what the others' moves suggest about their cards. A move
    other than the played one is then measured against it on fresh deals.

    Args:
        record: a `Record`, its file, or a `Game`. It need not be finished.
        seat: whose decisions to grade, from 0.
        adviser: who plays the moves out, in every seat: a name, a path or an agent, but not a recurrent one.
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
    if not isinstance(record, Record):
        record = Record.of(record) if isinstance(record, Game) else Record.load(record)
    if (actions := len(record.actions)) > _MAX_ACTIONS:
        too_long = "{what} at most {most:,} actions, and this record has {count:,}"
        raise ValueError(Message(too_long, what="a review takes", most=_MAX_ACTIONS, count=actions))
    return Reviewer(record, seat, adviser, deals, seed).review()


class _Decision(NamedTuple):
    round: int
    turn: int
    action: int
    events: int  # How many the seat had witnessed.
    observation: np.ndarray
    mask: np.ndarray


class Reviewer:
    """A review that can be made a decision at a time, by one thread, of a record of any length.

    `progress(done, total)` is called before each decision. If it raises, the grades so far are kept.
    """

    def __init__(
        self, record: Record, seat: int, adviser: Any = "champion", deals: int = DEALS, seed: int = 0
    ) -> None:
        rules = record.rules
        self._seat = whole_number("seat", seat, 0, rules.players - 1)
        self._deals, self._seed = whole_number("deals", deals, 64, 100_000), check_seed(seed)
        self._agent = without_search(to_agent(adviser, rules, self._seed, "perfect"))
        if getattr(self._agent, "recurrent", False):
            raise ValueError(
                f"the adviser must be able to join a game midway, and {self._agent!r} is recurrent"
            )
        self._name = built_in(adviser)
        self._simulator = Simulator(Model(self._agent, rules, Belief.shipped(rules)))
        self._decisions, self._end = _walk(replace(record, memory=("perfect",) * rules.players), self._seat)
        self._history = self._end.history(self._seat)
        self.rounds = self._end.round + 1
        self._grades: dict[int, Grade] = {}

    def grade_round(self, number: int, progress: Progress | None = None) -> list[Grade]:
        positions = [position for position, made in self._decisions.items() if made.round == number]
        for position in positions:
            if position not in self._grades:
                if progress:
                    progress(len(self._grades), len(self._decisions))
                self._grades[position] = self._grade(position, self._decisions[position])
        return [self._grades[position] for position in positions]

    def review(self, progress: Progress | None = None) -> Review:
        grades = tuple(grade for number in range(self.rounds) for grade in self.grade_round(number, progress))
        if (shares := self._end.win_shares) is not None:
            result = shares[self._seat]
        else:
            result = float(self._position(len(self._history)).play_out(np.array([-1]), self._deals).mean())
        return Review(self._end.rules, self._seat, grades, self._expected(), result)

    def _grade(self, position: int, decision: _Decision) -> Grade:
        """The best move is found on some deals and measured on others, so that luck does not inflate it."""
        when = position, decision.round, decision.turn, decision.action
        now = self._position(decision.events)
        context = np.array([self._seat]), np.ones(1, bool), self._history[None, : decision.events]
        prior = prior_of(self._agent, decision.observation[None], decision.mask[None], *context).of_row(0)
        best = int(race(now.play_out, prior, self._deals // 2).argmax())
        if best == decision.action:
            return Grade(*when, None, 0.0, 0.0, 0.0, False)
        moves = np.array([decision.action, best])
        played, other = now.play_out(moves, self._deals // 8).T
        if (other - played).mean() > _margin(other) / 2:
            played, other = now.play_out(moves, self._deals).T
        # One round of a match moves the win share by less than the whole of it.
        reach = 1.0 if self._end.rules.round_limit == 1 else float(np.ptp([played, other])) or 1.0
        cost, low, high = (max(value, 0.0) for value in mean_interval(other - played, -reach, reach))
        return Grade(*when, best if cost else None, cost, low, high, low > _margin(other))

    def _position(self, events: int) -> Position:
        return Position(self._simulator, self._history[:events], derive_seed(self._seed, "review", events))

    def _expected(self) -> float:
        rules = self._end.rules
        if rules.round_limit == 1:
            shares = _SHARES_BY_SEAT if self._name and len(_SHARES_BY_SEAT) < 64 else {}
            if (self._name, rules) not in shares:
                shares[self._name, rules] = _shares_by_seat(self._agent, rules)
            return float(shares[self._name, rules][self._seat])
        random = np.random.default_rng(derive_seed(self._seed, "review", "expected"))
        seeds = random.integers(2**63, size=DEALS)
        blank = np.zeros((DEALS, rules.players), int)
        return float(equity_in(rules, 0).win_shares(blank[:, 0], blank, blank, seeds)[:, self._seat].mean())


def _shares_by_seat(agent: Agent, rules: Rules) -> np.ndarray:
    """Each seat's mean win share in the agent's games against itself."""
    size, seed = _SEATS_TO_EXPECT // rules.players, derive_seed(0, "review", "seats")
    batch = Batch(rules, size, seed, history=bots.needs_history(agent), autoreset=False)
    for _ in range(_STEPS_TO_EXPECT):
        if len(rows := np.flatnonzero(~batch.dones)):
            batch.step(batch.ask(agent, rows), rows)
    return np.where(batch.dones[:, None], batch.scores.win_shares, 1 / rules.players).mean(0)


def _walk(record: Record, seat: int) -> tuple[dict[int, _Decision], Game]:
    """The seat's choices, by how many actions came before; and the last position."""
    game, decisions, events = record.replay(0), {}, 0
    for position, action in enumerate(record.actions):
        if game.player == seat and len(game.legal_actions()) > 1:
            events += len(game.events(seat, events))
            seen = events, game.observe(seat), game.action_mask(seat)
            decisions[position] = _Decision(game.round, game.view(seat).turn, action, *seen)
        game.step(action)
    return decisions, game


def _margin(shares: np.ndarray) -> float:
    """The least cost of a clear mistake. It is 4% where the game is even, and less where less is at stake."""
    return max(0.08 * float(shares.std()), 0.002)
