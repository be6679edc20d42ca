"""The recent decisions under one set of rules, and their advantages, chained seat by seat."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsap_agents.networks._inputs import Hidden, Inputs, State
from tsap_env import Rules
from tsap_env._support.jit import kernel

_DOUBT_FACTOR = 4  # A decision whose action had probability p is trained on with probability 4 (1 - p).


class Minibatch(NamedTuple):
    inputs: Inputs
    hidden: Hidden | None
    masks: Tensor  # [action, batch], as 0 and 1.
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    advantages: Tensor
    returns: Tensor
    weights: Tensor  # Sum to 1.


class Part(NamedTuple):
    """Which decisions make a minibatch."""

    rows: np.ndarray  # Into [step, game], flattened.
    weights: np.ndarray
    games: range | None = None  # Set if the rows are all the steps of these games.


@kernel
def chain_advantages(
    seats: np.ndarray,
    values: np.ndarray,
    rewards: np.ndarray,
    dones: np.ndarray,
    gamma: float,
    gae_lambda: float,
    advantages: np.ndarray,
    settled: np.ndarray,
) -> None:
    """GAE in which a decision's successor is the same seat's next one.

    A seat's last decision in an unfinished game has no successor: it is not settled, and only bootstraps.
    """
    steps, games, players = rewards.shape
    for game in range(games):
        for seat in range(players):
            followed, earned, next_value, next_advantage = False, 0.0, 0.0, 0.0
            for step in range(steps - 1, -1, -1):
                if dones[step, game]:
                    followed, earned, next_value, next_advantage = True, 0.0, 0.0, 0.0
                earned += rewards[step, game, seat]
                if seats[step, game] == seat:
                    td_error = earned + gamma * next_value - values[step, game]
                    next_advantage = td_error + gamma * gae_lambda * next_advantage if followed else 0.0
                    advantages[step, game], settled[step, game] = next_advantage, followed
                    followed, earned, next_value = True, 0.0, values[step, game]


class Rollout:
    """Every array begins [step, game]."""

    def __init__(self, steps: int, games: int, rules: Rules) -> None:
        self.rules = rules
        self.seats, self.actions = np.zeros((2, steps, games), np.int64)
        self.values, self.log_probs, self.advantages, self.returns = np.zeros((4, steps, games), np.float32)
        self.rewards = np.zeros((steps, games, rules.players), np.float32)
        self.dones, self.settled = np.zeros((2, steps, games), bool)
        self.seen: dict[str, np.ndarray] = {}  # What the network was given.
        self.first_state: Tensor | None = None  # The recurrent state, a row for each game and seat.
        self.blank_state: Tensor | None = None

    def store(self, step: int, **seen: np.ndarray) -> None:
        for name, array in seen.items():
            if name not in self.seen:
                self.seen[name] = np.empty((len(self.seats), *array.shape), array.dtype)
            # As bytes: NumPy copies records field by field, which is far slower.
            _bytes(self.seen[name][step])[...] = _bytes(np.ascontiguousarray(array))

    def finish(self, gamma: float, gae_lambda: float) -> None:
        chain_advantages(
            self.seats,
            self.values,
            self.rewards,
            self.dones,
            gamma,
            gae_lambda,
            self.advantages,
            self.settled,
        )
        self.returns = self.advantages + self.values

    def sequences(self, batch_size: int) -> list[Part]:
        """All the steps of as many games as make about `batch_size` decisions."""
        steps, games = self.values.shape
        count = min(max(round(self.values.size / batch_size), 1), games)
        spans = [range(games * part // count, games * (part + 1) // count) for part in range(count)]
        rows = [(games * np.arange(steps)[:, None] + np.array(span)).ravel() for span in spans]
        return [Part(some, self.settled.ravel()[some], span) for some, span in zip(rows, spans, strict=True)]

    def doubtful(self, batch_size: int, sure_share: float, random: np.random.Generator) -> list[Part]:
        """A random choice of decisions, few of the sure ones, weighted so that the gradient is unbiased."""
        chances = np.clip(_DOUBT_FACTOR * (1 - np.exp(self.log_probs.ravel())), sure_share, 1)
        rows = np.flatnonzero(self.settled.ravel() & (random.random(len(chances), np.float32) < chances))
        parts = np.array_split(random.permutation(rows), max(round(len(rows) / batch_size), 1))
        return [Part(some, 1 / chances[some]) for some in map(np.sort, parts) if len(some)]

    def minibatch(self, part: Part, device: torch.device) -> Minibatch:
        def pick(array: np.ndarray) -> np.ndarray:
            flat = array.reshape(-1, *array.shape[2:])
            return _bytes(flat).take(part.rows, 0).view(array.dtype).reshape(-1, *array.shape[2:])

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        seen, state = {name: pick(array) for name, array in self.seen.items()}, None
        if self.first_state is not None and part.games is not None:
            players, first, stop = self.rules.players, part.games.start, part.games.stop
            owners = self.seats[:, first:stop] + players * np.arange(stop - first)
            before = self.first_state[players * first : players * stop]
            state = State(before, tensor(owners), tensor(seen["starts"]).view(owners.shape), self.blank_state)
        weights = part.weights.astype(np.float32)
        recorded = "actions", "log_probs", "values", "advantages", "returns"
        inputs, hidden = inputs_of(self.rules, seen, state, device)
        return Minibatch(
            inputs,
            hidden,
            masks=tensor(seen["masks"].T.astype(np.float32, order="C")),
            weights=tensor(weights / max(weights.sum(), 1)),
            **{name: tensor(pick(getattr(self, name))) for name in recorded},
        )


def _bytes(array: np.ndarray) -> np.ndarray:
    return array.reshape(len(array), -1).view(np.uint8)


def inputs_of(
    rules: Rules, seen: dict[str, np.ndarray], state: State | None, device: torch.device
) -> tuple[Inputs, Hidden | None]:
    """The seat's view and the referee's, which are never in one object."""
    histories = seen.get("histories")
    inputs = Inputs(
        rules,
        knowledge=seen["knowledge"],
        masks=seen["masks"],
        histories=histories,
        history_length=0 if histories is None else histories.shape[1],
        state=state,
        device=device,
    )
    if "hands" not in seen:
        return inputs, None
    hands, deck_counts, were_seen = (torch.from_numpy(seen[name]).to(device) for name in Hidden._fields)
    return inputs, Hidden(hands.long(), deck_counts.float(), were_seen)
