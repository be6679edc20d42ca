"""The record of the last decisions in some games, and how a network is shown them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tsap_agents.networks._inputs import Hidden, Inputs
from tsap_agents.networks._states import State
from tsap_env import Rules


class Rollout:
    """Every array begins [step, game]. `logits`, `log_probs` and `values` are the behaviour policy's."""

    def __init__(self, steps: int, games: int, rules: Rules) -> None:
        self.rules = rules
        self.seats, self.actions = np.zeros((2, steps, games), np.int64)
        self.values, self.log_probs, self.advantages, self.returns = np.zeros((4, steps, games), np.float32)
        self.logits = np.empty((steps, games, rules.num_actions), np.float32)
        self.rewards, self.bonuses = np.zeros((2, steps, games, rules.players), np.float32)
        self.dones, self.has_target = np.zeros((2, steps, games), bool)
        # Where a game against opponents ends, the learner's total reward and its number of decisions.
        self.episode_returns, self.episode_lengths = np.zeros((steps, games)), np.zeros((steps, games), int)
        self.seen: dict[str, np.ndarray] = {}  # What the network was given.
        self.first_state: Tensor | None = None  # The recurrent state, a row for each game and seat.
        self.blank_state: Tensor | None = None

    def store(self, step: int, **seen: np.ndarray) -> None:
        for name, array in seen.items():
            if name not in self.seen:
                self.seen[name] = np.empty((len(self.seats), *array.shape), array.dtype)
            _bytes(self.seen[name][step])[...] = _bytes(np.ascontiguousarray(array))


def episode_logs(rollouts: Sequence[Rollout]) -> dict[str, float]:
    """The mean length of the games that ended, and the mean reward of those against opponents."""
    ended = sum(int(rollout.dones.sum()) for rollout in rollouts)
    logs = {"rollout/ep_len_mean": sum(rollout.dones.size for rollout in rollouts) / max(ended, 1)}
    returns = np.concatenate([rollout.episode_returns[rollout.episode_lengths > 0] for rollout in rollouts])
    return logs | ({"rollout/ep_rew_mean": float(returns.mean())} if len(returns) else {})


def explained_variance(rollouts: Sequence[Rollout]) -> float:
    """The share of the returns' variance that the values predicted."""
    errors = np.concatenate([rollout.advantages[rollout.has_target] for rollout in rollouts])
    returns = np.concatenate([rollout.returns[rollout.has_target] for rollout in rollouts])
    return float(1 - errors.var() / returns.var()) if len(returns) and returns.var() else float("nan")


def pick(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some decisions of one of a rollout's arrays. `rows` index its [step, game], flattened."""
    flat = array.reshape(-1, *array.shape[2:])
    return _bytes(flat).take(rows, 0).view(array.dtype).reshape(-1, *array.shape[2:])


def _bytes(array: np.ndarray) -> np.ndarray:
    """NumPy copies records field by field, which is far slower."""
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
