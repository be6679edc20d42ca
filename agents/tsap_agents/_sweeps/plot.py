"""The learning curves of several runs in one picture, with bands over seeds."""

import math
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.settings import RUN_AGENT_KEYS
from tsap_agents._runs.identity import as_key, differing
from tsap_agents._runs.run_record import METRICS_FILE, RECORD_FILE, RunRecord, read_record
from tsap_agents._support.csv import read_csv
from tsap_agents._support.figures import FORMATS, Curve, curves_figure, save_figure
from tsap_agents._support.folders import new_file
from tsap_agents._support.intervals import mean_interval, over_seeds
from tsap_agents._sweeps.folder import RESULT_FILE, SWEEP_FILE
from tsap_env import Rules
from tsap_env._support.checks import one_of, real_number, unknown
from tsap_env._support.files import AnyPath

# Each choice of x: its column, its unit and its label.
_AXES = {
    "steps": ("steps", 1e6, "million steps"),
    "cpu": ("cpu_seconds", 1, "CPU seconds of learning"),
    "seconds": ("seconds", 1, "seconds"),
}
_MOST_SETTINGS_IN_A_LABEL = 3


class _Run(NamedTuple):
    record: RunRecord
    x: np.ndarray
    values: np.ndarray  # [the metric, and for a win share its bounds; points]
    identity: dict[str, Any]  # Without the seed.


def plot(
    runs: AnyPath | Iterable[AnyPath] | Mapping[Any, AnyPath | Iterable[AnyPath]],
    out: AnyPath | None = None,
    *,
    x: str = "steps",
    metric: str = "win_share",
    references: Mapping[str, float] | None = None,
) -> Figure:
    """Draw learning curves. Runs that differ only in their seed share a line, in a 95% band over the seeds.

    Each seed also has a thin line. The band of two seeds is their range, and that of a single run the 95%
    interval of its games. A shared line goes as far as its shortest run.

    Args:
        runs: a run, a folder of runs, or a sweep for its finished jobs. Or a list of those, or a dict of them
            by their labels.
        out: a new .png, .svg or .pdf file for the picture. A PDF holds its fonts.
        x: "steps", "cpu" for the CPU seconds spent on learning, or "seconds" by the clock.
        metric: any column of metrics.csv, such as "exploitability", "value_loss" or a loss of yours.
        references: levels to draw across the picture, by their labels, such as `{"floor": 0.15}`.

    Returns:
        The Matplotlib figure. Its first axes show the whole runs, and its second all but their start.

    Raises:
        ValueError: a path holds no run, no run has that column, or `out` exists.

    Example:
        >>> figure = plot(["runs/a", "runs/b"], "curves.png", x="cpu")
    """
    curves, metric = learning_curves(runs, x, metric), _plain(metric)
    if out is not None and Path(out).suffix.lower()[1:] not in FORMATS:
        raise ValueError(f"the picture's name must end in .png, .svg or .pdf, not be {out}")
    if not isinstance(references or {}, Mapping):
        raise ValueError(f"references must be a dict, such as {{'floor': 0.15}}, not {references!r}")
    limits = (0, 1) if metric == "win_share" else (-math.inf, math.inf)
    levels = {str(name): real_number(str(name), level, *limits) for name, level in (references or {}).items()}
    path = None if out is None else new_file(out)
    x_label, y_label = _AXES[one_of("x", x, _AXES)][2], "win share" if metric == "win_share" else metric
    bands = {
        "range of two seeds" if len(curve.seeds) == 2 else "95% interval" for curve in curves if curve.low
    }
    y_label += ", with its " + "\nor ".join(sorted(bands)) if bands else ""
    figure = curves_figure(curves, x_label, y_label, shares=metric == "win_share", references=levels)
    if path is not None:
        save_figure(figure, path)
    return figure


def learning_curves(runs: Any, x: str = "steps", metric: str = "win_share") -> list[Curve]:
    """The lines that `plot` draws."""
    x, metric, curves = one_of("x", x, _AXES), _plain(metric), []
    for label, given in (runs if isinstance(runs, Mapping) else {"": runs}).items():
        places = [given] if isinstance(given, str | os.PathLike) else given
        folders = {run.resolve(): run for place in places for run in _runs_in(Path(place).expanduser())}
        read = [_read(folder, x, metric) for folder in folders.values()]
        groups = _by_settings([run for run in read if len(run.x)])
        if empty := [run.record.folder for run in read if not len(run.x)]:
            if not groups:
                raise ValueError(_nothing_to_draw(empty[0], x, metric))
            warnings.warn(
                f"left out, since they have no {metric} by {x}: {', '.join(map(str, empty))}", stacklevel=3
            )
        names = _labels(groups) if len(groups) > 1 or label == "" else [""]
        for name, group in zip(names, groups, strict=False):
            curves.append(_curve(", ".join(filter(None, (str(label), name))), group, metric))
    if not curves:
        raise ValueError("name one or more runs, or a sweep")
    return curves


