"""What Stable-Baselines3's callbacks expect to find, made from our own rollouts."""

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
        arrays = (given._array if isinstance(given, LazyArray) else given for given in inputs)
        return getattr(ufunc, method)(*arrays, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._array, name)

    def __getitem__(self, index: Any) -> Any:
        return self._array[index]

    def __len__(self) -> int:
        return len(self._array)


def episodes_in(rollouts: Sequence[Rollout], most: int | None, seconds: float) -> list[dict[str, Any]]:
    """The last games that ended against opponents, as a `Monitor` reports them."""
    returns, lengths = (_joined(rollouts, name) for name in ("episode_returns", "episode_lengths"))
    ended = np.flatnonzero(lengths)[-(most or 0) :]
    return [_episode(returns.flat[place], lengths.flat[place], seconds) for place in ended]


def _episode(earned: float, length: int, seconds: float) -> dict[str, Any]:
    return {"r": float(earned), "l": int(length), "t": seconds}


def _joined(rollouts: Sequence[Rollout], name: str) -> np.ndarray:
    return np.concatenate([getattr(rollout, name) for rollout in rollouts], axis=1)


class StepView:
    """One step of all the games, a row for each. Changes to `rewards` are trained on."""

    def __init__(self, collectors: Sequence[Collector], step: int, seconds: float) -> None:
        self._collectors, self._step = collectors, step
        rollouts = [collector.rollout for collector in collectors]
        self._earned = np.concatenate(
            [
                _of_movers(rollout.rewards[step] + rollout.bonuses[step], rollout.seats[step])
                for rollout in rollouts
            ]
        )
        self.rewards, self._dones = self._earned.copy(), self._joined("dones")
        self._infos: list[dict[str, Any]] = [{} for _ in range(len(self._dones))]
        returns, lengths = self._joined("episode_returns"), self._joined("episode_lengths")
        ended = np.flatnonzero(lengths)
        self.episodes = [_episode(returns[row], lengths[row], seconds) for row in ended]
        for row, episode in zip(ended, self.episodes, strict=True):
            self._infos[row]["episode"] = episode

    def _joined(self, name: str) -> np.ndarray:
        return np.concatenate(
            [getattr(collector.rollout, name)[self._step] for collector in self._collectors]
        )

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
            "new_obs": LazyArray(
                lambda: side_by_side([collector.batch.observations for collector in collectors])
            ),
            "n_steps": step,
            "n_rollout_steps": len(collectors[0].rollout.seats),
        }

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
        self.buffer_size = len(rollouts[0].values)
        self.n_envs = sum(rollout.values.shape[1] for rollout in rollouts)

    @cached_property
    def advantages(self) -> np.ndarray:
        return self._joined("advantages")

    @cached_property
    def returns(self) -> np.ndarray:
        return self._joined("returns")

    def _joined(self, name: str) -> np.ndarray:
        return _joined(self._rollouts, name)

    def __getattr__(self, name: str) -> np.ndarray:
        makers = {
            "values": lambda: self._joined("values"),
            "log_probs": lambda: self._joined("log_probs"),
            "actions": lambda: self._joined("actions")[..., None],
            "rewards": lambda: np.hstack(
                [_of_movers(rollout.rewards, rollout.seats) for rollout in self._rollouts]
            ),
            "action_masks": lambda: side_by_side([rollout.seen["masks"] for rollout in self._rollouts], 1),
            "observations": lambda: side_by_side([_observations(rollout) for rollout in self._rollouts], 1),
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
