"""The callback that watches over a run: metrics, progress and checkpoints."""

import importlib.util
import sys
import time
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat
from tqdm import tqdm

from tsap_agents._evaluation.evaluate import evaluate, names_of
from tsap_agents._players.loading import load_opponents
from tsap_agents._support.figures import learning_curve, save_figure
from tsap_agents._training import run_folder
from tsap_agents._training.config import TrainConfig
from tsap_agents._training.ppo import SelfPlayPPO
from tsap_env._rules import MAX_ROUNDS
from tsap_env._support.seeds import derive_seed

_SAVE_EVERY_SECONDS = 30
_DRAW_EVERY_SECONDS = 15
_MILESTONES = 20  # The points of the learning curve. Each is also a checkpoint.
_STEPS_PER_ROUND_WATCHED = 4_000  # Keeps the curve's cost to a few percent of the run.


def _games_to_watch(config: TrainConfig) -> int:
    rules = config.rules
    to_points, to_wins = (rules.target_points or 10_000) // 10 + 1, 2 * (rules.target_wins or MAX_ROUNDS)
    usual_rounds = min(rules.round_limit, to_points, to_wins)
    return min(max(config.steps // (_STEPS_PER_ROUND_WATCHED * usual_rounds), 20), 40_000)


class Supervisor(BaseCallback):
    model: SelfPlayPPO

    def __init__(self, model: SelfPlayPPO, folder: Path, metrics: run_folder.Metrics, progress: bool) -> None:
        super().__init__()
        self.model, self._config = model, model.config
        self.interrupted = False
        self._folder, self._metrics, self._progress = folder, metrics, progress
        config = self._config
        # Watching a game teaches nothing, so self-play still meets no bot.
        self._against = load_opponents(
            config.opponents or "threshold", config.rules, config.seed, config.opponent_memory
        )
        self._began = self._saved_at = self._drawn_at = time.monotonic()
        self._first_step = model.num_timesteps
        self._earlier_seconds = metrics[-1]["seconds"] if metrics else 0.0

    def make_logger(self) -> Logger:
        writers: list[KVWriter] = []
        if importlib.util.find_spec("tensorboard"):
            writers.append(TensorBoardOutputFormat(str(self._folder / "tensorboard")))
        return Logger(str(self._folder), writers)

    def _on_training_start(self) -> None:
        self._bar = tqdm(
            total=self._config.steps,
            initial=self._first_step,
            unit=" steps",
            unit_scale=True,
            disable=not (self._progress and sys.stderr.isatty()),
        )
        if not self._metrics:
            self._note_update()

    def _on_rollout_start(self) -> None:
        self._note_update()

    def _on_step(self) -> bool:
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self._save()
        return not self.interrupted

    def _on_training_end(self) -> None:
        if not self.interrupted:
            self._note_update(last=True)
        self._save(last=True)
        self._bar.close()

    def _note_update(self, last: bool = False) -> None:
        steps = self.model.num_timesteps
        before = self._metrics[-1]["steps"] if self._metrics else -1
        if steps == before:
            return
        seconds = time.monotonic() - self._began
        row: dict[str, Any] = {
            "steps": steps,
            "seconds": self._earlier_seconds + seconds,
            "steps_per_second": (steps - self._first_step) / max(seconds, 1e-9),
        }
        row |= {
            name.split("/")[-1]: float(value)
            for name, value in self.logger.name_to_value.items()
            if name.startswith(("train/", "rollout/"))
        }
        milestone = (
            last or steps * _MILESTONES // self._config.steps != before * _MILESTONES // self._config.steps
        )
        self._metrics.append(row | (self._watch() if milestone else {}))
        self.logger.record("time/fps", row["steps_per_second"])
        self.logger.dump(steps)
        self._bar.update(min(steps, self._config.steps) - self._bar.n)
        if milestone and not last:
            self._save()

    def _watch(self) -> dict[str, Any]:
        config, steps = self._config, self.model.num_timesteps
        result = evaluate(
            self.model.snapshot(),
            self._against,
            config.rules,
            games=_games_to_watch(config),
            seed=derive_seed(config.seed, "curve", steps),
            memory=config.memory,
            opponent_memory=config.opponent_memory,
        )
        self.logger.record("eval/win_share", result.win_share)
        latest = f"{result.win_share:.1%} against {result.against} in {result.games:,} games"
        self._bar.set_postfix_str(latest, refresh=False)
        if self._progress and self._bar.disable:
            print(f"{steps:>13,} steps: {latest}", file=sys.stderr, flush=True)
        return {
            name: getattr(result, name) for name in ("win_share", "ci_low", "ci_high", "games", "call_rate")
        }

    def _save(self, last: bool = False) -> None:
        run_folder.save(self._folder, self.model, self._metrics)
        self._saved_at = time.monotonic()
        # In a short run, drawing at every checkpoint would take longer than the training.
        if last or self._saved_at - self._drawn_at > _DRAW_EVERY_SECONDS:
            curve = learning_curve(self._metrics, names_of(self._against), self._config.rules.players)
            save_figure(curve, self._folder / "curve.png")
            self._drawn_at = self._saved_at
