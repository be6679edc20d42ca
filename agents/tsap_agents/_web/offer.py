"""The agents that a request may choose from. It names one by its number here, never by a path."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._players.loading import OtherRulesWarning, load
from tsap_agents._players.names import SEARCHING, SHIPPED, built_in, spelling
from tsap_agents._solving.solution import Solution
from tsap_agents._web.refusal import Refusal
from tsap_env import Agent, Rules, bots
from tsap_env._support.checks import whole_number
from tsap_env._support.language import Message

PLAYERS = range(2, 7)
CHAMPION = 0
_WARNING_FILTERS = threading.Lock()  # All threads share them.


class Loaded(NamedTuple):
    agent: Agent
    untrained: set[str]  # The settings of this table that its training never met.


@contextmanager
def recording_warnings() -> Iterator[list[warnings.WarningMessage]]:
    with _WARNING_FILTERS, warnings.catch_warnings(record=True, action="always") as caught:
        yield caught


class Offer:
    """The champion, the runs that the user named, and the other built-in agents.

    Args:
        runs: whatever `load` takes. One that fits no table is refused at once.
        rules: the house rules of every table.
        trust: the keywords of `load` that let a file run code.
    """

    def __init__(self, runs: Sequence[str] = (), rules: Rules | None = None, **trust: Any) -> None:
        self.rules, self._trust = Rules.resolve(rules), trust
        runs = list(dict.fromkeys(run for run in runs if not built_in(run)))
        self._sources = [SHIPPED[CHAMPION], *runs, SEARCHING, *SHIPPED[1:], *reversed(bots.NAMES)]
        short = [Path(source).name for source in self._sources]
        self.names = [
            name if name and short.count(name) == 1 else spelling(source)
            for name, source in zip(short, self._sources, strict=True)
        ]
        self.searcher = self._sources.index(SEARCHING)
        self.players = self._table_sizes("random", self.rules)  # A small deck seats only a few.
        with warnings.catch_warnings(action="ignore", category=OtherRulesWarning):
            for run in runs:  # This gives the file's own warnings, or the reason why it fits no table.
                load(run, self.rules, players=min(self._table_sizes(run, self.rules), default=2), **trust)

    def advisers(self, rules: Rules) -> list[int]:
        """The agents that Watch can ask under these rules. A solution has no values; search is too slow."""
        return [
            number
            for number, source in enumerate(self._sources)
            if source in SHIPPED or (not built_in(source) and _has_values(self._try(source, rules)))
        ]

    def check(self, number: Any) -> int:
        return whole_number("an agent's id", number, 0, len(self._sources) - 1)

    def load(self, number: int, rules: Rules, seed: int = 0, memory: str = "perfect") -> Loaded:
        try:
            with recording_warnings() as caught:
                agent = load(self._sources[number], rules, seed, memory=memory, **self._trust)
        except ValueError as error:
            sizes = self._table_sizes(self._sources[number], rules)
            template = "{agent} plays only at a table of {sizes} players, not of {players}"
            values = {"agent": self.names[number], "sizes": ", ".join(map(str, sizes))}
            is_wrong_size = sizes and rules.players not in sizes
            reason = Message(template, players=rules.players, **values) if is_wrong_size else error
            raise Refusal(400, "agent", reason) from None
        others = [warning.message for warning in caught if isinstance(warning.message, OtherRulesWarning)]
        return Loaded(agent, {name for warning in others for name, _, _ in warning.differences})

    def _table_sizes(self, source: str, rules: Rules) -> list[int]:
        return [size for size in PLAYERS if self._try(source, rules, players=size) is not None]

    def _try(self, source: str, rules: Rules, **changes: Any) -> Agent | None:
        with suppress(ValueError), recording_warnings():
            return load(source, rules, **changes, **self._trust)
        return None


def _has_values(agent: Agent | None) -> bool:
    return hasattr(agent, "assess") and not isinstance(agent, Solution)
