"""The journal of a run while it trains: its metrics, its progress bar and its checkpoints."""

import importlib.util
import sys
import time
from typing import Any

from tsap_agents._learning.trainer import Trainer
from tsap_agents._runs import run_folder
from tsap_agents._runs.curve import MEASURES, MILESTONES, CurveGames, draw_curve
from tsap_agents._runs.run_record import RunRecord
from tsap_agents._support.shell import printable
from tsap_env._support.progress import can_redraw, tqdm

_SAVE_EVERY_SECONDS = 30
_DRAW_EVERY_SECONDS = 30
_OUR_COLUMNS = ("steps", "seconds", "cpu_seconds", "steps_per_second", *MEASURES, "exploitability")


class Run:
    """`metrics` has a row for each update so far, those of earlier starts included."""

    def __init__(
        self, trainer: Trainer, record: RunRecord, metrics: run_folder.Metrics, progress: bool
    ) -> None:
        self.trainer, self.record = trainer, record
        self._metrics, self._progress = metrics, progress
        self._curve = CurveGames(trainer.config, record.curve_against, trainer.trust, progress)
        self._first_step, self._total = trainer.steps, trainer.config.steps
        self._earlier = metrics[-1] if metrics else {"seconds": 0.0, "cpu_seconds": 0.0}
        self._began = self._saved_at = self._drawn_at = time.monotonic()
        self._has_new_point = False
        self._bar: tqdm[Any] | None = None
        self._tensorboard: Any = None

    def start(self) -> None:
        self._began = self._saved_at = self._drawn_at = time.monotonic()
        if importlib.util.find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            self._tensorboard = SummaryWriter(str(self.record.folder / run_folder.TENSORBOARD_FOLDER))
        # Even a disabled bar makes a semaphore, which a killed worker would leak.
        if self._progress and can_redraw():
            self._bar = tqdm(total=self._total, initial=self._first_step, unit=" steps", unit_scale=True)
        if not self._metrics:
            self.log()
            self.save()

    def log(self, last: bool = False) -> None:
        """Add a row for the last update. At a milestone, the row has a point of the learning curve."""
        steps, before = self.trainer.steps, self._metrics[-1]["steps"] if self._metrics else -1
        if steps == before:
            return
        row, scalars = self._clocks(), dict(self.trainer.logs)
        for key, value in self.trainer.logs.items():
            name = key.partition("/")[2]
            row[key if name in (*_OUR_COLUMNS, *row) else name] = float(value)  # A loss may have any name.
        if (
            last
            or steps >= self._total
            or steps * MILESTONES // self._total != before * MILESTONES // self._total
        ):
            point, self._has_new_point = self._curve.measure(self.trainer), True
            scalars |= {
                f"eval/{name}": point[name] for name in point.keys() & {"win_share", "exploitability"}
            }
            row |= point
            self._report(point)
        self._metrics.append(row)
        if self._bar is not None:
            self._bar.update(min(steps, self._total) - self._bar.n)
        if self._tensorboard is not None:
            for key, value in (scalars | {"time/fps": row["steps_per_second"]}).items():
                self._tensorboard.add_scalar(key, value, steps)

    def save_if_due(self) -> None:
        is_late = time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS
        if (self._has_new_point or is_late) and self.trainer.steps < self._total:  # `finish` saves the last.
            self.save()

    def save(self) -> None:
        """Write a checkpoint."""
        run_folder.save(self.record, self.trainer, self._metrics)
        self._saved_at, self._has_new_point = time.monotonic(), False
        # In a short run, drawing at every checkpoint would take longer than the training.
        if self._saved_at - self._drawn_at > _DRAW_EVERY_SECONDS:
            draw_curve(self.record, self._metrics)
            self._drawn_at = self._saved_at

    def finish(self) -> None:
        """Write the last checkpoint, and the picture of the whole curve."""
        run_folder.save(self.record, self.trainer, self._metrics)
        draw_curve(self.record, self._metrics)

    def close(self) -> None:
        for output in self._bar, self._tensorboard:
            if output is not None:
                output.close()

    def _clocks(self) -> dict[str, Any]:
        steps, seconds = self.trainer.steps, time.monotonic() - self._began
        since_start = {"seconds": seconds, "cpu_seconds": self.trainer.cpu_seconds}
        totals = {
            name: self._earlier[name] + since_start[name] for name in since_start if name in self._earlier
        }
        return {"steps": steps, **totals, "steps_per_second": (steps - self._first_step) / max(seconds, 1e-9)}

    def _report(self, point: dict[str, Any]) -> None:
        text = f"{point['win_share']:.1%} against {self.record.curve_against} in {point['games']:,} games"
        if "exploitability" in point:
            text += f", exploitability {point['exploitability']:.4f}"
        if self._bar is not None:
            self._bar.set_postfix_str(printable(text), refresh=False)
        elif self._progress and sys.stderr is not None:
            print(f"{self.trainer.steps:>13,} steps: {printable(text)}", file=sys.stderr, flush=True)
