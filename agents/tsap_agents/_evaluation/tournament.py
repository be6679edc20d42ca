"""All pairs of some agents, and ratings fitted to their results."""

import itertools
import math
import statistics
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import BrokenExecutor, Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from tsap_agents._evaluation.duplicate import deals_for
from tsap_agents._evaluation.entrants import listed
from tsap_agents._evaluation.evaluate import DEFAULT_GAMES, Evaluation, evaluate, table_in_words
from tsap_agents._evaluation.luck_gain import NoGainWarning, warn_if_no_gain
from tsap_agents._evaluation.ratings import rate
from tsap_agents._luck.luck import model_for
from tsap_agents._players.conditions import Conditions, choose_conditions
from tsap_agents._players.loading import to_agent
from tsap_agents._players.names import label_of
from tsap_agents._players.trust import Trust
from tsap_agents._support.csv import write_csv
from tsap_agents._support.executors import describe, run_jobs
from tsap_agents._support.notebooks import html_table
from tsap_agents._support.packing import pack
from tsap_agents._support.threads import torch_threads
from tsap_env import Rules
from tsap_env._support.checks import check_seed
from tsap_env._support.files import AnyPath
from tsap_env._support.seeds import derive_seed

Pair = tuple[int, int]
Job = tuple[bytes, bytes, dict[str, Any]]

_ATTEMPTS = 2
_NO_FAULT_OF_THE_AGENTS = ChildProcessError, ConnectionError, BrokenExecutor


@dataclass(frozen=True)
class Tournament:
    """What `tournament` measured. Each matrix is of the row's agent against a table of the column's.

    Attributes:
        agents: their labels.
        players: the size of the table.
        games: how many were played for each entry.
        win_share: the matrix of win shares. An entry is NaN if its pair was not played.
        ci_low: the lower ends of their 95% intervals.
        ci_high: the upper ends.
        rating: Elo ratings, with a mean of 0.
        rating_low: the lower ends of their 95% intervals.
        rating_high: the upper ends.
        luck_gain: with `correct_luck`, the median pair's `Evaluation.luck_gain`. Otherwise None.
        conditions: the rules and memory that differ from the standard game, as text, or "standard".
    """

    agents: list[str]
    players: int
    games: int
    win_share: list[list[float]]
    ci_low: list[list[float]]
    ci_high: list[list[float]]
    rating: list[float]
    rating_low: list[float]
    rating_high: list[float]
    luck_gain: float | None = None
    conditions: str = ""

    def save(self, folder: AnyPath) -> None:
        """Write pairs.csv, ratings.csv and heat_map.png into the folder, replacing files of those names."""
        from tsap_agents._support.figures import heat_map, save_figure  # Workers have no use for Matplotlib.

        folder = Path(folder).expanduser()
        pairs = [
            {"agent": self.agents[row], "against": self.agents[column], "games": self.games}
            | {name: getattr(self, name)[row][column] for name in ("win_share", "ci_low", "ci_high")}
            for row, column in itertools.permutations(range(len(self.agents)), 2)
            if not math.isnan(self.win_share[row][column])
        ]
        ratings = zip(self.agents, self.rating, self.rating_low, self.rating_high, strict=True)
        write_csv(folder / "pairs.csv", pairs)
        write_csv(
            folder / "ratings.csv",
            (dict(zip(("agent", "rating", "ci_low", "ci_high"), row, strict=True)) for row in ratings),
        )
        picture = heat_map(self.agents, np.array(self.win_share), 1 / self.players)
        save_figure(picture, folder / "heat_map.png")

    def _repr_html_(self) -> str:
        return html_table(*standings(self))


def standings(result: Tournament) -> tuple[str, list[str], list[list[str]]]:
    """A caption, a header, and a row for each agent."""

    def show(value: float, style: str) -> str:
        return "-" if math.isnan(value) else format(value, style)

    corrected = "" if result.luck_gain is None else ", corrected for luck"
    games = f"on {result.games:,} games a pair {table_in_words(result)}"
    caption = f"Win share of each row against each column, {games}{corrected}"
    ratings = zip(result.rating, result.rating_low, result.rating_high, strict=True)
    rows = []
    for name, shares, rating in zip(result.agents, result.win_share, ratings, strict=True):
        elo, low, high = (show(value, "+.0f") for value in rating)
        rows.append([name, *(show(share, ".1%") for share in shares), elo, f"{low} to {high}"])
    return caption, ["", *result.agents, "Elo", "95% interval"], rows


def _play_pair(job: Job) -> Evaluation:
    # Each job unpickles its own agents, so none finds an agent as another job left it.
    agent, against = map(cloudpickle.loads, job[:2])
    with torch_threads(1), warnings.catch_warnings(action="ignore", category=NoGainWarning):
        return evaluate(agent, against, **job[2])


