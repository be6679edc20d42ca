"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from tsap_env._actions import as_actions
from tsap_env._games.game import Game
from tsap_env._migrations.pickles import upgrade_vector_env
from tsap_env._rules import Rules
from tsap_env._support.checks import check_seed, one_of, whole_number
from tsap_env.envs._member import Member
from tsap_env.envs._one_seat import OneSeat
from tsap_env.envs._single import TsapEnv


class _Generators(tuple[np.random.Generator, ...]):
    """A generator for each game, as `SyncVectorEnv` has. It also serves as the one that `VectorEnv` has."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self[0], name)


class TsapVectorEnv(VectorEnv):
    """Many games stepped at once: `gymnasium.make_vec("TsapTsarapych-v0", num_envs, ...)`.

    It behaves as `SyncVectorEnv` over `TsapEnv` does, and has that class's spaces, rewards, infos and
    keywords. With `history=True`, histories are padded to the longest.

    Args:
        num_envs: the number of games.
        rules: as for `TsapEnv`.
        autoreset_mode: an `AutoresetMode` or its value: "NextStep", "SameStep" or "Disabled".
        copy: False returns one array of observations, which each step overwrites.
        max_episode_steps: truncate a game after so many of the learner's steps, as `TimeLimit` does. None
            or -1 sets no limit.
        observation_mode: as for `SyncVectorEnv`. All the games have the same space.
        disable_env_checker: as for `gymnasium.make`. No checker is wrapped round these games in any case.
        options: the other keywords of `TsapEnv`.

    Attributes:
        rules: the rules.
    """

    metadata = TsapEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    copy = True
    observation_mode: str | tuple[Space, Space] = "same"

    # Made only on demand: thousands of members, with a generator each, would slow every seeded reset.
    _members: list[Member] | None = None
    _seeds: dict[int, int]

    def __init__(
        self,
        num_envs: int = 1,
        rules: Rules | None = None,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        max_episode_steps: int | None = None,
        observation_mode: str | tuple[Space, Space] = "same",
        disable_env_checker: bool | None = None,
        **options: Any,
    ) -> None:
        try:
            autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            modes = [mode.value for mode in AutoresetMode]
            raise ValueError(f"autoreset_mode must be one of {modes}, not {autoreset_mode!r}") from None
        self._adopt(OneSeat(num_envs, rules, **options), autoreset_mode)
        self.copy, self.observation_mode = copy, observation_mode
        if max_episode_steps not in (None, -1):
            self._seat.limit_steps(whole_number("max_episode_steps", max_episode_steps, 1, 2**62))
        if isinstance(observation_mode, tuple):
            self.observation_space, self.single_observation_space = observation_mode
        else:
            one_of("observation_mode", observation_mode, ("same", "different"))

    def _adopt(self, seat: OneSeat, autoreset_mode: AutoresetMode) -> None:
        self._seat, self._seeds = seat, {}
        self.autoreset_mode = autoreset_mode
        self.metadata = self.metadata | {"autoreset_mode": autoreset_mode}
        self.rules, self.num_envs, self.render_mode = seat.rules, seat.batch.size, seat.renderer.mode
        self.single_observation_space, self.single_action_space = seat.observation_space, seat.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Deal new games, and return their observations and infos.

        Args:
            seed: game i gets `seed + i`. Or a list, with a seed or None for each game.
            options: "reset_mask", a bool array, restarts only the games that it marks.
        """
        seeds: Any = [None] * self.num_envs if seed is None else seed
        if np.ndim(seeds) == 0:
            seeds = range(check_seed(seeds), int(seeds) + self.num_envs)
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
        if not (self._seat.started | chosen).all():
            raise RuntimeError('reset all the games once before you use options["reset_mask"]')
        self._seeds |= self._seat.seed(np.flatnonzero(chosen), seeds)
        self._seat.reset(np.flatnonzero(chosen))
        return self._observations(), self._info(chosen, np.zeros(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play an action in each game. Return the observations, rewards, terminated, truncated and infos."""
        seat, batch = self._seat, self._seat.batch
        if not seat.started.all():
            raise RuntimeError("call reset() before step()")
        actions = as_actions(actions, self.num_envs)
        restarting = batch.dones | seat.truncated
        if self.autoreset_mode != AutoresetMode.NEXT_STEP:
            if (restarting & ~batch.dones).any():
                raise RuntimeError("the game was truncated: call reset() before the next step()")
            restarting[:] = False
        rewards, illegal = seat.step(np.flatnonzero(~restarting), actions[~restarting])
        terminated, truncated = batch.dones & ~restarting, seat.truncated & ~restarting
        final = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and (restarting := terminated | truncated).any():
            final_obs = np.full(self.num_envs, None, object)
            final_obs[restarting] = np.fromiter(batch.observations[restarting], object)
            final = _with_presence(
                {"final_obs": final_obs, "final_info": self._info(restarting, illegal)}, restarting
            )
        seat.reset(np.flatnonzero(restarting))
        info = self._info(np.ones(self.num_envs, bool), illegal & ~restarting) | final
        return self._observations(), rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        """The learners' legal actions, as a fresh bool array of [num_envs, actions]."""
        return self._seat.batch._masks.copy()

    def game(self, row: int) -> Game:
        """A copy of one game. It has a history and a record if the environment was made with `history`."""
        return self._seat.game(whole_number("the game's row", row, 0, self.num_envs - 1))

    def render(self) -> tuple[Any, ...]:
        """Each game's table as text or a picture, by `render_mode`."""
        return tuple(self._seat.render(row) for row in range(self.num_envs))

    @property
    def envs(self) -> list[Member]:
        """For each game, an environment like `TsapEnv` that reads and steps that game alone."""
        if self._members is None:
            self._members = [Member(self._seat, row) for row in range(self.num_envs)]
        while self._seeds:
            row, seed = self._seeds.popitem()
            self._members[row].note_seed(seed)
        return self._members

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call a method of each of `envs`, or read an attribute."""
        found = (getattr(member, name) for member in self.envs)
        return tuple(one(*args, **kwargs) if callable(one) else one for one in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Read an attribute of each of `envs`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each of `envs`, to one value or from a list. The games' settings are fixed."""
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"a list needs a value for each of the {self.num_envs} games, not {len(values)}")
        for member, value in zip(self.envs, values, strict=True):
            setattr(member, name, value)

    @property
    def np_random(self) -> Any:
        """Each game's NumPy generator, for wrappers. The cards do not come from these."""
        return _Generators(self.call("np_random"))

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.set_attr("np_random", generator)

    @property
    def np_random_seed(self) -> Any:
        """The seed of each of those generators."""
        return self.call("np_random_seed")

    def _observations(self) -> np.ndarray:
        if self.render_mode == "human":
            self.render()
        observations = self._seat.batch.observations
        return observations.copy() if self.copy else observations

    def _info(self, present: np.ndarray, illegal: np.ndarray) -> dict[str, Any]:
        batch = self._seat.batch
        info = {
            "action_mask": batch._masks & present[:, None],
            "illegal_action": illegal & present,
            "seat": batch.players * present,
        }
        if self._seat.shows_history:
            info["history"] = batch.histories * present[:, None, None]
        return _with_presence(info, present)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_vector_env(state))


def _with_presence(info: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    """Gymnasium pairs each key with "_key", which says for which games it holds."""
    return info | {f"_{key}": present.copy() for key in info}
