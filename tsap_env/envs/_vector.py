"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from tsap_env._actions import as_actions
from tsap_env._rules import Rules
from tsap_env._support.checks import check_seed
from tsap_env.envs._one_seat import OneSeat
from tsap_env.envs._single import TsapEnv


class TsapVectorEnv(VectorEnv):
    """Behaves as `SyncVectorEnv` over `TsapEnv` does: under `reset(seed=s)`, game i has seed s + i."""

    metadata = TsapEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = [mode.value for mode in AutoresetMode]
            raise ValueError(f"autoreset_mode must be one of {modes}, not {autoreset_mode!r}") from None
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._seat = OneSeat(num_envs, rules, **options)
        self.rules = self._seat.rules
        self.num_envs = num_envs
        self.single_observation_space = self._seat.observation_space
        self.single_action_space = self._seat.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.render_mode = self._seat.renderer.mode

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if seed is None or isinstance(seed, Sequence):
            seeds = [None] * self.num_envs if seed is None else seed
        else:
            seeds = range(check_seed(seed), int(seed) + self.num_envs)
        if len(seeds) != self.num_envs:
            raise ValueError(
                f"a list of seeds needs one for each of the {self.num_envs} games, not {len(seeds)}"
            )
        chosen = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        if not isinstance(chosen, np.ndarray) or chosen.dtype != bool:
            raise TypeError(f'options["reset_mask"] must be a NumPy array of bool, not {chosen!r}')
        if chosen.shape != (self.num_envs,) or not chosen.any():
            raise ValueError(
                f'options["reset_mask"] must have shape ({self.num_envs},) and at least one True'
            )
        self._seat.seed(np.flatnonzero(chosen), seeds)
        self._seat.reset(np.flatnonzero(chosen))
        if seeds[0] is not None:
            super().reset(seed=int(seeds[0]))
        return self._observations(), self._info(chosen, np.zeros(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        seat, batch = self._seat, self._seat.batch
        actions = as_actions(actions, self.num_envs)
        restarting = batch.dones & (self.autoreset_mode == AutoresetMode.NEXT_STEP)
        rewards, illegal = seat.step(np.flatnonzero(~restarting), actions[~restarting])
        terminated = batch.dones & ~restarting
        final = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and terminated.any():
            restarting = terminated
            final_obs = np.full(self.num_envs, None, object)
            for row in np.flatnonzero(terminated).tolist():
                final_obs[row] = batch.observations[row].copy()
            final = _with_presence(
                {"final_obs": final_obs, "final_info": self._info(terminated, illegal)}, terminated
            )
        seat.reset(np.flatnonzero(restarting))
        info = self._info(np.ones(self.num_envs, bool), illegal & ~restarting) | final
        return self._observations(), rewards, terminated, np.zeros(self.num_envs, bool), info

    def action_masks(self) -> np.ndarray:
        return self._seat.batch.masks.copy()

    def render(self) -> tuple[Any, ...]:
        return tuple(self._seat.render(row) for row in range(self.num_envs))

    def _observations(self) -> np.ndarray:
        if self.render_mode == "human":
            self.render()
        return self._seat.batch.observations.copy()

    def _info(self, present: np.ndarray, illegal: np.ndarray) -> dict[str, Any]:
        batch = self._seat.batch
        info = {
            "action_mask": batch.masks & present[:, None],
            "illegal_action": illegal & present,
            "seat": batch.players * present,
        }
        return _with_presence(info, present)


def _with_presence(info: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    """Gymnasium pairs each key with "_key", which says for which games it holds."""
    return info | {f"_{key}": present.copy() for key in info}
