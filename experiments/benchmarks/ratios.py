"""The speed targets, each as a ratio of two measurements that are made one after the other."""

import functools
import importlib.util
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from checkouts import RELEASED, ROOT, probe, released

TRAINING_STEPS, STOCK_STEPS, PRECISION_STEPS = 10_000_000, 500_000, 1_500_000
SCALING_STEPS = 5_000_000
STRENGTH_GAMES = 100_000
EXPLOIT_STEPS, EXPLOIT_GAMES = 1_200_000, 16_000  # In the proportion of the command's defaults.
REVIEWED_ROUNDS = 6
WIDE_STEPS = 500_000
WIDE: dict[str, Any] = {"width": 1_024, "slot_width": 128, "num_envs": 4_096, "batch_size": 16_384}
SECONDS_A_TURN = 0.3
GRU_STEPS, GRU_TURNS = 2**19, 3
# The settings of the memory benchmark that bear on its speed.
GRU_ON_MEDIUM: dict[str, Any] = {
    "network": "gru",
    "memory": "none",
    "opponents": "counter",
    "earliest_call": 10,
    "reward": "margin",
    "subtract_luck": False,
    "num_envs": 256,
    "n_steps": 64,
    "curve_games": 2,
}


class Row(NamedTuple):
    path: str
    ours: float
    theirs: float
    unit: str
    target: str = ""

    def __str__(self) -> str:
        ours, theirs = (f"{value:,.{0 if value >= 100 else 2}f}" for value in (self.ours, self.theirs))
        ratio = self.ours / self.theirs
        return f"{self.path:<58}{ours:>11}{theirs:>11} {self.unit:<12}{ratio:>7.2f}  {self.target}"


HEADING = f"{'path':<58}{'ours':>11}{'the other':>11} {'':<12}{'ratio':>7}  target"


