"""All pairs of some agents, and ratings fitted to their results."""

import itertools
import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from tsap_agents._evaluation.duplicate import deals_for
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES, Evaluation, evaluate
from tsap_agents._players.loading import to_agent
from tsap_agents._support.csv import write_csv
from tsap_agents._support.executors import run_jobs
from tsap_agents._support.figures import heat_map, save_figure
from tsap_agents._support.threads import torch_threads
from tsap_env import Memory, Rules
from tsap_env._support.checks import check_seed
from tsap_env._support.files import AnyPath
from tsap_env._support.seeds import derive_seed

_ELO_PER_LOG_ODDS = 400 / math.log(10)


@dataclass(frozen=True)
class Tournament:
    """Matrices are of one row agent against a table of column agents. `games` were played for each entry."""

    agents: list[str]
    players: int
    games: int
    win_share: list[list[float]]
    ci_low: list[list[float]]
    ci_high: list[list[float]]
    rating: list[float]
    rating_low: list[float]
    rating_high: list[float]

    def save(self, folder: AnyPath) -> None:
        """Write pairs.csv, ratings.csv and heat_map.png."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        pairs = [
            {"agent": self.agents[row], "against": self.agents[column], "games": self.games}
            | {name: getattr(self, name)[row][column] for name in ("win_share", "ci_low", "ci_high")}
            for row, column in itertools.permutations(range(len(self.agents)), 2)
        ]
        ratings = zip(self.agents, self.rating, self.rating_low, self.rating_high, strict=True)
        write_csv(folder / "pairs.csv", pairs)
        write_csv(
            folder / "ratings.csv",
            (dict(zip(("agent", "rating", "ci_low", "ci_high"), row, strict=True)) for row in ratings),
        )
        save_figure(
            heat_map(self.agents, np.array(self.win_share), 1 / self.players), folder / "heat_map.png"
        )


def _play_pair(job: tuple[bytes, bytes, dict[str, Any]]) -> Evaluation:
    # Each job unpickles its own agents, so none finds an agent as another job left it.
    agent, against = map(cloudpickle.loads, job[:2])
    with torch_threads(1):
        return evaluate(agent, against, **job[2])


def tournament(
    agents: Sequence[Any],
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    memory: str = "perfect",
    executor: Executor | None = None,
) -> Tournament:
    """Play all pairs on duplicate deals. Agents are loaded here and sent to the executor's workers.

    The numbers do not depend on the executor.
    """
    rules, seed, memory = Rules.resolve(rules), check_seed(seed), str(Memory.parse(memory))
    if isinstance(agents, str) or len(agents) < 2:
        raise ValueError(f"a tournament needs a list of at least two agents, not {agents!r}")
    deals = deals_for(games, rules.players)
    loaded = [to_agent(agent, rules, seed, memory) for agent in agents]
    packed = [cloudpickle.dumps(agent) for agent in loaded]
    # With two players, one match gives both entries.
    pairs = list(
        (itertools.combinations if rules.players == 2 else itertools.permutations)(range(len(agents)), 2)
    )
    options = {"rules": rules, "games": games, "memory": memory, "opponent_memory": memory}
    # Each pair has its own deals, so that the errors which go into a rating are independent.
    jobs = [
        (packed[row], packed[column], options | {"seed": derive_seed(seed, row, column)})
        for row, column in pairs
    ]

    entries = np.full((len(agents), len(agents), 3), 1 / rules.players)
    for position, future in run_jobs(_play_pair, jobs, executor):
        (row, column), result = pairs[position], future.result()
        entries[row, column] = result.win_share, result.ci_low, result.ci_high
        if rules.players == 2:
            entries[column, row] = 1 - entries[row, column, [0, 2, 1]]
    rating, reach = _rate(entries, pairs, rules.players, deals)
    return Tournament(
        [repr(agent) for agent in loaded],
        rules.players,
        deals * rules.players,
        *(entries[..., part].tolist() for part in range(3)),
        *(values.tolist() for values in (rating, rating - reach, rating + reach)),
    )


def _rate(
    entries: np.ndarray, pairs: list[tuple[int, int]], players: int, deals: int
) -> tuple[np.ndarray, np.ndarray]:
    """Elo ratings with a mean of 0, and the half-widths of their intervals.

    A seat wins in proportion to 10 ** (rating / 400). The fit is least squares on log-odds.
    """
    rows, columns = np.transpose(pairs)
    shares, low, high = entries[rows, columns].T
    nearest = 0.5 / (deals * players)  # A clean sweep counts as half a game short of one.
    shares = shares.clip(nearest, 1 - nearest)
    log_odds = np.log(shares * (players - 1) / (1 - shares))
    reaches = np.maximum((high - low) / 2, nearest) / (shares * (1 - shares))
    solver = np.linalg.pinv(np.eye(len(entries))[rows] - np.eye(len(entries))[columns]) * _ELO_PER_LOG_ODDS
    return solver @ log_odds, np.sqrt(solver**2 @ reaches**2)
