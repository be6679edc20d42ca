"""Fitting the belief's network to the hidden cards of an agent's games against itself."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch

from tsap_agents._search.belief_clues import (
    HIDDEN,
    INPUTS,
    TRAIL,
    add_mate,
    follow_round,
    list_hidden,
    write_inputs,
)
from tsap_agents._search.belief_deals import SECOND_WIDTH, WIDTH
from tsap_env import CODES, SLOTS, Agent, Batch, Rules
from tsap_env._engine.state import NONE
from tsap_env._support.jit import kernel
from tsap_env._support.progress import tqdm
from tsap_env._support.seeds import derive_seed

_DECISIONS_A_PASS = 65_536  # Their examples are shuffled, learned from once, and dropped.
_LEAST_PASSES = 8
_GAMES_AT_ONCE = 2_048  # At all the tables together.
_SHARE_OF_DECISIONS = 0.4  # That give examples, with one rival. A game's examples are much alike.
_MINIBATCH = 512
_LEARNING_RATE = 3e-3


@kernel
def _write_examples(
    games: np.ndarray,
    logs: np.ndarray,
    rows: np.ndarray,
    scratch: tuple,
    inputs: np.ndarray,
    pools: np.ndarray,
    faces: np.ndarray,
) -> int:
    """For each card with clues that a seat to move has not seen: its inputs, its pool, and its face."""
    hidden, trail, count = scratch[0][0], scratch[1][0], 0
    for row in rows:
        game = games[row]
        list_hidden(game, game.player, hidden)
        follow_round(game, logs[row], trail)
        for number in range(hidden.count):
            card = hidden.cards[number]
            face = game.held if card.slot == NONE else game.hands[card.seat, card.slot]
            if card.has_clues:
                write_inputs(game, hidden, trail, number, inputs[count])
                for earlier in range(number):
                    if hidden.cards[earlier].seat == card.seat and hidden.cards[earlier].is_mate:
                        add_mate(inputs[count], game.hands[card.seat, hidden.cards[earlier].slot])
                for code in range(CODES):
                    pools[count, code] = hidden.pools[card.deck, code] * (code < card.codes)
                faces[count] = face
                count += 1
            hidden.pools[card.deck, face] -= 1
    return count


def examples(batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
    most = len(rows) * batch.rules.players * SLOTS
    columns = np.empty((most, INPUTS), np.float32), np.empty((most, CODES), np.float32), np.empty(most, int)
    scratch = np.zeros(1, HIDDEN), np.zeros(1, TRAIL)
    count = _write_examples(batch._games, batch._logs, rows, scratch, *columns)
    return [column[:count].copy() for column in columns]


def _play(batch: Batch, agent: Agent, random: np.random.Generator) -> list[np.ndarray]:
    batch.step(batch.ask(agent))
    share = _SHARE_OF_DECISIONS / (batch.rules.players - 1)
    return examples(batch, np.flatnonzero(random.random(batch.size) < share))


def _loss(layers: list, inputs: torch.Tensor, pools: torch.Tensor, faces: torch.Tensor) -> torch.Tensor:
    for weight, bias in layers[:-1]:
        inputs = torch.nn.functional.linear(inputs, weight, bias).relu()
    logits = torch.nn.functional.linear(inputs, *layers[-1]) + pools.log()
    return torch.nn.functional.cross_entropy(logits, faces)


@torch.enable_grad()
def fit_layers(
    tables: Sequence[tuple[Agent, Rules]], decisions: int, seed: int, progress: bool
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each table makes an equal share of the decisions."""
    random = np.random.default_rng(derive_seed(seed, "belief"))
    sizes = itertools.pairwise((INPUTS, WIDTH, SECOND_WIDTH, CODES))
    # The last layer starts at zero, which is a uniform deal.
    starts = [(random.normal(0, n**-0.5 * (m != CODES), (m, n)), np.zeros(m)) for n, m in sizes]
    layers = [[torch.tensor(part.astype(np.float32), requires_grad=True) for part in one] for one in starts]
    optimizer = torch.optim.Adam(itertools.chain(*layers), fused=True)
    passes = max(-(-decisions // _DECISIONS_A_PASS), _LEAST_PASSES)
    steps = _DECISIONS_A_PASS // _GAMES_AT_ONCE
    size = -(-decisions // (passes * steps * len(tables)))
    sources = [
        (Batch(rules, size, derive_seed(seed, "belief", number), history=True), agent)
        for number, (agent, rules) in enumerate(tables)
    ]
    for done in tqdm(range(passes), "fitting the belief", disable=not progress, leave=False):
        parts = [_play(batch, agent, random) for batch, agent in sources for _ in range(steps)]
        columns = [torch.from_numpy(np.concatenate(part)) for part in zip(*parts, strict=True)]
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - done / passes)
        order = torch.from_numpy(random.permutation(len(columns[0])))
        for start in range(0, len(order), _MINIBATCH):
            optimizer.zero_grad()
            _loss(layers, *(column[order[start : start + _MINIBATCH]] for column in columns)).backward()
            optimizer.step()
    return [(weight.detach().numpy(), bias.detach().numpy()) for weight, bias in layers]
