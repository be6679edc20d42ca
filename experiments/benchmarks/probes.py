"""One measurement in a process of its own. It uses only names that the released commit has too."""

import csv
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import tsap_agents
import tsap_env
from timing import Stepper, Stopwatch, cores, steps_per_second

Result = dict[str, Any]
SEED = 2026  # Of the deals that strength is measured on.


def decisions(seconds: float) -> Result:
    """Decisions a second, on positions from the champion's own games."""
    import torch

    torch.set_num_threads(1)
    batch, champion = tsap_env.Batch(size=1_024), tsap_agents.load("champion")
    for _ in range(40):  # The games drift apart, to every stage of a round.
        batch.step(batch.ask(champion))

    def at_a_time(rows: int) -> Stepper:
        parts = [
            (batch.observations[at : at + rows], batch.masks[at : at + rows])
            for at in range(0, batch.size, rows)
        ]

        def step(watch: Stopwatch) -> int:
            with watch:
                for observations, masks in parts[:256]:
                    champion.act(observations, masks)
            return rows * len(parts[:256])

        return step

    return steps_per_second({"one": at_a_time(1), "many": at_a_time(batch.size)}, seconds)


def _timed(learn: Callable[[int], Any], steps: int, warm_up: int) -> tuple[Any, Result]:
    learn(warm_up)  # It loads and compiles.
    began = time.perf_counter()
    outcome = learn(steps)
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return outcome, {"seconds": seconds, "peak_mib": peak / 2 ** (20 if sys.platform == "darwin" else 10)}


def training(steps: int, games: int = 0, **settings: Any) -> Result:
    """A whole run, as its steps get cheaper while the policy grows surer. Starting its processes counts."""

    def learn(count: int) -> Any:
        return tsap_agents.SelfPlayPPO(tsap_agents.TrainConfig(steps=count, **settings)).learn(count)

    model, result = _timed(learn, steps, warm_up=2_000)
    result["rate"] = model.num_timesteps / result["seconds"]
    if games:
        strength = tsap_agents.evaluate(model, "champion-v1", games=games, seed=SEED, correct_luck=True)
        result["strength"] = f"{strength.win_share:.2%} ({strength.ci_low:.2%} to {strength.ci_high:.2%})"
    return result


def steady_training(steps: int, processes: int = 1) -> Result:
    """Steps a second after the first update, which leaves out starting the processes."""
    model = tsap_agents.SelfPlayPPO(tsap_agents.TrainConfig(steps=steps, processes=processes))
    marks: list[tuple[float, int]] = []
    model.policy.optimizer.register_step_post_hook(
        lambda *_: marks.append((time.perf_counter(), model.num_timesteps))
    )
    model.learn(steps)
    last_of_first_update = max(mark for mark in marks if mark[1] == marks[0][1])
    seconds, steps_taken = (end - start for start, end in zip(last_of_first_update, marks[-1], strict=True))
    return {"rate": steps_taken / seconds}


def auto_precision() -> Result:
    """What "auto" chooses on this machine, as a run records it."""
    config = tsap_agents.TrainConfig(steps=64, num_envs=8, n_steps=8, batch_size=32)
    with tempfile.TemporaryDirectory() as folder:
        return {"precision": tsap_agents.train(config, folder, progress=False).config.precision}


def shares(steps: int, updates: int) -> Result:
    """What one of several processes computes in an update: its share of the games and of each minibatch."""
    config, steps_taken = tsap_agents.TrainConfig(steps=steps), []
    model = tsap_agents.SelfPlayPPO(config).learn(steps)  # A sure policy costs less than a new one.
    model.policy.optimizer.register_step_post_hook(lambda *_: steps_taken.append(1))
    result: Result = {"weights": sum(weight.numel() for weight in model.policy.network.parameters())}
    for processes in 1, 2, 4, 8, 16:
        games, rows = config.num_envs // processes, config.batch_size // processes
        model.config = replace(model.config, num_envs=games, batch_size=rows, learning_rate=0.0, steps=10**9)
        model.learn(2 * games * config.n_steps, reset_num_timesteps=False)
        steps_taken.clear()
        began = time.perf_counter()
        model.learn(updates * games * config.n_steps, reset_num_timesteps=False)
        result[f"{processes}"] = (time.perf_counter() - began) / updates, len(steps_taken) / updates
    return result


def stock_training(steps: int) -> Result:
    import torch

    from stock_ppo import tuned_stock_ppo

    torch.set_num_threads(1)
    model, result = _timed(lambda count: tuned_stock_ppo(count).learn(count), steps, warm_up=1_024)
    return {"rate": model.num_timesteps / result["seconds"]}


def stock_gru(steps: int, settings: dict[str, Any]) -> Result:
    """Steps in a CPU second of a run's learning, which leaves out its curve and its checkpoints."""
    with tempfile.TemporaryDirectory() as folder:
        for count in 2_000, steps:  # The first run compiles.
            run = Path(folder, str(count))
            tsap_agents.train(tsap_agents.TrainConfig(**settings, steps=count), run, progress=False)
        last = list(csv.DictReader((run / "metrics.csv").read_text("utf-8").splitlines()))[-1]
    return {"rate": int(last["steps"]) / float(last["cpu_seconds"])}


def recurrent_ppo(seconds: float) -> Result:
    import torch

    from memory_recurrent_ppo import trained

    torch.set_num_threads(1)
    trained(tsap_env.TASKS["medium"], 0, seed=0)  # It loads and compiles.
    return {"rate": trained(tsap_env.TASKS["medium"], seconds, seed=0).num_timesteps / seconds}


def exploit(steps: int, games: int) -> Result:
    """What `tsap exploit champion --players 4` does, with its run folder and its last measurement.

    The search is left out.
    """

    def learn(count: int) -> Any:
        config = tsap_agents.TrainConfig.for_response(players=4, steps=count)
        with tempfile.TemporaryDirectory() as folder:
            return tsap_agents.exploit(
                "champion",
                config,
                folder,
                games=max(games * count // steps, 4),
                search_games=0,
                progress=False,
            )

    return _timed(learn, steps, warm_up=2_000)[1]


def review(player: str, rounds: int) -> Result:
    """CPU seconds for one seat of a six-player round. One more comes first, to compile and set up."""
    agent, seconds = tsap_agents.load(player, players=6), []
    for number in range(1 + rounds):
        game = tsap_env.Game(players=6, seed=SEED + number)
        while not game.done:
            game.step(game.ask(agent))
        began = time.process_time()
        tsap_agents.review(game, number % 6)
        seconds.append(time.process_time() - began)
    return {"seconds": sum(seconds[1:]) / rounds}


def engines(seconds: float) -> Result:
    from environments import batch
    from peers import open_spiel

    steppers = {"batch": batch()[0], "crazy_eights": open_spiel("crazy_eights")[0]}
    return steps_per_second(steppers, seconds)


def first_reset() -> Result:
    import gymnasium

    env = gymnasium.make("TsapTsarapych-v0")
    began = time.perf_counter()
    env.reset()
    return {"seconds": time.perf_counter() - began}


def gpu() -> Result:
    import torch

    return {"name": torch.cuda.get_device_name() if torch.cuda.is_available() else None}


if __name__ == "__main__":
    options = json.loads(sys.argv[2])
    with cores(options.pop("cores", options.get("processes", 1))):
        measured = globals()[sys.argv[1]](**options)
    print(json.dumps(measured | {"code": str(Path(tsap_env.__file__).resolve().parents[1])}))
