"""The native Stable-Baselines3 vector environment."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import TimeLimit
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from tsap_agents._players.loading import load_opponents
from tsap_env import Game, Rules
from tsap_env._support.checks import check_seed
from tsap_env.envs import TsapEnv, TsapVectorEnv

_KEYS = ("action_mask", "illegal_action", "seat", "history")
_MONITORS_OWN = ("get_episode_rewards", "get_episode_lengths", "get_episode_times", "get_total_steps")


class TsapVecEnv(VecEnv):
    """Behaves as `DummyVecEnv` over monitored Gymnasium environments does."""

    def __init__(self, games: TsapVectorEnv) -> None:
        self._games = games
        self.rules, self.render_mode = games.rules, games.render_mode
        super().__init__(games.num_envs, games.single_observation_space, games.single_action_space)
        self.metadata: dict[str, Any] = dict(TsapEnv.metadata)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._created = time.time()

    def reset(self) -> np.ndarray:
        observations, info = self._games.reset(seed=self._seeds)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = self._split(info, slice(None))
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self._games.step(self._actions)
        dones = terminated | truncated
        self._returns += rewards
        self._lengths += 1
        rows, ended = np.flatnonzero(dones), info.get("final_info", info)
        # A finished game's info is its own. That of the game which follows it goes to `reset_infos`.
        keys = [key for key in _KEYS if key in info]
        self._restarts[rows] = {key: info[key][rows] for key in keys}
        self._restart_rows[rows] = np.arange(len(rows))
        for key in _KEYS[:-1]:
            info[key][rows] = ended[key][rows]
        infos = self._split(info, slice(None), {"TimeLimit.truncated": False})
        for row in np.flatnonzero(truncated & ~terminated).tolist():
            infos[row]["TimeLimit.truncated"] = True
        elapsed = round(time.time() - self._created, 6)
        episodes = self._returns[rows].round(6).tolist(), self._lengths[rows].tolist()
        for row, earned, length in zip(rows.tolist(), *episodes, strict=True):
            infos[row]["terminal_observation"] = info["final_obs"][row]
            infos[row]["episode"] = {"r": earned, "l": length, "t": elapsed}
            if "history" in ended:
                infos[row]["history"] = ended["history"][row]
        self._returns[rows] = self._lengths[rows] = 0
        return observations, rewards.astype(np.float32), dones, infos

    @property
    def reset_infos(self) -> list[dict[str, Any]]:
        """Each game's info at its start. They are made when read: hundreds of games start at every step."""
        for row in np.flatnonzero(self._restarts).tolist():
            self._reset_infos[row] = self._split(self._restarts[row], [self._restart_rows[row]])[0]
        self._restarts[:] = None
        return self._reset_infos

    @reset_infos.setter
    def reset_infos(self, infos: list[dict[str, Any]]) -> None:
        self._reset_infos = infos
        # For each game that has restarted since: the infos of that step's new games, and its row in them.
        self._restarts, self._restart_rows = np.full(len(infos), None, object), np.zeros(len(infos), np.int64)

    def _split(self, info: dict[str, Any], rows: Any, more: dict[str, Any] | None = None) -> list[Any]:
        """Gymnasium's arrays as a dict for each of these games."""
        # Copying a ready dict is the quickest way to make one, and there are thousands a step.
        plain = {"action_mask": None, "illegal_action": False, **(more or {})}
        by_seat = np.array([plain | {"seat": seat} for seat in range(self.rules.players)])
        infos = list(map(dict.copy, by_seat[info["seat"][rows]].tolist()))
        for key in info.keys() & {"action_mask", "history"}:
            for one, value in zip(infos, info[key][rows], strict=True):
                one[key] = value
        for position in np.flatnonzero(info["illegal_action"][rows]).tolist():
            infos[position]["illegal_action"] = True
        return infos

    def action_masks(self) -> np.ndarray:
        return self._games.action_masks()

    def game(self, row: int) -> Game:
        return self._games.game(row)

    @property
    def envs(self) -> Sequence[gymnasium.Env]:
        return self._games.envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        rows = self._get_indices(indices)
        if attr_name == "render_mode":  # Asked for at the start, when it is not worth making `envs`.
            return [self.render_mode for _ in rows]
        if attr_name in _MONITORS_OWN:
            raise AttributeError(
                f'the games keep no {attr_name}: read infos[i]["episode"], or use VecMonitor'
            )
        envs = self.envs
        return [getattr(envs[row], attr_name) for row in rows]

    def has_attr(self, attr_name: str) -> bool:
        return attr_name == "action_masks" or super().has_attr(attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for row in self._get_indices(indices):
            setattr(self.envs[row], attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:  # MaskablePPO's call at every step.
            return list(self.action_masks())
        rows = list(self._get_indices(indices))
        results = [method(*method_args, **method_kwargs) for method in self.get_attr(method_name, rows)]
        for row, result in zip(rows, results, strict=True):
            if method_name == "reset":
                self._returns[row] = self._lengths[row] = 0
            elif method_name == "step":
                self._returns[row] += result[1]
                self._lengths[row] += 1
        return results

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        # It reports episodes as a Monitor does, which is what evaluate_policy asks here.
        wrappers = [Monitor, TimeLimit] if self._games._seat.max_steps else [Monitor]
        return [wrapper_class in wrappers for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        if self.render_mode != "rgb_array":
            warnings.warn(f'images need render_mode="rgb_array", not {self.render_mode!r}', stacklevel=2)
            return [None] * self.num_envs
        return self._games.render()

    def close(self) -> None:
        self._games.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_seat" in state:  # As the first release pickled it.
            self.reset_infos = vars(self).pop("reset_infos")
            self._games = object.__new__(TsapVectorEnv)
            self._games._adopt(vars(self).pop("_seat"), AutoresetMode.SAME_STEP)
            for name, values in vars(self).pop("_assigned").items():
                for row, value in values.items():
                    vars(self.envs[row])[name] = value


def make_vec_env(
    num_envs: int = 1024,
    seed: int | None = 0,
    *,
    rules: Rules | None = None,
    opponents: Any = "counter",
    opponent_memory: str = "perfect",
    **options: Any,
) -> TsapVecEnv:
    """A Stable-Baselines3 `VecEnv` of one seat in each of many games, all stepped in one call.

    It behaves as `DummyVecEnv` over monitored `tsap_env.envs.TsapEnv`s does, and has their spaces, rewards
    and infos. `action_masks()` gives all the masks as one array, and `game(i)` a copy of one game.

    Args:
        num_envs: the number of games.
        seed: game i has `seed + i` at the first reset. None takes a random one.
        rules: those of the games. Their fields may be given as keywords instead: `players=4`.
        opponents: anything that `evaluate` takes as a player, or a list of them clockwise.
        opponent_memory: their memory.
        options: the other keywords of `TsapEnv`: `memory`, `reward`, `seat`, `history`, `illegal`,
            `render_mode` and `render_view`; and `max_episode_steps`, which truncates a game.
    """
    named = {field.name: options.pop(field.name) for field in fields(Rules) if field.name in options}
    rules, seed = Rules.resolve(rules, **named), None if seed is None else check_seed(seed)
    options |= {"opponents": load_opponents(opponents, rules, seed or 0, opponent_memory)}
    games = TsapVectorEnv(
        num_envs,
        rules,
        autoreset_mode=AutoresetMode.SAME_STEP,
        copy=True,
        opponent_memory=opponent_memory,
        **options,
    )
    vec_env = TsapVecEnv(games)
    if seed is not None:
        vec_env.seed(seed)
    return vec_env