def _runs_in(place: Path) -> list[Path]:
    if (place / RECORD_FILE).is_file():
        return [place]
    if not place.is_dir():
        raise ValueError(f"there is no run or sweep at {place}")
    found = [
        file.parent for pattern in ("runs/*/", "*/") for file in sorted(place.glob(pattern + RECORD_FILE))
    ]
    if (place / SWEEP_FILE).exists():  # An unfinished job would cut short the line of its setting.
        found = [run for run in found if (run / RESULT_FILE).exists()]
    if not found:
        raise ValueError(f"{place} is not a run, and holds none: it has no {RECORD_FILE} and no finished job")
    return found


def _rows(folder: Path) -> list[dict[str, str]]:
    rows = read_csv(folder / METRICS_FILE) if (folder / METRICS_FILE).exists() else []
    return [{_plain(name): value.strip() for name, value in row.items()} for row in rows]


def _plain(column: str) -> str:
    return str(column).strip().lower()


def _read(folder: Path, x: str, metric: str) -> _Run:
    column, unit, _ = _AXES[x]
    columns = [column, metric, *(["ci_low", "ci_high"] if metric == "win_share" else [])]
    rows = [[row[name] for name in columns] for row in _rows(folder) if all(map(row.get, columns))]
    try:
        table = np.array(rows, float).reshape(-1, len(columns))
    except ValueError as error:
        raise ValueError(f"{folder / METRICS_FILE} is damaged: {error}") from None
    table = table[np.isfinite(table).all(axis=1)]
    table = table[np.argsort(table[:, 0], kind="stable")].T  # A spreadsheet may have sorted it otherwise.
    record = read_record(folder)
    return _Run(record, table[0] / unit, table[1:], _identity(record))


def _nothing_to_draw(folder: Path, x: str, metric: str) -> str:
    columns = next(iter(_rows(folder)), None)
    if columns is None:
        return f"the run {folder} has no {METRICS_FILE} yet"
    if missing := {"steps", "seconds"} - columns.keys():
        return f"{folder / METRICS_FILE} has no column {min(missing)}: its first line must name the columns"
    if _AXES[x][0] not in columns:
        return f"the run {folder} did not record CPU time: plot it by steps or seconds"
    if metric == "exploitability" and metric not in columns:
        return f"the run {folder} did not measure its exploitability: train with curve_exploitability=True"
    return unknown("metric", metric, columns) if metric not in columns else f"{folder} has no {metric} yet"


def _identity(record: RunRecord) -> dict[str, Any]:
    """What must be equal in runs that share a line."""
    known = record.identity(ignoring=("seed", "curve_games"))
    if not known.keys() & {"opponents", "curve_opponents"}:
        known["curve"] = record.curve_against
    # An object or a lambda that has only a name, and no fingerprint, may have held anything.
    if any("<" in str(known.get(key)) for key in (*CODE_SETTINGS, *RUN_AGENT_KEYS)):
        known["edits"] = str(record.folder)
    return known


def _by_settings(runs: list[_Run]) -> list[list[_Run]]:
    """The runs of each line. One that repeats another's seed is no new sample, and gets a line of its own."""
    groups: dict[tuple[str, int], list[_Run]] = defaultdict(list)
    repeats: Counter[tuple[str, int]] = Counter()
    for run in runs:
        key, seed = as_key(run.identity), run.record.settings["seed"]
        groups[key, repeats[key, seed]].append(run)
        repeats[key, seed] += 1
    return list(groups.values())


def _labels(groups: list[list[_Run]]) -> list[str]:
    """The settings in which the groups differ, if those are few and tell them apart. Else their folders."""

    def settings(group: list[_Run], keys: list[str]) -> list[str]:
        return [f"{key}={group[0].record.settings.get(key)}" for key in keys]

    differences = differing(*(group[0].identity for group in groups)) if groups else []
    keys = [key for key in differences if key not in ("curve", "edits")]
    labels = [", ".join(settings(group, keys)) for group in groups]
    if 0 < len(keys) <= _MOST_SETTINGS_IN_A_LABEL and len(set(labels)) == len(labels):
        return labels
    rules = [field.name for field in fields(Rules) if field.name in keys]  # Another game is always named.
    folders = [f"{group[0].record.folder}{', ...' if len(group) > 1 else ''}" for group in groups]
    return [
        ", ".join([folder, *settings(group, rules)]) for folder, group in zip(folders, groups, strict=True)
    ]


def _curve(label: str, group: list[_Run], metric: str) -> Curve:
    is_share = metric == "win_share"
    notes = [f"{len(group)} seeds"] if len(group) > 1 else []
    notes += [f"against {group[0].record.curve_against}"] if is_share else []
    label = f"{label} ({', '.join(notes)})" if notes else label
    shortest = min(group, key=lambda run: run.x[-1])
    if len(group) == 1:
        return Curve(label, shortest.x.tolist(), *shortest.values.tolist())
    values = np.array([[np.interp(shortest.x, run.x, row) for row in run.values] for run in group])
    seeds = values[:, 0]  # [runs, points]
    if len(group) == 2:  # Student's interval would be thirteen times their range.
        bands = np.array([seeds.mean(0), seeds.min(0), seeds.max(0)])
    elif is_share:
        bands = np.transpose([over_seeds(point) for point in values.transpose(2, 0, 1)])
    else:
        floor = 0 if metric == "exploitability" else -math.inf
        bands = np.transpose([mean_interval(point, floor) for point in seeds.T])
    mean, low, high = bands.tolist()
    return Curve(label, shortest.x.tolist(), mean, low, high, seeds.tolist())
