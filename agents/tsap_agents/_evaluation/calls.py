"""What each chance to call was worth, by playing both branches from the same position."""

import copy
from collections import defaultdict
from typing import Any

import numpy as np

from tsap_agents._evaluation.duplicate import deal_numbers, deals_for, duplicate_batch
from tsap_agents._evaluation.entrants import listed
from tsap_agents._players.conditions import choose_conditions
from tsap_agents._players.loading import load_opponents, to_agent
from tsap_env import NUMBERS, Action, Agent, Batch, Rules
from tsap_env._support.checks import check_seed
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import needs_history

_MAX_GAMES = 10**7  # Every chance is kept in memory.
_MEAN_NUMBER = (NUMBERS - 1) / 2


def call_values(
    agent: Any,
    against: Any = "counter",
    rules: Rules | None = None,
    *,
    games: int = 20_000,
    seed: int = 0,
    reward: str = "win",
    memory: str | None = None,
    opponent_memory: str | None = None,
    with_scores: bool = False,
    **rule_fields: Any,
) -> dict[str, np.ndarray]:
    """Play both branches of each chance to call that an agent meets in its own play.

    The better branch of a single row is known only in hindsight. So average the rows over what the seat
    knew, and if you fit a rule to them, score it on the rows of another seed.

    Rules and memory that you do not give are those that the agents were trained for, as in `evaluate`.

    Args:
        agent: as `evaluate` takes it.
        against: one player for all the other seats, or a list of them clockwise.
        rules: all the rules of the games. To give only some, use keywords.
        games: how many to play, rounded up to whole deals.
        seed: chooses the deals.
        reward: what the branches are measured in: "win" or "margin".
        memory: the agent's memory: "perfect", "forget:P" or "none".
        opponent_memory: the opponents' memory.
        with_scores: add a match's score sheet before the round: `own_total`, `rival_total` (the lowest),
            `own_wins` and `rival_wins` (the most).
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        Columns with a row for each chance. `deal` numbers the deal, and `called` is what the agent did.
        `turn` (its own, from 1), `has_extra_move`, `own_sum`, `own_unknown` and `rival_sum` (the lowest) are
        what it knew, a special or an unknown card counting 4.5. `if_called` and `if_not` are its reward for
        the game on each branch, the agent playing on as usual.

    Raises:
        ValueError: a setting is out of range, or an agent cannot be loaded.

    Example:
        >>> chances = call_values("champion", games=1_000)
        >>> (chances["if_called"] - chances["if_not"])[chances["own_sum"] <= 6].mean()
    """
    against, seed = listed(against, "against"), check_seed(seed)
    conditions = choose_conditions([agent], against, rules, rule_fields, memory, opponent_memory)
    rules, memory, opponent_memory = conditions
    deals = deals_for(games, rules.players, _MAX_GAMES)
    player = to_agent(agent, rules, seed, memory)
    batch = duplicate_batch(
        rules,
        deals,
        history=needs_history(player),
        opponents=load_opponents(against, rules, derive_seed(seed, "opponents"), opponent_memory),
        memory=memory,
        opponent_memory=opponent_memory,
        reward=reward,
    )
    columns = defaultdict(list)
    for numbers in deal_numbers(batch, deals):
        rows = np.arange(len(numbers))
        batch.reset(rows, seed=derive_seed(seed, "calls"), deals=numbers, seats=rows % rules.players)
        while len(rows := rows[~batch.dones[rows]]):
            can_call = batch.masks[rows, Action.CALL]
            chances = rows[can_call]
            if len(chances):
                found = _summarise(batch, chances, with_scores) | {
                    "deal": numbers[chances],
                    "if_called": _branch(batch, player, chances, call=True),
                    "if_not": _branch(batch, player, chances, call=False),
                }
                for name, values in found.items():
                    columns[name].append(values)
            actions = batch.ask(player, rows)
            batch.step(actions, rows)
            columns["called"].append(actions[can_call] == Action.CALL)
    return {name: np.concatenate(values) for name, values in columns.items()}


def _summarise(batch: Batch, rows: np.ndarray, with_scores: bool) -> dict[str, np.ndarray]:
    """What the seats to move know, in the terms that a person at the table would use."""
    known = batch.knowledge[rows]
    cards = known["cards"][:, : batch.rules.players]
    is_number = (cards >= 0) & (cards < NUMBERS)
    sums = np.where(is_number, cards, _MEAN_NUMBER).sum(axis=-1)
    summary = {
        "turn": known["turn"].astype(int) + 1,
        "has_extra_move": known["extra_moves"] > 0,
        "own_sum": sums[:, 0],
        "own_unknown": (~is_number[:, 0]).sum(axis=-1),
        "rival_sum": sums[:, 1:].min(axis=1),
    }
    if with_scores:
        scores, players = batch.scores, batch.rules.players
        clockwise = rows[:, None], (batch.seats[rows, None] + np.arange(players)) % players
        totals, wins = scores.totals[clockwise], scores.wins[clockwise]
        summary |= {"own_total": totals[:, 0], "rival_total": totals[:, 1:].min(axis=1)}
        summary |= {"own_wins": wins[:, 0], "rival_wins": wins[:, 1:].max(axis=1)}
    return summary


def _branch(batch: Batch, agent: Agent, chances: np.ndarray, call: bool) -> np.ndarray:
    """The agent's reward in a copy of these games. The agents are copied too, with their memories."""
    branch, agent = batch.fork(chances), copy.deepcopy(agent)
    masks = branch.masks[chances]
    masks[:, Action.CALL] = call
    # The agent is asked even when it is made to call, so that its memory misses no decision.
    chosen = branch.ask(agent, chances, masks)
    branch.step(np.full(len(chances), Action.CALL) if call else chosen, chances)
    rows = chances
    while len(rows := rows[~branch.dones[rows]]):
        branch.step(branch.ask(agent, rows), rows)
    return branch.scores.rewards[chances, branch.seats[chances]]
