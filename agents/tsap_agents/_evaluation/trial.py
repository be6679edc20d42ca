"""Playing the games of an evaluation, and keeping the running totals."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tsap_agents._evaluation.duplicate import MAX_GAMES, deal_numbers, deals_for, duplicate_batch
from tsap_agents._evaluation.game_log import MAX_LOGGED_GAMES, GameLog
from tsap_agents._luck.luck import luck_of, model_for
from tsap_agents._players.conditions import Conditions
from tsap_agents._players.loading import load_opponents, to_agent
from tsap_agents._players.trust import Trust
from tsap_agents._support.intervals import Tally
from tsap_env import Agent
from tsap_env._support.checks import check_seed
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import needs_history


@dataclass
class Totals:
    """One agent's results so far. The tallies are of its win share on each deal."""

    agent: Agent
    plain: Tally = field(default_factory=Tally)
    corrected: Tally = field(default_factory=Tally)
    sums: Counter[str] = field(default_factory=Counter)
    logs: list[GameLog] = field(default_factory=list)


class Trial:
    """Agents that each play the same duplicate deals against the same opponents."""

    def __init__(
        self,
        agents: Sequence[Any],
        against: Sequence[Any],
        conditions: Conditions,
        games: int,
        seed: int,
        correct_luck: Any,
        per_game: bool,
        trust: Trust,
    ) -> None:
        rules, memory, opponent_memory = self.conditions = conditions
        self._seed, self._per_game = check_seed(seed), per_game
        most_games = MAX_LOGGED_GAMES // len(agents) if per_game else MAX_GAMES
        self.deals = deals_for(games, rules.players, most_games)
        self.luck_model = model_for(correct_luck, rules)
        self.agents = [to_agent(agent, rules, seed, memory, trust=trust) for agent in agents]
        opponent_seed = derive_seed(seed, "opponents")
        self.opponents = load_opponents(against, rules, opponent_seed, opponent_memory, trust)
        self.totals = [Totals(agent) for agent in self.agents]
        self._batch = duplicate_batch(
            rules,
            self.deals,
            history=per_game or self.luck_model is not None or any(map(needs_history, self.agents)),
            opponents=self.opponents,
            memory=memory,
            opponent_memory=opponent_memory,
        )

    def play(self) -> Iterator[np.ndarray]:
        """Yield the win shares of each batch of deals, [agents, 2, deals]: plain, and corrected for luck."""
        for numbers in deal_numbers(self._batch, self.deals):
            yield np.array([self._play(totals, numbers) for totals in self.totals])

    def _play(self, totals: Totals, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batch, rules, rows = self._batch, self.conditions.rules, np.arange(len(numbers))
        seed = derive_seed(self._seed, "evaluate")
        batch.play(totals.agent, rows, seed=seed, deals=numbers, seats=rows % rules.players)
        scores, seats = batch.scores, batch.seats[rows]
        totals.sums["rounds"] += int(scores.rounds[rows].sum())
        for name in "totals", "calls", "right_calls", "call_turns":
            totals.sums[name] += int(getattr(scores, name)[rows, seats].sum())
        shares, luck, opening = scores.win_shares[rows, seats], np.zeros(len(rows)), np.zeros(len(rows))
        if self.luck_model is not None:
            games = batch.seeds[rows], batch.actions[rows], seats
            luck, opening = luck_of(self.luck_model, rules, *games, opening=self._per_game)
        if self._per_game:
            all_luck = None if self.luck_model is None else luck + opening
            totals.logs.append(GameLog._of_batch(batch, numbers, all_luck, self.conditions))
        plain = shares.reshape(-1, rules.players).mean(axis=1)
        corrected = (shares - luck).reshape(-1, rules.players).mean(axis=1)
        totals.plain.add(plain)
        totals.corrected.add(corrected)
        return plain, corrected