def tournament(
    agents: Iterable[Any] | Mapping[str, Any],
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    memory: str | None = None,
    executor: Executor | None = None,
    labels: Iterable[str] | None = None,
    correct_luck: Any = False,
    trust: bool = False,
    trust_pickle: bool = False,
    **rule_fields: Any,
) -> Tournament:
    """Play all pairs of some agents on duplicate deals, and rate them.

    Rules and memory that you do not give are those that the agents were trained for, as in `evaluate`.

    A pair whose worker is lost is played again. If it is lost again, a warning says so, its entries are NaN,
    and the other pairs are returned. Ctrl-C, or an agent's exception, stops the tournament. If any pairs were
    finished by then, the exception has them as its attribute `tournament`.

    Args:
        agents: two or more, each as `evaluate` takes it: a list, or a mapping from labels to agents.
        rules: all the rules of the games. To give only some, use keywords.
        games: how many each pair plays, rounded up to whole deals.
        seed: chooses the deals. Each pair has its own.
        memory: the memory of every seat: "perfect", "forget:P" or "none".
        executor: any `concurrent.futures.Executor`, to whose workers the agents are sent. None plays here.
        labels: a name for each agent of a list, in place of its own.
        correct_luck: subtract the luck of the cards, as in `evaluate`.
        trust: let the agents' files run code, as in `load`.
        trust_pickle: open Stable-Baselines3 .zip files, which can run any code.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        The lists `agents`, `rating`, `rating_low` and `rating_high`; the matrices `win_share`, `ci_low` and
        `ci_high`, of the row's agent against a table of the column's; and `save(folder)`, which writes them.

    Raises:
        ValueError: there are too few agents, the labels do not fit, the agents disagree about a setting, or
            an agent cannot be loaded.

    Example:
        >>> tournament({"careful": "counter", "quick": "hasty"}, games=1_000).rating
    """
    seed, allowed = check_seed(seed), Trust.of(trust, trust_pickle)
    if isinstance(agents, Mapping):
        if labels is not None:
            raise ValueError("give labels or a mapping of agents, not both")
        labels, agents = list(agents), list(agents.values())
    agents, labels = listed(agents, "agents"), None if labels is None else listed(labels, "labels")
    if len(agents) < 2:
        raise ValueError(f"a tournament needs a list of at least two agents, not {agents!r}")
    if labels is not None and not len(agents) == len(labels) == len(set(labels)):
        raise ValueError(f"labels must be {len(agents)} different names, one for each agent, not {labels!r}")
    rules, memory, _ = choose_conditions(agents, (), rules, rule_fields, memory, trust=allowed)
    conditions, deals = Conditions(rules, memory, memory), deals_for(games, rules.players)
    options = conditions._asdict() | {"games": games, "correct_luck": model_for(correct_luck, rules) or False}
    loaded = [to_agent(agent, rules, seed, memory, trust=allowed) for agent in agents]
    names = _told_apart([label_of(agent) for agent in loaded] if labels is None else list(map(str, labels)))
    packed = [pack(agent) for agent in loaded]
    # With two players, one match gives both entries.
    pairs = (itertools.combinations if rules.players == 2 else itertools.permutations)(range(len(agents)), 2)
    # Each pair has its own deals, so that the errors which go into a rating are independent.
    jobs = {
        (row, column): (packed[row], packed[column], options | {"seed": derive_seed(seed, row, column)})
        for row, column in pairs
    }
    results: dict[Pair, Evaluation] = {}
    try:
        _play_all(jobs, executor, names, results)
    except BaseException as error:
        if results:
            error.tournament = _table(names, conditions, deals, results)  # type: ignore[attr-defined]
            error.add_note(
                f"{len(results)} of {len(jobs)} pairs were played: see this exception's .tournament"
            )
        raise
    table = _table(names, conditions, deals, results)
    warn_if_no_gain(table.luck_gain, deals)
    return table


def _table(
    names: list[str], conditions: Conditions, deals: int, results: Mapping[Pair, Evaluation]
) -> Tournament:
    players = conditions.rules.players
    entries = np.full((len(names), len(names), 3), np.nan)
    entries[np.diag_indices(len(names))] = 1 / players
    for (row, column), result in results.items():
        entries[row, column] = result.win_share, result.ci_low, result.ci_high
        if players == 2:
            entries[column, row] = 1 - entries[row, column, [0, 2, 1]]
    gains = [result.luck_gain for result in results.values() if result.luck_gain is not None]
    gain = statistics.median(gains) if gains else None
    games = deals * players
    rating, low, high = rate(entries, sorted(results), players, games).tolist()
    shares, lows, highs = entries.transpose(2, 0, 1).tolist()
    return Tournament(names, players, games, shares, lows, highs, rating, low, high, gain, str(conditions))


def _told_apart(names: list[str]) -> list[str]:
    """Number the repeats of a name. Two models of one class have the same name."""
    counts = [names[: position + 1].count(name) for position, name in enumerate(names)]
    return [name if count == 1 else f"{name} ({count})" for name, count in zip(names, counts, strict=True)]


def _play_all(
    jobs: Mapping[Pair, Job], executor: Executor | None, names: list[str], results: dict[Pair, Evaluation]
) -> None:
    for _ in range(_ATTEMPTS):
        waiting, lost = [pair for pair in jobs if pair not in results], {}
        for position, future in run_jobs(_play_pair, [jobs[pair] for pair in waiting], executor):
            error = future.exception()
            if executor is not None and isinstance(error, _NO_FAULT_OF_THE_AGENTS):
                lost[waiting[position]] = error
            else:
                results[waiting[position]] = future.result()
    if lost:
        (row, column), error = min(lost.items(), key=lambda item: item[0])
        warnings.warn(
            f"{len(lost)} of {len(jobs)} pairs were not played, and the others are kept. The first is "
            f"{names[row]} against {names[column]}: {describe(error)}",
            stacklevel=3,
        )
