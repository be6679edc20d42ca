"""One table's recent decisions, and their advantages, chained seat by seat."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsap_agents.networks._features import Features
from tsap_env._support.jit import kernel


class Decisions(NamedTuple):
    """What the learner saw and did at one step. In each tensor the games are on the last axis but one."""

    slots: Tensor
    seats: Tensor
    table: Tensor
    sources: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor

    @property
    def features(self) -> Features:
        return Features(*self[:4])


class Minibatch(NamedTuple):
    """Whole stretches of some games, with time and game flattened into one axis."""

    decisions: Decisions
    advantages: Tensor
    returns: Tensor
    weights: Tensor  # Sum to 1 over the decisions whose outcome is known.
    state: Tensor | None
    owners: Tensor


@kernel
def sample(log_probs: np.ndarray, masks: np.ndarray, fractions: np.ndarray, actions: np.ndarray) -> None:
    """Choose a legal action in each game, from `log_probs[action, game]` and a uniform number."""
    for game in range(len(actions)):
        left = fractions[game]
        for action in range(masks.shape[1]):
            if masks[game, action] and not left < 0:
                actions[game] = action
                left -= np.exp(log_probs[action, game])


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
                    surprise = earned + gamma * next_value - values[step, game]
                    next_advantage = surprise + gamma * gae_lambda * next_advantage if followed else 0.0
                    advantages[step, game], settled[step, game] = next_advantage, followed
                    followed, earned, next_value = True, 0.0, values[step, game]


class Rollout:
    def __init__(self, steps: int, games: int, players: int) -> None:
        self.seats = np.zeros((steps, games), np.int64)
        self.values = np.zeros((steps, games), np.float32)
        self.rewards = np.zeros((steps, games, players), np.float32)
        self.dones = np.zeros((steps, games), bool)
        self.advantages = np.zeros((steps, games), np.float32)
        self.settled = np.zeros((steps, games), bool)
        self.first_state: Tensor | None = None  # The recurrent state, a row for each game and seat.
        self._stores: list[Tensor] = []

    def store(self, step: int, decisions: Decisions) -> None:
        if not self._stores:
            self._stores = [
                part.new_empty(*part.shape[:-2], len(self.seats), *part.shape[-2:]) for part in decisions
            ]
        for store, part in zip(self._stores, decisions, strict=True):
            store[..., step, :, :] = part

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

    def split(self, batch_size: int) -> list[tuple[int, int]]:
        """Ranges of games that each hold about so many decisions."""
        games = self.values.shape[1]
        count = min(max(round(self.values.size / batch_size), 1), games)
        return [(games * part // count, games * (part + 1) // count) for part in range(count)]

    def minibatch(self, first: int, stop: int) -> Minibatch:
        device, players = self._stores[0].device, self.rewards.shape[2]

        def flat(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array[:, first:stop].flatten()).to(device)

        advantages, settled = flat(self.advantages), flat(self.settled).float()
        owners = self.seats[:, first:stop] + players * np.arange(stop - first)
        return Minibatch(
            Decisions(*(store[..., first:stop, :].flatten(-3, -2) for store in self._stores)),
            advantages,
            advantages + flat(self.values),
            settled / settled.sum().clamp(min=1),
            None if self.first_state is None else self.first_state[players * first : players * stop],
            torch.from_numpy(owners).to(device),
        )
