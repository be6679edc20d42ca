"""What Stable-Baselines3's callbacks expect to find, made from our own rollouts."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.lib.mixins import NDArrayOperatorsMixin

from tsap_agents._learning.collector import Collector
from tsap_agents._learning.rollout import Rollout
from tsap_agents._support.arrays import side_by_side
from tsap_env import encode_observations


class LazyArray(NDArrayOperatorsMixin):
    """An array that is made only if it is read. The trainer itself needs no observation vectors."""

    def __init__(self, make: Callable[[], np.ndarray]) -> None:
        self._make = make

    @cached_property
    def _array(self) -> np.ndarray:
        return self._make()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._array, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        arrays = (one._array if isinstance(one, LazyArray) else one for one in inputs)
        return getattr(ufunc, method)(*arrays, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._array, name)

    def __getitem__(self, index: Any) -> Any:
        return self._array[index]

    def __len__(self) -> int:
        return len(self._array)


class Episodes:
    """Notes each game's return and length, as a `Monitor` does. In self-play no one seat has the episode."""

    def __init__(self, collectors: Sequence[Collector]) -> None:
        lineups = [collector.lineup for collector in collectors]
        self._counted = np.concatenate([np.full(one.size, one.opponents is not None) for one in lineups])
        self._returns, self._lengths = np.zeros(len(self._counted)), np.zeros(len(self._counted), int)
        self._began = time.time()

    def ended(self, rewards: np.ndarray, dones: np.ndarray) -> dict[int, dict[str, Any]]:
        """The infos of the games that a step ended, by row."""
        self._returns += rewards
        self._lengths += 1
        rows, elapsed = np.flatnonzero(dones & self._counted), time.time() - self._began
        ended = zip(rows.tolist(), self._returns[rows].tolist(), self._lengths[rows].tolist(), strict=True)
        self._returns[rows] = self._lengths[rows] = 0
        return {row: {"episode": {"r": earned, "l": length, "t": elapsed}} for row, earned, length in ended}


class StepView:
    """One step of all the games, a row for each. Changes to `rewards` are trained on."""

    def __init__(self, collectors: Sequence[Collector], step: int, episodes: Episodes) -> None:
        self._collectors, self._step = collectors, step
        rollouts = [collector.rollout for collector in collectors]
        self._earned = np.concatenate(
            [_of_movers(one.rewards[step] + one.bonuses[step], one.seats[step]) for one in rollouts]
        )
        self.rewards, self._dones = self._earned.copy(), self._joined("dones")
        self._infos: list[dict[str, Any]] = [{} for _ in range(len(self._dones))]
        for row, info in episodes.ended(self._earned, self._dones).items():
            self._infos[row] = info

    def _joined(self, name: str) -> np.ndarray:
        return np.concatenate([getattr(one.rollout, name)[self._step] for one in self._collectors])

    def locals(self) -> dict[str, Any]:
        collectors, step = self._collectors, self._step
        masks = [collector.rollout.seen["masks"][step] for collector in collectors]
        return {
            "actions": self._joined("actions"),
            "rewards": self.rewards,
            "dones": self._dones,
            "infos": self._infos,
            "values": torch.from_numpy(self._joined("values"))[:, None],
            "log_probs": torch.from_numpy(self._joined("log_probs")),
            "action_masks": LazyArray(lambda: side_by_side(masks)),
            "new_obs": LazyArray(lambda: side_by_side([one.batch.observations for one in collectors])),
            "n_steps": step,
            "n_rollout_steps": len(collectors[0].rollout.seats),
        }

    def ended_infos(self) -> list[dict[str, Any]]:
        return [self._infos[row] for row in np.flatnonzero(self._dones).tolist() if self._infos[row]]

    def write_back(self) -> bool:
        """Say whether anything was changed."""
        if not (changes := self.rewards - self._earned).any():
            return False
        edges = np.cumsum([collector.lineup.size for collector in self._collectors])[:-1]
        for collector, bonuses in zip(self._collectors, np.split(changes, edges), strict=True):
            rollout = collector.rollout
            rollout.bonuses[self._step, np.arange(len(bonuses)), rollout.seats[self._step]] += bonuses
        return True


class RolloutView:
    """The finished rollout under a `RolloutBuffer`'s names, each [n_steps, n_envs].

    In self-play a column passes from seat to seat. Changes to `advantages` and `returns` are trained on.
    """

    def __init__(self, rollouts: Sequence[Rollout]) -> None:
        self._rollouts = rollouts
        self.advantages, self.returns = self._joined("advantages"), self._joined("returns")
        self.buffer_size, self.n_envs = self.advantages.shape

    def _joined(self, name: str) -> np.ndarray:
        return np.concatenate([getattr(rollout, name) for rollout in self._rollouts], axis=1)

    def __getattr__(self, name: str) -> np.ndarray:
        makers = {
            "values": lambda: self._joined("values"),
            "log_probs": lambda: self._joined("log_probs"),
            "actions": lambda: self._joined("actions")[..., None],
            "rewards": lambda: np.hstack([_of_movers(one.rewards, one.seats) for one in self._rollouts]),
            "action_masks": lambda: side_by_side([one.seen["masks"] for one in self._rollouts], 1),
            "observations": lambda: side_by_side([_observations(one) for one in self._rollouts], 1),
        }
        if name not in makers:
            raise AttributeError(
                f"SelfPlayPPO's rollout has no {name}, only advantages, returns, {', '.join(makers)}"
            )
        array = makers[name]()
        array.flags.writeable = False  # A change would have no effect.
        return array

    def write_back(self) -> bool:
        """Say whether anything was changed."""
        edges = np.cumsum([rollout.values.shape[1] for rollout in self._rollouts])[:-1]
        changed = [
            name for name in ("advantages", "returns") if (getattr(self, name) != self._joined(name)).any()
        ]
        for name in changed:
            for rollout, columns in zip(self._rollouts, np.hsplit(getattr(self, name), edges), strict=True):
                getattr(rollout, name)[...] = columns
        return bool(changed)


def _of_movers(by_seat: np.ndarray, seats: np.ndarray) -> np.ndarray:
    return np.take_along_axis(by_seat, seats[..., None], -1)[..., 0]


def _observations(rollout: Rollout) -> np.ndarray:
    return np.stack([encode_observations(knowledge) for knowledge in rollout.seen["knowledge"]])
