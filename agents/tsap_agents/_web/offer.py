"""The agents that a request may choose from. It names one by its number here, never by a path."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tsap_agents._players.loading import OtherRulesWarning, load
from tsap_agents._players.names import SHIPPED, built_in, spelling
from tsap_agents._web.refusal import Refusal
from tsap_env import Agent, Rules, bots
from tsap_env._support.checks import whole_number

PLAYERS = range(2, 7)
CHAMPION = 0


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
        self._sources = [SHIPPED[0], *runs, *SHIPPED[1:], *reversed(bots.NAMES)]
        short = [Path(source).name for source in self._sources]
        self.names = [
            name if name and short.count(name) == 1 else spelling(source)
            for name, source in zip(short, self._sources, strict=True)
        ]
        self._with_probabilities = {*SHIPPED, *(run for run in runs if hasattr(self._try(run), "assess"))}

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"id": number, "name": self.names[number], "thinks": source in self._with_probabilities}
            for number, source in enumerate(self._sources)
        ]

    def check(self, number: Any) -> int:
        return whole_number("an agent's id", number, 0, len(self._sources) - 1)

    def load(self, number: int, rules: Rules, seed: int = 0, memory: str = "perfect") -> Agent:
        try:
            return load(self._sources[self.check(number)], rules, seed, memory=memory, **self._trust)
        except ValueError as error:
            raise Refusal(400, "agent", str(error)) from None

    @contextmanager
    def noting_other_rules(self, number: int, names: list[str]) -> Iterator[None]:
        """Add the agent's name to `names`, and print no warning, if it was trained for other rules."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            yield
        if any(one.category is OtherRulesWarning for one in caught) and self.names[number] not in names:
            names.append(self.names[number])

    def _try(self, run: str) -> Agent:
        with warnings.catch_warnings(action="ignore", category=OtherRulesWarning):
            for players in reversed(PLAYERS[1:]):
                with suppress(ValueError):
                    return load(run, self.rules, players=players, **self._trust)
            return load(run, self.rules, **self._trust)
