"""Train the value model of `correct_luck` for one size of table. The shipped ones were made by

    python experiments/recipes/train_luck.py --players 2 --out agents/tsap_agents/weights

and likewise for 3 to 6. For other rules or agents, change `tables`, and pass the model as `correct_luck`.
"""

import argparse
import itertools
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tsap_agents import LuckModel, load
from tsap_env import CODES, Batch, Event, Rules, replay_chance

GAMES = {2: 200_000, 3: 65_000, 4: 100_000, 5: 30_000, 6: 24_000}  # By players: a minute or two each.
GAMES_AT_ONCE = 1_024
MINIBATCH = 512
LEARNING_RATE = 3e-3
SCORE_WEIGHT = 0.3
DEALS_KEPT = 0.15  # The deal's luck cancels over duplicate deals, so it needs less care.


def tables(players: int) -> list[tuple[Any, Any, Rules]]:
    """Who plays whom, under which rules. Each batch of games takes the next entry."""
    standard, open_cards = Rules(players=players), Rules(players=players, open_cards=True)
    return [
        ("champion-v1", "counter", standard),
        ("counter", "counter", standard),
        ("champion-v1", "champion-v1", standard),
        ("counter", "threshold", standard),
        ("champion-v1", "counter", standard),
        ("champion-v1", "threshold", standard),
        ("champion-v1", "counter", open_cards),
        ("hasty", "counter", standard),
    ]


def examples(model: LuckModel, batch: Batch, agent: Any, random: np.random.Generator) -> list[np.ndarray]:
    """Inputs, the card that came, and the seats' shares and scores at the round's end, [rows, 2, players].

    The targets have the luck of all later cards taken out by the model itself. That leaves their mean alone
    and makes them far less noisy.
    """
    batch.reset(seed=int(random.integers(2**63)), deals=np.arange(batch.size))
    batch.play(agent)
    cards, rounds = replay_chance(batch.rules, batch.seeds, batch.actions)
    players = batch.rules.players
    is_deal = np.isin(cards["event"], (Event.DEAL, Event.TURN_UP))
    cards = cards[~is_deal | (cards["game"] < DEALS_KEPT * batch.size)]
    luck = np.stack([model.luck(cards, batch.rules, points) for points in (False, True)], axis=1)
    so_far, last = (
        luck.cumsum(axis=0, dtype=float),
        np.searchsorted(cards["game"], cards["game"], "right") - 1,
    )
    outcomes = np.stack([rounds["expected"][name][:, :players] for name in ("shares", "scores")], axis=1)
    targets = outcomes[cards["game"]] - (so_far[last] - so_far)
    targets[:, 1] /= 10
    clockwise = (cards["seat"][:, None, None] + np.arange(players)) % players
    targets = np.take_along_axis(targets, clockwise, axis=2).astype(np.float32)
    return [model.inputs(cards, batch.rules), cards["card"].astype(np.int64), targets]


def loss_of(layers: list[list[torch.Tensor]], inputs: Any, cards: Any, targets: Any) -> torch.Tensor:
    for weight, bias in layers[:-1]:
        inputs = torch.nn.functional.linear(inputs, weight, bias).relu()
    outputs = torch.nn.functional.linear(inputs, *layers[-1]).view(len(cards), 2, -1, CODES)
    logits, scores = outputs.gather(3, cards.view(-1, 1, 1, 1).expand(*outputs.shape[:3], 1))[..., 0].unbind(
        1
    )
    errors = (logits.softmax(dim=1) - targets[:, 0]).square() + SCORE_WEIGHT * (
        scores - targets[:, 1]
    ).square()
    return errors.mean()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--players", type=int, default=2, choices=GAMES)
    parser.add_argument("--games", type=int, help="default: as for the shipped model")
    parser.add_argument("--out", type=Path, default=Path("runs/luck"), help="default: %(default)s")
    options = parser.parse_args()
    players, random, began = options.players, np.random.default_rng(0), time.process_time()
    games = options.games or GAMES[players]
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", ".*was trained for")

    sources = []
    for agent, against, rules in tables(players):
        size, opponent = min(GAMES_AT_ONCE, games), load(against, rules)
        sources.append(
            (Batch(rules, size, opponents=opponent, history=True, autoreset=False), load(agent, rules))
        )
    model = LuckModel.random(players)
    model.layers[-1][0][:] = 0
    layers = [
        [torch.from_numpy(part).requires_grad_() for part in layer] for layer in model.layers
    ]  # Shared.
    optimizer = torch.optim.Adam(itertools.chain(*layers), LEARNING_RATE, fused=True)
    passes = -(-games // (GAMES_AT_ONCE * len(sources)))
    for done in range(passes):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / passes)
        parts = zip(*(examples(model, batch, agent, random) for batch, agent in sources), strict=True)
        columns = [torch.from_numpy(np.concatenate(part)) for part in parts]
        losses = []
        for rows in torch.from_numpy(random.permutation(len(columns[0]))).split(MINIBATCH):
            loss = loss_of(layers, *(column[rows] for column in columns))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        if done % 10 == 0 or done == passes - 1:
            seconds = time.process_time() - began
            print(f"{done + 1} of {passes}: loss {np.mean(losses):.5f} after {seconds:.0f} s", flush=True)
    options.out.mkdir(parents=True, exist_ok=True)
    model.save(options.out / f"luck-{players}.safetensors")


if __name__ == "__main__":
    main()
