"""The agents that a request may choose from. It names one by its number here, never by a path."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._players.loading import OtherRulesWarning, load
from tsap_agents._players.names import SEARCHING, SHIPPED, built_in, spelling
from tsap_agents._web.refusal import Refusal
from tsap_env import Agent, Rules, bots
from tsap_env._support.checks import whole_number

PLAYERS = range(2, 7)
CHAMPION = 0
# Programs know these by their numbers, so a new agent goes last.
_RELEASED = "champion-v1", "recurrent", *reversed(bots.NAMES)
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
        self._sources = list(dict.fromkeys([SHIPPED[0], *runs, *_RELEASED, *SHIPPED, SEARCHING]))
        short = [Path(source).name for source in self._sources]
        self.names = [
            name if name and short.count(name) == 1 else spelling(source)
            for name, source in zip(short, self._sources, strict=True)
        ]
        self.searcher = self._sources.index(SEARCHING)
        # The search is too slow to be asked at every position of a game.
        self._with_probabilities = {*SHIPPED, *(run for run in runs if hasattr(self._try(run), "assess"))}

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"id": number, "name": self.names[number], "thinks": source in self._with_probabilities}
            for number, source in enumerate(self._sources)
        ]

    def check(self, number: Any) -> int:
        return whole_number("an agent's id", number, 0, len(self._sources) - 1)

    def load(self, number: int, rules: Rules, seed: int = 0, memory: str = "perfect") -> Loaded:
        try:
            with recording_warnings() as caught:
                agent = load(self._sources[self.check(number)], rules, seed, memory=memory, **self._trust)
        except ValueError as error:
            raise Refusal(400, "agent", error) from None
        others = [one.message for one in caught if isinstance(one.message, OtherRulesWarning)]
        return Loaded(agent, {name for one in others for name, _, _ in one.differences})

    def _try(self, run: str) -> Agent:
        with warnings.catch_warnings(action="ignore", category=OtherRulesWarning):
            for players in reversed(PLAYERS[1:]):
                with suppress(ValueError):
                    return load(run, self.rules, players=players, **self._trust)
            return load(run, self.rules, **self._trust)