class Ratios:
    """Each public method is a part. It prints its rows, and keeps its notes for under the table."""

    def __init__(self, scale: float) -> None:
        self.notes: list[str] = []
        self._scale = scale

    def decisions(self) -> None:
        if self._released:
            ours, theirs = (
                probe(code, "decisions", seconds=self._seconds) for code in (ROOT, self._released)
            )
            for key, name in ("one", "one"), ("many", "1,024"):
                self._add(
                    f"the champion, {name} at a time, to the released",
                    ours[key],
                    theirs[key],
                    "decisions/s",
                    "1 or more",
                )

    def training(self) -> None:
        before = probe(ROOT, "stock_training", steps=self._sized(STOCK_STEPS))["rate"]
        ours = self._one_process
        stock = (before + probe(ROOT, "stock_training", steps=self._sized(STOCK_STEPS))["rate"]) / 2
        self._add("training on one core, to tuned MaskablePPO", ours["rate"], stock, "steps/s", "3.2 or more")
        if self._released:
            theirs = self._train(self._released, "the released commit")
            self._add(
                "training on one core, to the released",
                ours["rate"],
                theirs["rate"],
                "steps/s",
                "1 or more",
            )
            memories = ours["peak_mib"], theirs["peak_mib"]
            self._add("a training process's peak memory, to the released", *memories, "MiB", "1 or less")

    def gru(self) -> None:
        def rate(code: Path) -> float:
            return probe(code, "stock_gru", steps=self._sized(GRU_STEPS), settings=GRU_ON_MEDIUM)["rate"]

        checkouts = [ROOT, self._released] if self._released else [ROOT]
        turns = [[rate(code) for code in checkouts] for _ in range(GRU_TURNS)]
        rates = [statistics.fmean(timings) for timings in zip(*turns, strict=True)]
        if self._released:
            self._add("the stock gru on medium, to the released", *rates, "steps/s", "1.5 or more")
        peer = probe(ROOT, "recurrent_ppo", seconds=50 * self._seconds)["rate"]
        self._add("the stock gru on medium, to RecurrentPPO", rates[0], peer, "steps/s")

    def processes(self) -> None:
        def rate(processes: int) -> float:
            # Each may use both cores. Held to one each, two trainings at once would share the first.
            steps = self._sized(SCALING_STEPS)
            return probe(ROOT, "steady_training", steps=steps, processes=processes, cores=2)["rate"]

        alone, together = rate(1), rate(2)
        with ThreadPoolExecutor(2) as threads:
            apart = sum(threads.map(rate, [1, 1]))
        self._add("two processes in one training, to one", together, alone, "steps/s")
        self._add("two trainings at once, to one", apart, alone, "steps/s")
        self._add(
            "two processes in one training, to two trainings", together, apart, "steps/s", "0.9 or more"
        )

    def shares(self) -> None:
        found = probe(ROOT, "shares", steps=self._sized(2_000_000), updates=max(round(20 * self._scale), 1))
        timed = {name: value for name, value in found.items() if name.isdigit()}
        for processes, (seconds, minibatches) in timed.items():
            path = f"an update, to one share of {processes} ({minibatches:.1f} minibatches)"
            self._add(path, 1_000 * timed["1"][0], 1_000 * seconds, "ms")
        self.notes.append(f"Each minibatch sends a gradient of {4 * found['weights']:,} bytes.")

    def exploit(self) -> None:
        if self._released:
            sizes: dict[str, Any] = {"steps": self._sized(EXPLOIT_STEPS), "games": self._sized(EXPLOIT_GAMES)}
            rates = [
                sizes["steps"] / probe(code, "exploit", **sizes)["seconds"] for code in (ROOT, self._released)
            ]
            self._add("tsap exploit with four players, to the released", *rates, "steps/s", "1 or more")

    def review(self) -> None:
        if self._released:
            rounds = max(round(REVIEWED_ROUNDS * self._scale), 1)
            for player in "champion-v1", "threshold":
                seconds = [
                    probe(code, "review", player=player, rounds=rounds)["seconds"]
                    for code in (ROOT, self._released)
                ]
                self._add(f"a review of six {player} seats, to the released", *seconds, "CPU s", "1 or less")

    def batch(self) -> None:
        if importlib.util.find_spec("pyspiel") is None:
            self.notes.append(
                'OpenSpiel is not installed, so Batch is not timed beside it: pip install ".[bench]"'
            )
            return
        rates = probe(ROOT, "engines", seconds=self._seconds)
        self._add(
            "Batch, to OpenSpiel's crazy_eights",
            rates["batch"],
            rates["crazy_eights"],
            "steps/s",
            "15 or more",
        )

    def reset(self) -> None:
        if self._released:
            with tempfile.TemporaryDirectory() as cache:
                for state in "empty", "full":
                    seconds = [
                        probe(code, "first_reset", {"NUMBA_CACHE_DIR": cache})["seconds"]
                        for code in (ROOT, self._released)
                    ]
                    self._add(
                        f"the first reset(), cache {state}, to the released", *seconds, "s", "1 or less"
                    )

    def precision(self) -> None:
        steps, chosen = self._sized(PRECISION_STEPS), probe(ROOT, "auto_precision")["precision"]
        rates = {
            name: probe(ROOT, "training", steps=steps, precision=name)["rate"]
            for name in ("float32", "auto", "bfloat16")
        }
        for other in "float32", "bfloat16":
            # Where the two are one setting, the ratio shows the noise of a timing.
            target = "the same setting" if other == chosen else "1 or more"
            path = f"precision auto, here {chosen}, to {other}"
            self._add(path, rates["auto"], rates[other], "steps/s", target)

    def gpu(self) -> None:
        if (name := probe(ROOT, "gpu")["name"]) is None:
            self.notes.append("There is no GPU here, so training with --device cuda is not timed.")
            return
        steps = self._sized(WIDE_STEPS)
        rates = [
            probe(ROOT, "training", steps=steps, device=device, **WIDE)["rate"] for device in ("cuda", "cpu")
        ]
        self._add(f"a network {WIDE['width']:,} wide on the GPU, to one core", *rates, "steps/s")
        self.notes.append(f"The GPU: {name}.")

    @functools.cached_property
    def _released(self) -> Path | None:
        if (folder := released()) is None:
            self.notes.append(
                f"The released commit {RELEASED} is not in this folder's git history: its rows are left out."
            )
        return folder

    @functools.cached_property
    def _one_process(self) -> dict[str, Any]:
        return self._train(ROOT, "one process")

    def _train(self, code: Path, name: str, **settings: Any) -> dict[str, Any]:
        if not settings:
            probe(code, "training", steps=2_000)  # Compiling would count towards the peak memory.
        steps, games = self._sized(TRAINING_STEPS), self._sized(STRENGTH_GAMES)
        result = probe(code, "training", steps=steps, games=games, **settings)
        self.notes.append(
            f"After {steps:,} steps in {result['seconds']:.0f} s, {name}: {result['strength']} "
            f"against champion-v1 in {games:,} games."
        )
        return result

    @property
    def _seconds(self) -> float:
        return SECONDS_A_TURN * min(self._scale, 1)

    def _sized(self, count: int) -> int:
        return max(round(count * self._scale), 1_024)

    def _add(self, *fields: Any) -> None:
        print(Row(*fields), flush=True)
