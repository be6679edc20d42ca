"""Other card environments, each as a function that plays one random step and returns the steps it made.

All produce the mover's observation and legal actions at every step.
Each is driven by its fastest documented path.
"""

import random
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from timing import Stepper, Stopwatch


def open_spiel(name: str) -> tuple[Stepper, int]:
    """The observation goes into a buffer that is made once. `observation_tensor()` would build a list."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game = pyspiel.load_game(name)
    state, observation = game.new_initial_state(), make_observation(game)

    def step(watch: Stopwatch) -> int:
        nonlocal state
        with watch:
            player = state.current_player()
            while player < 0:  # The game is over, or chance is to move.
                if player == terminal:
                    state = game.new_initial_state()
                else:
                    state.apply_action(random.choice(state.legal_actions()))
                player = state.current_player()
            observation.set_from(state, player)
            legal = state.legal_actions()
        action = random.choice(legal)
        with watch:
            state.apply_action(action)
        return 1

    terminal = int(pyspiel.PlayerId.TERMINAL)
    return step, observation.tensor.size


def gymnasium_single(name: str) -> tuple[Stepper, int]:
    """Also drives our own Gymnasium environment. Both are as `gymnasium.make` wraps them."""
    env = gymnasium.make(name)
    observation, info = env.reset(seed=0)

    def step(watch: Stopwatch) -> int:
        nonlocal info
        legal = np.flatnonzero(info["action_mask"]).tolist() if "action_mask" in info else (0, 1)
        action = random.choice(legal)
        with watch:
            _, _, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                _, info = env.reset()
        return 1

    return step, observation.size


def rlcard(name: str) -> tuple[Stepper, int]:
    import rlcard

    env = rlcard.make(name, {"seed": 0})
    state, _ = env.reset()

    def step(watch: Stopwatch) -> int:
        nonlocal state
        action = random.choice(list(state["legal_actions"]))
        with watch:
            state, _ = env.step(action)
            if env.is_over():
                state, _ = env.reset()
        return 1

    return step, state["obs"].size


def aec(env: Any) -> tuple[Stepper, int]:
    """Also drives our own AEC environment. A finished agent's `step(None)` is timed, and not counted."""
    env.reset(seed=0)

    def step(watch: Stopwatch) -> int:
        with watch:
            if not env.agents:
                env.reset()
            observation, _, terminated, truncated, _ = env.last()
        action = (
            None
            if terminated or truncated
            else int(random.choice(np.flatnonzero(observation["action_mask"])))
        )
        with watch:
            env.step(action)
        return action is not None

    return step, env.last()[0]["observation"].size


def texas_holdem() -> tuple[Stepper, int]:
    from pettingzoo.classic.rlcard_envs import texas_holdem

    return aec(texas_holdem.env())


def pgx(name: str, size: int = 1024) -> tuple[Stepper, int]:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env, generator = pgx.make(name), np.random.default_rng(0)
    advance = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    key = jax.random.PRNGKey(0)
    state = jax.jit(jax.vmap(env.init))(jax.random.split(key, size))

    def step(watch: Stopwatch) -> int:
        nonlocal state, key
        key, subkey = jax.random.split(key)
        masks = np.asarray(state.legal_action_mask)
        actions = jax.numpy.asarray((generator.random(masks.shape) * masks).argmax(axis=1))
        actions, keys = jax.block_until_ready((actions, jax.random.split(subkey, size)))
        with watch:
            state = jax.block_until_ready(advance(state, actions, keys))
        return size

    return step, state.observation[0].size


PEERS: dict[str, Callable[[], tuple[Stepper, int]]] = {
    "OpenSpiel crazy_eights": lambda: open_spiel("crazy_eights"),
    "OpenSpiel gin_rummy": lambda: open_spiel("gin_rummy"),
    "Gymnasium CartPole-v1": lambda: gymnasium_single("CartPole-v1"),
    "RLCard uno": lambda: rlcard("uno"),
    "PettingZoo texas_holdem": texas_holdem,
    "Pgx leduc_holdem, 1,024 games": lambda: pgx("leduc_holdem"),
    "Pgx sparrow_mahjong, 1,024 games": lambda: pgx("sparrow_mahjong"),
}
