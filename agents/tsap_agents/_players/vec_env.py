"""The native Stable-Baselines3 vector environment."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from tsap_agents._players.loading import load_opponents
from tsap_env import Rules
from tsap_env._rules import RULE_NAMES
from tsap_env._show.render import RENDER_FPS
from tsap_env._support.checks import check_seed
from tsap_env.envs._one_seat import OneSeat


class TsapVecEnv(VecEnv):
    """Behaves as `DummyVecEnv` over monitored Gymnasium environments does."""

    def __init__(self, seat: OneSeat) -> None:
        self._seat = seat
        self.rules = seat.rules
        self.render_mode = seat.renderer.mode
        self._assigned: dict[str, dict[int, Any]] = {}
        super().__init__(len(seat.started), seat.observation_space, seat.action_space)
        self.metadata: dict[str, Any] = self.metadata | {"render_fps": RENDER_FPS}
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        plain = {"action_mask": None, "illegal_action": False, "TimeLimit.truncated": False}
        self._plain_infos = np.array([plain | {"seat": seat} for seat in range(self.rules.players)])
        self._created = time.time()

    def reset(self) -> np.ndarray:
        self._seat.seed(np.arange(self.num_envs), self._seeds)
        self._seat.reset(np.arange(self.num_envs))
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = self._infos(np.zeros(self.num_envs, bool))
        return self._seat.batch.observations.copy()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        batch = self._seat.batch
        rewards, illegal = self._seat.step(batch._everywhere, self._actions)
        self._returns += rewards
        self._lengths += 1
        dones = batch.dones
        rows = np.flatnonzero(dones)
        endings = batch.observations[rows], self._returns[rows].tolist(), self._lengths[rows].tolist()
        self._seat.reset(rows)
        self._returns[rows] = self._lengths[rows] = 0
        infos, elapsed = self._infos(illegal), time.time() - self._created
        for row, observation, earned, length in zip(rows.tolist(), *endings, strict=True):
            infos[row]["terminal_observation"] = observation
            infos[row]["episode"] = {"r": earned, "l": length, "t": elapsed}
        return batch.observations.copy(), rewards.astype(np.float32), dones, infos

    def _infos(self, illegal: np.ndarray) -> list[dict[str, Any]]:
        """Like the observation, the mask and the seat are those of the new game where one has ended."""
        # Copying a ready dict is the quickest way to make one, and there are thousands a step.
        infos = list(map(dict.copy, self._plain_infos[self._seat.batch.players].tolist()))
        for info, mask in zip(infos, self.action_masks(), strict=True):
            info["action_mask"] = mask
        for row in np.flatnonzero(illegal).tolist():
            infos[row]["illegal_action"] = True
        return infos

    def action_masks(self) -> np.ndarray:
        return self._seat.batch.masks.copy()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        assigned, rows = self._assigned.get(attr_name, {}), self._get_indices(indices)
        if attr_name == "action_masks":
            return [lambda row=row: self._seat.batch.masks[row].copy() for row in rows]
        return [assigned[row] if row in assigned else getattr(self, attr_name) for row in rows]

    def has_attr(self, attr_name: str) -> bool:
        return hasattr(self, attr_name) or super().has_attr(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if hasattr(self, attr_name):
            raise AttributeError(f"{attr_name} is fixed for all the games: pass it to make_vec_env")
        self._assigned.setdefault(attr_name, {}).update(dict.fromkeys(self._get_indices(indices), value))

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        if method_name == "render":
            return [self._seat.render(row) for row in self._get_indices(indices)]
        raise AttributeError(f"the games have no method {method_name!r}, only action_masks and render")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        # It reports episodes as a Monitor does, which is what evaluate_policy asks here.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.env_method("render")

    def close(self) -> None:
        """There is nothing to release."""


def make_vec_env(
    num_envs: int = 1024,
    seed: int | None = 0,
    *,
    rules: Rules | None = None,
    opponents: Any = "counter",
    opponent_memory: str = "perfect",
    **options: Any,
) -> TsapVecEnv:
    """A `VecEnv` of one seat in each of many games. Game i has seed `seed + i`.

    It takes the keywords of the Gymnasium environment, and as opponents also what `load` takes.
    """
    rules = Rules.resolve(rules, **{name: options.pop(name) for name in RULE_NAMES if name in options})
    others = load_opponents(opponents, rules, seed or 0, opponent_memory)
    vec_env = TsapVecEnv(
        OneSeat(num_envs, rules, opponents=others, opponent_memory=opponent_memory, **options)
    )
    if seed is not None:
        vec_env.seed(check_seed(seed))
    return vec_env
