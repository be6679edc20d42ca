"""The wrappers that a Stable-Baselines3 model was trained under. Play repeats them, or refuses the model."""

import math
from collections.abc import Callable
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium.wrappers import DelayObservation, FrameStackObservation
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecCheckNan,
    VecEnvWrapper,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
    VecVideoRecorder,
)

from tsap_agents.networks._states import StatesById
from tsap_env import Rules, decode_observations, encode_observations, observation_space

_LEAVE_OBSERVATIONS_ALONE = VecCheckNan, VecMonitor, VecVideoRecorder
_HOW_TO_PASS_WRAPPERS = (
    "For VecNormalize and VecFrameStack, load the model with them, as in "
    "MaskablePPO.load(path, env=VecNormalize.load(statistics, tsap_agents.make_vec_env(1))). "
    "For any other wrapper, pass a function that applies it, as in lambda observation, mask: "
    "model.predict(wrapper.observation(observation), action_masks=mask, deterministic=True)[0]. "
    "If the wrappers leave observations alone, pass model.policy. "
    "On the command line, name any of these in your own code, as module:name"
)

Transform = Callable[[np.ndarray, np.ndarray | None, np.ndarray | None], np.ndarray]  # Inputs, ids, starts.


class Normalize:
    """`VecNormalize`, with its statistics frozen."""

    def __init__(self, wrapper: VecNormalize) -> None:
        moments: Any = wrapper.obs_rms
        self._mean, self._deviation = moments.mean.copy(), np.sqrt(moments.var + wrapper.epsilon)
        self._limit = wrapper.clip_obs

    def __call__(self, inputs: np.ndarray, ids: np.ndarray | None, starts: np.ndarray | None) -> np.ndarray:
        return np.clip((inputs - self._mean) / self._deviation, -self._limit, self._limit).astype(np.float32)


class StackFrames:
    """`VecFrameStack`: a seat's last inputs, oldest first, with zeros before its first."""

    def __init__(self, wrapper: VecFrameStack) -> None:
        self._stacks = StatesById(np.zeros(wrapper.observation_space.shape or (), np.float32))

    def __call__(self, inputs: np.ndarray, ids: np.ndarray | None, starts: np.ndarray | None) -> np.ndarray:
        rows = self._stacks.rows(len(inputs), ids, starts)
        stacked = np.concatenate([self._stacks.values[rows, inputs.shape[1] :], inputs], axis=1)
        self._stacks.values[rows] = stacked
        return stacked


def transforms_of(model: Any, rules: Rules, name: str) -> list[Transform]:
    """The model's wrappers, innermost first. One that cannot be repeated is refused."""
    transforms: list[Transform] = []
    env = getattr(model, "env", None)
    shape = model.observation_space.shape
    while isinstance(env, VecEnvWrapper):
        if isinstance(env, VecNormalize):
            transforms = [Normalize(env), *transforms] if env.norm_obs else transforms
        elif isinstance(env, VecFrameStack):
            transforms, shape = [StackFrames(env), *transforms], env.venv.observation_space.shape
        elif not isinstance(env, _LEAVE_OBSERVATIONS_ALONE):
            _refuse(name, f"under the wrapper {type(env).__name__}")
        env = env.venv
    _check_shape(shape, rules, name)
    _check_gymnasium_wrappers(env, name)
    if not transforms:
        _check_last_inputs(model, rules, name)
    return transforms


def value_scale(model: Any) -> float:
    """What `VecNormalize` divided the rewards by."""
    wrapper = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    return math.sqrt(wrapper.ret_rms.var + wrapper.epsilon) if wrapper and wrapper.norm_reward else 1.0


def _refuse(name: str, how: str) -> NoReturn:
    raise ValueError(
        f"{name} was trained {how}, so it may play wrongly on the game's own observations. "
        + _HOW_TO_PASS_WRAPPERS
    )


def _check_shape(shape: Any, rules: Rules, name: str) -> None:
    expected: Any = observation_space(rules).shape
    if shape == expected:
        return
    frames, rest = divmod(math.prod(shape or ()), expected[0])
    if frames > 1 and not rest:
        _refuse(name, f"on what looks like a stack of {frames} frames")
    raise ValueError(
        f"{name} takes observations of shape {shape}, but {rules.players} players have {expected}"
    )


def _check_gymnasium_wrappers(env: Any, name: str) -> None:
    if isinstance(env, DummyVecEnv) or (isinstance(env, SubprocVecEnv) and not env.closed):
        for kind in gymnasium.ObservationWrapper, FrameStackObservation, DelayObservation:
            if any(env.env_is_wrapped(kind)):
                _refuse(name, f"under a Gymnasium {kind.__name__}")


def _check_last_inputs(model: Any, rules: Rules, name: str) -> None:
    """A saved model has no wrappers, but it keeps its last observations, in private attributes."""
    last = getattr(model, "_last_obs", None)
    if last is not None and not _could_be_the_games(last, rules):
        _refuse(name, "on changed observations")
    had_vec_normalize = getattr(model, "_last_original_obs", None) is not None
    on_policy = isinstance(model, OnPolicyAlgorithm)  # The others keep that with or without it.
    if last is None and had_vec_normalize and on_policy and model.get_vec_normalize_env() is None:
        _refuse(name, "under VecNormalize")


def _could_be_the_games(observations: np.ndarray, rules: Rules) -> bool:
    """The game's own observations survive decoding and encoding, and have the parts that are never blank."""
    knowledge = decode_observations(observations, rules)
    never_blank = np.stack([knowledge[name] for name in ("player", "first_player")])
    counts_fit = knowledge["unaccounted"].sum(axis=-1) >= knowledge["deck_size"]
    survive = np.allclose(encode_observations(knowledge), observations, rtol=0, atol=1e-6)
    return bool(survive and (never_blank >= 0).all() and counts_fit.all())
