"""Strength against CPU time: the default training from several seeds, beside a tuned stock MaskablePPO.

Each is measured against `champion-v1`, which neither meets in training. The measuring is not timed.
"""

import time
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from stock_ppo import tuned_stock_ppo
from study import SEED, Study, measured, new_figure, plot_shares
from tsap_agents import SelfPlayPPO, TrainConfig, evaluate

MARKS = (0.1, 0.2, 0.4, 0.7)  # Shares of a run after which it is measured, on a tenth of the games.


class Timeline(BaseCallback):
    def __init__(self, name: str, steps: int, games: int) -> None:
        super().__init__()
        self.name, self.games, self.marks = name, games, [share * steps for share in MARKS]
        self.rows: list[dict[str, Any]] = []
        self.seconds, self.since = 0.0, 0.0

    def measure(self, games: int) -> None:
        self.seconds += time.process_time() - self.since
        result = evaluate(self.model, "champion-v1", games=games, seed=SEED, correct_luck=True)
        labels = {"trainer": self.name, "steps": self.model.num_timesteps, "cpu_seconds": round(self.seconds)}
        self.rows.append(measured(result, **labels))
        self.since = time.process_time()

    def _on_training_start(self) -> None:
        self.since = time.process_time()

    def _on_rollout_start(self) -> None:
        if ahead := [mark for mark in self.marks if mark <= self.model.num_timesteps]:
            self.marks = self.marks[len(ahead) :]
            self.measure(max(self.games // 10, 2))

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        self.measure(self.games)


def main() -> None:
    study = Study(__doc__, games=100_000, steps=TrainConfig().steps, stock_steps=6_000_000, seeds=3)
    options, lines = study.options, {}
    torch.set_num_threads(1)
    SelfPlayPPO(TrainConfig(steps=1_000)).learn(1)  # Compile.
    runs: dict[str, tuple[MaskablePPO, int]] = {
        f"default, seed {seed}": (SelfPlayPPO(TrainConfig(steps=options.steps, seed=seed)), options.steps)
        for seed in range(options.seeds)
    }
    runs["tuned MaskablePPO"] = tuned_stock_ppo(options.stock_steps), options.stock_steps
    for name, (model, steps) in runs.items():
        timeline = Timeline(name, steps, study.games)
        model.learn(steps, timeline)
        lines[name] = timeline.rows
    study.table("strength_by_time", [row for rows in lines.values() for row in rows])

    figure = new_figure()
    axes = figure.subplots()
    for name, rows in lines.items():
        plot_shares(axes, [row["cpu_seconds"] for row in rows], rows, name)
    axes.axhline(0.5, color="black", linewidth=0.8)
    axes.set(xlabel="CPU seconds of training", title="Against champion-v1", xlim=(0, None))
    axes.legend()
    study.picture("strength_by_time", figure)


if __name__ == "__main__":
    main()
