"""One game of a vector environment, standing in for a sub-environment of `SyncVectorEnv`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import seeding

from tsap_env._actions import as_action
from tsap_env._games.game import Game
from tsap_env.envs._one_seat import OneSeat
from tsap_env.envs._single import TsapEnv

_FIXED = ("rules", "observation_space", "action_space", "render_mode", "metadata", "action_masks", "game")
_KEYWORDS = ("memory", "reward", "opponents", "opponent_memory", "seat", "history", "illegal", "render_view")


class Member(gymnasium.Env[np.ndarray, Any]):
    """It has the attributes and methods of a `TsapEnv`, and takes any others that a user sets."""

    metadata = TsapEnv.metadata

    def __init__(self, seat: OneSeat, row: int) -> None:
        spaces = {"observation_space": seat.observation_space, "action_space": seat.action_space}
        vars(self).update(spaces, _seat=seat, _row=row, rules=seat.rules, render_mode=seat.renderer.mode)
        self._seat: OneSeat
        self._row: int

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED + _KEYWORDS:
            raise AttributeError(f"{name} is fixed for all the games: pass it when the environment is made")
        super().__setattr__(name, value)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        rows = np.array([self._row])
        self._seat.seed(rows, [seed] * self._seat.batch.size)
        self._seat.reset(rows)
        self.note_seed(seed)
        return self._report(illegal=False)

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        rewards, illegal = self._seat.step(np.array([self._row]), [as_action(action)])
        observation, info = self._report(bool(illegal[self._row]))
        terminated, truncated = self._seat.batch.dones[self._row], self._seat.truncated[self._row]
        return observation, float(rewards[self._row]), bool(terminated), bool(truncated), info

    def note_seed(self, seed: int | None) -> None:
        if seed is not None:
            self._np_random, self._np_random_seed = seeding.np_random(int(seed))

    def action_masks(self) -> np.ndarray:
        return self._seat.batch.masks[self._row].copy()

    def render(self) -> Any:
        return self._seat.render(self._row)

    @property
    def game(self) -> Game:
        return self._seat.game(self._row)

    def _report(self, illegal: bool) -> tuple[np.ndarray, dict[str, Any]]:
        batch, row = self._seat.batch, self._row
        info = {
            "action_mask": self.action_masks(),
            "illegal_action": illegal,
            "seat": int(batch.players[row]),
        }
        if self._seat.shows_history:
            info["history"] = batch.histories[row]
        return batch.observations[row].copy(), info
