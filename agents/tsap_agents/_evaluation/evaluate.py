"""How strong an agent is, and how it calls."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tsap_agents._evaluation.duplicate import Tally, arena_size, deals_for, of_heroes, start_deals
from tsap_agents._players.loading import load_opponents, to_agent
from tsap_agents._players.names import label_of
from tsap_env import Agent, Rules
from tsap_env._games.arena import Arena
from tsap_env._support.checks import check_seed
from tsap_env._support.seeds import derive_seed

DEFAULT_GAMES = 100_000


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` measured.

    Attributes:
        win_share: the mean share of the win, between `ci_low` and `ci_high`, its 95% interval over deals.
        mean_score: points per round.
        call_rate: the share of rounds in which the agent called.
        call_accuracy: the share of its calls made with the lowest sum, ties included; None if no calls.
        mean_call_turn: on which of its own turns it called, from 1. None if it never called.
    """

    agent: str
    against: str
    players: int
    games: int
    deals: int
    win_share: float
    ci_low: float
    ci_high: float
    mean_score: float
    call_rate: float
    call_accuracy: float | None
    mean_call_turn: float | None


def names_of(opponents: Sequence[Agent]) -> str:
    return ", ".join(dict.fromkeys(map(label_of, opponents)))


def evaluate(
    agent: Any,
    against: Any = "counter",
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    memory: str = "perfect",
    opponent_memory: str = "perfect",
    **rule_fields: Any,
) -> Evaluation:
    """Play each deal once from every seat. No seed gives the deals of any training.

    `agent` is a name or path, an object with `act`, a function of (observation, mask), or a
    Stable-Baselines3 model. `against` is one such player, or a list of them clockwise.
    `games` is rounded up to whole deals.
    """
    rules, seed = Rules.resolve(rules, **rule_fields), check_seed(seed)
    deals = deals_for(games, rules.players)
    hero = to_agent(agent, rules, seed, memory)
    opponents = load_opponents(against, rules, derive_seed(seed, "opponents"), opponent_memory)
    arena = Arena(rules, arena_size(deals, rules.players), [hero, *opponents], memory, opponent_memory)
    shares, sums = Tally(), Counter[str]()
    for rows in start_deals(arena, deals, derive_seed(seed, "evaluate")):
        shares.add(of_heroes(arena, rows, "win_shares").mean(axis=1))
        sums["rounds"] += int(arena.games["rounds_scored"][rows].sum())
        for field in ("totals", "calls", "right_calls", "call_turns"):
            sums[field] += int(of_heroes(arena, rows, field).sum())
    return Evaluation(
        label_of(hero),
        names_of(opponents),
        rules.players,
        deals * rules.players,
        deals,
        *shares.estimate(0.0, 1.0),
        mean_score=sums["totals"] / sums["rounds"],
        call_rate=sums["calls"] / sums["rounds"],
        call_accuracy=sums["right_calls"] / sums["calls"] if sums["calls"] else None,
        mean_call_turn=sums["call_turns"] / sums["calls"] if sums["calls"] else None,
    )
