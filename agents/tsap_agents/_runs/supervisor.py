"""The callback that watches over a run: metrics, progress and checkpoints."""

import importlib.util
import sys
import time
from numbers import Real
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger, TensorBoardOutputFormat

from tsap_agents._evaluation.evaluate import evaluate
from tsap_agents._players.loading import load_opponents
from tsap_agents._runs import run_folder
from tsap_agents._runs.curve import MILESTONES, curve_games, draw_curve
from tsap_agents._runs.run_record import RunRecord
from tsap_agents._sb3.ppo import SelfPlayPPO
from tsap_agents._solving.exploitability import exploitability, prepare_exploitability
from tsap_agents._support.shell import printable
from tsap_env._support.progress import can_redraw, tqdm
from tsap_env._support.seeds import derive_seed

_SAVE_EVERY_SECONDS = 30
_DRAW_EVERY_SECONDS = 30
_CLOCKS = ("steps", "seconds", "cpu_seconds", "steps_per_second")
_MEASURES = ("win_share", "ci_low", "ci_high", "games", "call_rate")
_COLUMNS = (*_CLOCKS, *_MEASURES, "exploitability")


class Supervisor(BaseCallback):
    model: SelfPlayPPO

    def __init__(
        self, model: SelfPlayPPO, record: RunRecord, metrics: run_folder.Metrics, progress: bool
    ) -> None:
        super().__init__()
        self.model, self._config = model, model.config
        self.interrupted = False
        self._record, self._metrics, self._progress = record, metrics, progress
        config = self._config
        # Watching a game teaches nothing, so self-play still meets no bot.
        watched = config.curve_opponents or config.opponents or record.curve_against
        self._against = load_opponents(watched, config.rules, config.seed, config.opponent_memory)
        if config.curve_exploitability:
            prepare_exploitability(config.rules, config.memory, progress)
        self._first_step = model.num_timesteps
        self._earlier = metrics[-1] if metrics else {"seconds": 0.0, "cpu_seconds": 0.0}
        self._bar: tqdm[Any] | None = None

    def make_logger(self) -> Logger:
        writers: list[KVWriter] = []
        if importlib.util.find_spec("tensorboard"):
            writers.append(TensorBoardOutputFormat(str(self._record.folder / run_folder.TENSORBOARD_FOLDER)))
        return Logger(str(self._record.folder), writers)

    def _on_training_start(self) -> None:
        self._began = self._saved_at = self._drawn_at = time.monotonic()
        self._cpu_seconds, self._cpu_mark = 0.0, self._cpu_time()
        # Even a disabled bar makes a semaphore, which a killed worker would leak.
        if self._progress and can_redraw():
            self._bar = tqdm(
                total=self._config.steps, initial=self._first_step, unit=" steps", unit_scale=True
            )
        if not self._metrics:
            self._note_update()

    def _on_rollout_start(self) -> None:
        self._note_update()

    def _on_step(self) -> bool:
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self.save()
        return not self.interrupted

    def _on_training_end(self) -> None:
        if not self.interrupted:
            self._note_update(last=True)
        self.save(last=True)
        if self._bar is not None:
            self._bar.close()

    def _note_update(self, last: bool = False) -> None:
        steps, total = self.model.num_timesteps, self._config.steps
        before = self._metrics[-1]["steps"] if self._metrics else -1
        if steps == before:
            return
        row = self._clocks() | self._logged()
        if "cpu_seconds" not in self._earlier:  # A run of the first release keeps the columns that it had.
            row = {name: value for name, value in row.items() if name in self._earlier}
        milestone = last or steps * MILESTONES // total != before * MILESTONES // total
        self._metrics.append(row | (self._watch() if milestone else {}))
        self.logger.record("time/fps", row["steps_per_second"])
        self.logger.dump(steps)
        if self._bar is not None:
            self._bar.update(min(steps, total) - self._bar.n)
        if milestone and not last:
            self.save()
        self._cpu_mark = self._cpu_time()

    def _cpu_time(self) -> float:
        """That of all the processes."""
        return self.model._everywhere("team.cpu_seconds")

    def _clocks(self) -> dict[str, Any]:
        """CPU time is that of learning alone, so that runs compare fairly whatever their curves cost."""
        steps, seconds = self.model.num_timesteps, time.monotonic() - self._began
        self._cpu_seconds += self._cpu_time() - self._cpu_mark
        return {
            "steps": steps,
            "seconds": self._earlier["seconds"] + seconds,
            "cpu_seconds": self._earlier.get("cpu_seconds", 0.0) + self._cpu_seconds,
            "steps_per_second": (steps - self._first_step) / max(seconds, 1e-9),
        }

    def _logged(self) -> dict[str, float]:
        """A user's loss may have any name. If it is one of ours, its column keeps the logger's prefix."""
        values: dict[str, float] = {}
        for key, value in self.logger.name_to_value.items():
            group, _, name = key.partition("/")
            if group in ("train", "rollout") and (isinstance(value, Real) or getattr(value, "ndim", 1) == 0):
                values[key if name in (*_COLUMNS, *values) else name] = float(value)
        return values

    def _watch(self) -> dict[str, Any]:
        """Every point is measured on the same deals, so that their luck does not hide the trend."""
        config = self._config
        result = evaluate(
            self.model.snapshot(),
            self._against,
            config.rules,
            games=curve_games(config),
            seed=derive_seed(config.seed, "curve"),
            memory=config.memory,
            opponent_memory=config.opponent_memory,
        )
        self.logger.record("eval/win_share", result.win_share)
        row = {name: getattr(result, name) for name in _MEASURES}
        latest = printable(
            f"{result.win_share:.1%} against {self._record.curve_against} in {result.games:,} games"
        )
        if config.curve_exploitability:
            agent = self.model.snapshot(sample=True)
            row["exploitability"] = exploitability(agent, config.rules, memory=config.memory)
            self.logger.record("eval/exploitability", row["exploitability"])
            latest += f", exploitability {row['exploitability']:.4f}"
        if self._bar is not None:
            self._bar.set_postfix_str(latest, refresh=False)
        elif self._progress:
            print(f"{self.model.num_timesteps:>13,} steps: {latest}", file=sys.stderr, flush=True)
        return row

    def save(self, last: bool = False) -> None:
        run_folder.save(self._record, self.model, self._metrics)
        self._saved_at = time.monotonic()
        # In a short run, drawing at every checkpoint would take longer than the training.
        if last or self._saved_at - self._drawn_at > _DRAW_EVERY_SECONDS:
            draw_curve(self._record, self._metrics)
            self._drawn_at = self._saved_at
