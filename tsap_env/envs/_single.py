"""The Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from tsap_env._actions import as_action
from tsap_env._rules import Rules
from tsap_env._show.render import RENDER_FPS, RENDER_MODES
from tsap_env.envs._one_seat import OneSeat


class TsapEnv(gymnasium.Env[np.ndarray, Any]):
    """One seat, against given opponents. The keywords are those of `OneSeat`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(self, rules: Rules | None = None, **options: Any) -> None:
        self._seat = OneSeat(1, rules, **options)
        self.rules = self._seat.rules
        self.observation_space = self._seat.observation_space
        self.action_space = self._seat.action_space
        self.render_mode = self._seat.renderer.mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        self._seat.reset(self._seat.arena.everywhere, [seed])
        super().reset(seed=None if seed is None else int(seed))
        return self._report(illegal=False)

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        arena = self._seat.arena
        rewards, illegal = self._seat.step(arena.everywhere, [as_action(action)])
        observation, info = self._report(bool(illegal[0]))
        return observation, float(rewards[0]), bool(arena.dones[0]), False, info

    def action_masks(self) -> np.ndarray:
        return self._seat.arena.masks[0].copy()

    def render(self) -> Any:
        return self._seat.render(0)

    def _report(self, illegal: bool) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        arena = self._seat.arena
        info = {"action_mask": self.action_masks(), "illegal_action": illegal, "seat": int(arena.heroes[0])}
        return arena.observations[0].copy(), info
