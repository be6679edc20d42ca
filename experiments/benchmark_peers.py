"""Other card environments, each as a function that plays one random step and returns the steps it made.

All produce the mover's observation and mask at every step. Each is driven through its usual Python interface.
"""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from timing import Stepper, Stopwatch


def open_spiel(name: str) -> tuple[Stepper, int]:
    import pyspiel

    game = pyspiel.load_game(name)
    state = game.new_initial_state()

    def step(watch: Stopwatch) -> int:
        nonlocal state
        with watch:
            while state.is_terminal() or state.is_chance_node():
                if state.is_terminal():
                    state = game.new_initial_state()
                else:
                    state.apply_action(random.choice(state.legal_actions()))
            state.observation_tensor()
            state.legal_actions_mask()
        action = random.choice(state.legal_actions())
        with watch:
            state.apply_action(action)
        return 1

    return step, game.observation_tensor_size()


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
    "RLCard uno": lambda: rlcard("uno"),
    "PettingZoo texas_holdem": texas_holdem,
    "Pgx leduc_holdem, 1,024 games": lambda: pgx("leduc_holdem"),
    "Pgx sparrow_mahjong, 1,024 games": lambda: pgx("sparrow_mahjong"),
}
