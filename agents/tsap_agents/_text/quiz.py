"""A fixed set of decisions with a value for every move, which scores an agent in a few hundred calls."""

import inspect
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tsap_agents._players.loading import to_agent
from tsap_agents._players.names import WEIGHTS, label_of
from tsap_agents._players.trust import Trust
from tsap_agents._support.intervals import mean_interval
from tsap_agents._text.agent import TextAgent
from tsap_env import Agent, Column, Event, Game, IllegalActionError, Memory, Rules
from tsap_env._support.checks import check_seed, whole_number
from tsap_env._support.files import parse_document, read_text
from tsap_env.bots import ask

QUIZ_FILE = WEIGHTS / "quiz-v1.json"  # Published figures rest on it, so a new quiz gets a new name.
FORMAT, FORMAT_VERSION = "tsap-quiz", 1


class Item(NamedTuple):
    """One position: the game that leads to it, its two groups, and each legal move's chance of winning."""

    seed: int
    actions: list[int]
    kind: str
    seen: str
    values: list[float]  # In the order of the legal actions.


class _Decision(NamedTuple):
    observation: np.ndarray
    mask: np.ndarray
    history: np.ndarray


class Regret(NamedTuple):
    """The mean regret over some of the quiz's positions, with its 95% interval."""

    regret: float
    ci_low: float
    ci_high: float
    positions: int

    @classmethod
    def of(cls, regrets: np.ndarray) -> "Regret":
        return cls(*mean_interval(regrets, floor=0.0), len(regrets))


@dataclass(frozen=True)
class QuizResult:
    """An agent's score in the quiz. Lower is better.

    Attributes:
        agent: its name.
        quiz: the quiz's name and version.
        positions: how many it answered.
        regret: the mean chance of winning that its move loses against the best move. 0.01 is one point.
        ci_low: the lower end of the 95% interval.
        ci_high: the upper end.
        by_kind: `(regret, ci_low, ci_high, positions)` for "keeping", "swapping" and "calling".
        by_age: the same, by when the deciding card was last seen.
        regrets: each position's regret, for a paired comparison of two agents.
    """

    agent: str
    quiz: str
    positions: int
    regret: float
    ci_low: float
    ci_high: float
    by_kind: dict[str, Regret]
    by_age: dict[str, Regret]
    regrets: tuple[float, ...] = field(repr=False)


def read_quiz(path: Path) -> tuple[Rules, list[Item]]:
    document = parse_document(read_text(path, "quiz"), FORMAT, FORMAT_VERSION, f"the quiz {path}")
    return Rules(**document["rules"]), [Item(**position) for position in document["positions"]]


def _decisions(item: Item, rules: Rules, memory: str) -> list[_Decision]:
    """Each decision of the position's seat, from its first up to the one that is asked."""
    game = Game(rules, item.seed, memory)
    by_seat: dict[int, list[_Decision]] = {}
    for action in [*item.actions, None]:
        seat = game.player
        assert seat is not None
        decisions = by_seat.setdefault(seat, [])
        decisions.append(_Decision(game.observe(seat), game.action_mask(seat), game.history(seat)))
        if action is not None:
            game.step(action)
    return decisions


def _keeps_a_memory(agent: Agent) -> bool:
    """Whether it must be shown its earlier decisions. A `TextAgent` is told the past in its one prompt."""
    takes_ids = {"ids", "starts", "kwargs"} & set(inspect.signature(agent.act).parameters)
    return not isinstance(agent, TextAgent) and bool(getattr(agent, "recurrent", takes_ids))


def _answers(agent: Agent, games: list[list[_Decision]]) -> np.ndarray:
    """The agent's action at the last decision of each game."""
    actions = np.zeros(len(games), np.int64)
    for step in range(max(map(len, games))):
        rows = np.array([row for row, decisions in enumerate(games) if step < len(decisions)])
        observations, masks, histories = zip(*(games[row][step] for row in rows), strict=True)
        padded = np.full((len(rows), max(map(len, histories)), len(Column)), -1, np.int16)
        padded[..., Column.EVENT] = Event.PADDING
        for padded_history, history in zip(padded, histories, strict=True):
            padded_history[: len(history)] = history
        starts = np.full(len(rows), step == 0)
        actions[rows] = ask(agent, np.stack(observations), np.stack(masks), rows, starts, padded)
    return actions


def _by_group(groups: list[str], regrets: np.ndarray) -> dict[str, Regret]:
    return {group: Regret.of(regrets[np.array(groups) == group]) for group in dict.fromkeys(groups)}


def quiz(
    agent: Any,
    *,
    positions: int | None = None,
    memory: str = "perfect",
    seed: int = 0,
    trust: bool = False,
    trust_pickle: bool = False,
) -> QuizResult:
    """Score an agent on 480 fixed decisions from two-player games.

    Every legal move has a value: its chance of winning when `"champion-v3"` plays the round out. So the quiz
    favours that agent and those that play like it. A `TextAgent` is asked once for each position.

    Args:
        agent: anything that `evaluate` takes.
        positions: answer only so many, at least 24. Each block of 24 has the same mix as the whole quiz.
        memory: what the agent's observations recall: "perfect", "forget:P" or "none". The values stay the
            same, so forgetting shows as regret.
        seed: the source of the agent's own random choices.
        trust: let the agent's file run code, as in `load`.
        trust_pickle: open a Stable-Baselines3 .zip file, which can run any code.

    Returns:
        A `QuizResult`: the mean regret with its 95% interval, in all and by group.

    Raises:
        ValueError: a setting is out of range, or the agent cannot be loaded.
        IllegalActionError: the agent chose an illegal action.

    Example:
        >>> quiz("counter").regret
    """
    rules, items = read_quiz(QUIZ_FILE)
    if positions is not None:
        items = items[: whole_number("positions", positions, 24, len(items))]
    memory = str(Memory.parse(memory))
    player = to_agent(agent, rules, check_seed(seed), memory, trust=Trust.of(trust, trust_pickle))
    first = 0 if _keeps_a_memory(player) else -1
    games = [_decisions(item, rules, memory)[first:] for item in items]
    regrets = np.zeros(len(items))
    for number, action in enumerate(_answers(player, games).tolist()):
        values = dict(zip(np.flatnonzero(games[number][-1].mask).tolist(), items[number].values, strict=True))
        if action not in values:
            raise IllegalActionError(
                f"action {action} is illegal in position {number}; legal: {list(values)}"
            )
        regrets[number] = max(values.values()) - values[action]
    regret, low, high, count = Regret.of(regrets)
    by_kind = _by_group([item.kind for item in items], regrets)
    by_age = _by_group([item.seen for item in items], regrets)
    name, each = label_of(player), tuple(regrets.tolist())
    return QuizResult(name, QUIZ_FILE.stem, count, regret, low, high, by_kind, by_age, each)
