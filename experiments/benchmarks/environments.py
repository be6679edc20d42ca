"""The speed of our environments: beside other card environments, on threads, and by size."""

import timeit
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np

import tsap_agents
import tsap_env
from peers import PEERS, aec, gymnasium_single
from timing import Stepper, Stopwatch, cores, steps_per_second


def batch(players: int = 2, size: int = 1024, threads: int = 1) -> tuple[Stepper, int]:
    games = tsap_env.Batch(tsap_env.Rules(players=players), size, threads=threads)
    player = tsap_agents.load("random", games.rules)

    def step(watch: Stopwatch) -> int:
        actions = player.act(games.observations, games.masks)
        with watch:
            games.step(actions)
            _ = games.observations, games.masks
        return size

    return step, games.observations.shape[1]


def gymnasium_vector(size: int = 1024) -> tuple[Stepper, int]:
    """The step that only restarts a finished game is timed, and not counted."""
    envs, player = gymnasium.make_vec("TsapTsarapych-v0", size), tsap_agents.load("random")
    observations, info = envs.reset(seed=0)

    def step(watch: Stopwatch) -> int:
        nonlocal observations, info
        live = info["action_mask"].any(axis=1)
        actions = np.zeros(size, np.int64)
        actions[live] = player.act(observations[live], info["action_mask"][live])
        with watch:
            observations, _, _, _, info = envs.step(actions)
        return int(live.sum())

    return step, observations.shape[1]


def sb3_vector(size: int = 1024, stacked: bool = False) -> tuple[Stepper, int]:
    """`stacked` gathers the masks as MaskablePPO does, game by game, and not as one array."""
    from sb3_contrib.common.maskable.utils import get_action_masks

    envs, player = tsap_agents.make_vec_env(size), tsap_agents.load("random")
    observations = np.asarray(envs.reset())

    def step(watch: Stopwatch) -> int:
        nonlocal observations
        with watch:
            masks = get_action_masks(envs) if stacked else envs.action_masks()
        actions = player.act(observations, masks)
        with watch:
            observations = np.asarray(envs.step(actions)[0])
        return size

    return step, observations.shape[1]


def environments() -> None:
    makers: dict[str, Callable[[], tuple[Stepper, int]]] = {
        "Batch, 2 players, 1,024 games": batch,
        "Batch, 4 players, 1,024 games": lambda: batch(4),
        "Gymnasium vector, 1,024 games against counter": gymnasium_vector,
        "SB3 VecEnv, 1,024 games against counter": sb3_vector,
        "SB3 VecEnv, masks through get_action_masks": lambda: sb3_vector(stacked=True),
        "Gymnasium environment against counter": lambda: gymnasium_single("TsapTsarapych-v0"),
        "AEC environment": lambda: aec(tsap_env.env()),
    }
    made = {}
    with cores(1):
        for name, make in (makers | PEERS).items():
            try:
                made[name] = make()
            except ImportError as error:
                print(f'{name} is left out ({error}): pip install ".[bench]"')
        for name, rate in steps_per_second({name: step for name, (step, _) in made.items()}).items():
            print(f"{name:<48}{rate:>12,.0f} steps/s {made[name][1]:>6} floats")


def separate_batches(size: int) -> Stepper:
    """A control: two threads that never wait for each other show how much the second core can give at all."""
    steppers, pool = [batch(2, size // 2)[0] for _ in range(2)], ThreadPoolExecutor(2)

    def rate(step: Stepper) -> float:
        watch = Stopwatch()
        return sum(step(watch) for _ in range(20)) / watch.seconds

    def step(watch: Stopwatch) -> int:
        watch.seconds += 1
        return round(sum(pool.map(rate, steppers)))

    return step


def threads() -> None:
    with cores(2):
        for size in 1_024, 4_096, 16_384:
            steppers = {
                "one": batch(2, size)[0],
                "two": batch(2, size, 2)[0],
                "control": separate_batches(size),
            }
            one, two, control = steps_per_second(steppers).values()
            print(
                f"Batch of {size:,}: {one:,.0f} steps/s on one thread, {two / one:.2f}x on two, "
                f"{control / one:.2f}x as two separate halves"
            )


def scaling() -> None:
    with cores(1):
        sizes = 100, 1_000, 10_000, 100_000
        for size, rate in zip(
            sizes, steps_per_second({str(size): batch(2, size)[0] for size in sizes}).values(), strict=True
        ):
            print(f"Batch of {size:>7,}: {1e3 * size / rate:8.3f} ms a step")
        tsap_agents.evaluate("counter", "threshold", games=2)
        for games in 10_000, 100_000, 1_000_000:
            tracemalloc.start()
            with (watch := Stopwatch()):
                tsap_agents.evaluate("counter", "threshold", games=games)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"Evaluation of {games:>9,} games: {watch.seconds:6.2f} s, {peak / 2**20:.0f} MiB at the peak"
            )


def view() -> None:
    game = tsap_env.Game(tsap_env.Rules(players=4))
    seconds = min(timeit.repeat(lambda: game.view(1), number=100, repeat=20)) / 100
    print(f"Game.view, 4 players: {1e6 * seconds:.0f} microseconds")
