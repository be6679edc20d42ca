"""What each chance to call was worth, by playing both branches from the same position."""

import copy
from collections import defaultdict
from typing import Any

import numpy as np

from tsap_agents._evaluation.duplicate import arena_size, deals_for, start_deals
from tsap_agents._evaluation.knowledge import summarise
from tsap_agents._players.loading import load_opponents, to_agent
from tsap_env import Action, Agent, Rules
from tsap_env._games.arena import Arena
from tsap_env._support.checks import check_seed, whole_number
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import ask

_MAX_GAMES = 10**7  # Every chance is kept in memory.


def call_values(
    agent: Any,
    against: Any = "counter",
    rules: Rules | None = None,
    *,
    games: int = 20_000,
    seed: int = 0,
    reward: str = "win",
    memory: str = "perfect",
    opponent_memory: str = "perfect",
) -> dict[str, np.ndarray]:
    """Columns with a row for each chance to call that `agent` meets in its own play.

    `deal` numbers the deal, and `called` is what the agent did. `turn`, `has_extra_move`, `own_sum`,
    `own_unknown` and `rival_sum` (the lowest) are what it knew, an unknown card counting 4.5. `if_called`
    and `if_not` are its reward for the game on each branch, the agent playing on as usual.

    One row's better branch is hindsight. Average over what the seat knew, and score a rule fitted to these
    rows on those of another seed.
    """
    rules, seed = Rules.resolve(rules), check_seed(seed)
    deals = deals_for(whole_number("games", games, 1, _MAX_GAMES), rules.players)
    hero = to_agent(agent, rules, seed, memory)
    opponents = load_opponents(against, rules, derive_seed(seed, "opponents"), opponent_memory)
    arena = Arena(
        rules, arena_size(deals, rules.players), [None, *opponents], memory, opponent_memory, reward
    )
    columns = defaultdict(list)
    for _ in start_deals(arena, deals, derive_seed(seed, "calls")):
        while len(rows := np.flatnonzero(~arena.dones)):
            can_call = arena.masks[rows, Action.CALL]
            chances = rows[can_call]
            if len(chances):
                found = summarise(arena.observations[chances], rules) | {
                    "deal": arena.games["index"][chances],
                    "if_called": _branch(arena, hero, chances, call=True),
                    "if_not": _branch(arena, hero, chances, call=False),
                }
                for name, values in found.items():
                    columns[name].append(values)
            columns["called"].append(_move(arena, hero, rows, arena.masks[rows])[can_call] == Action.CALL)
    return {name: np.concatenate(values) for name, values in columns.items()}


def _move(arena: Arena, hero: Agent, rows: np.ndarray, masks: np.ndarray, call: bool = False) -> np.ndarray:
    # The hero is asked even when it is made to call, so that its memory misses no decision.
    chosen = ask(hero, arena.observations[rows], masks, **arena.identify(rows))
    actions = arena.check(rows, np.full(len(rows), Action.CALL) if call else chosen, f"the agent {hero!r}")
    arena.step(rows, actions)
    return actions


def _branch(arena: Arena, hero: Agent, chances: np.ndarray, call: bool) -> np.ndarray:
    """The hero's reward in a copy of these games. The agents are copied too, with their memories."""
    branch, hero = arena.fork(chances), copy.deepcopy(hero)
    masks = branch.masks[chances]
    masks[:, Action.CALL] = call
    _move(branch, hero, chances, masks, call)
    while len(rows := np.flatnonzero(~branch.dones)):
        _move(branch, hero, rows, branch.masks[rows])
    return branch.collect_rewards()[chances]
