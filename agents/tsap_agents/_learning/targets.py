"""Advantages, chained through each seat's own decisions."""

import numpy as np

from tsap_env._support.jit import kernel


def advantages_of(
    seats: np.ndarray,
    values: np.ndarray,
    rewards: np.ndarray,
    dones: np.ndarray,
    gamma: float,
    gae_lambda: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Generalized advantage estimation, in which a decision's successor is the same seat's next one.

        delta = r + gamma V(successor) - V        advantage = delta + gamma lambda advantage(successor)

    r is all that the seat is paid from the decision until its successor, or until the game ends.
    `rewards` is [step, game, seat], and all else [step, game].

    Returns:
        The advantages, and which decisions have one. A seat's last decision in an unfinished game has no
        successor: its value is only the bootstrap of those before it.
    """
    advantages, has_target = np.zeros_like(values), np.zeros_like(dones)
    _chain(seats, values, rewards, dones, float(gamma), float(gae_lambda), advantages, has_target)
    return advantages, has_target


@kernel
def _chain(
    seats: np.ndarray,
    values: np.ndarray,
    rewards: np.ndarray,
    dones: np.ndarray,
    gamma: float,
    gae_lambda: float,
    advantages: np.ndarray,
    has_target: np.ndarray,
) -> None:
    steps, games, players = rewards.shape
    for game in range(games):
        for seat in range(players):
            followed, earned, next_value, next_advantage = False, 0.0, 0.0, 0.0
            for step in range(steps - 1, -1, -1):
                if dones[step, game]:
                    followed, earned, next_value, next_advantage = True, 0.0, 0.0, 0.0
                earned += rewards[step, game, seat]
                if seats[step, game] == seat:
                    delta = earned + gamma * next_value - values[step, game]
                    next_advantage = delta + gamma * gae_lambda * next_advantage if followed else 0.0
                    advantages[step, game], has_target[step, game] = next_advantage, followed
                    followed, earned, next_value = True, 0.0, values[step, game]
