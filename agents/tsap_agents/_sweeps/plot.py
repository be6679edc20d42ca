"""The learning curves of several runs in one picture, with bands over seeds."""

import json
import os
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from tsap_agents._config.settings import AGENT_KEYS, map_names
from tsap_agents._runs.run_record import METRICS_FILE, RECORD_FILE, RunRecord, read_record
from tsap_agents._support.csv import read_csv
from tsap_agents._support.figures import FORMATS, Curve, curves_figure, save_figure
from tsap_agents._support.folders import new_file
from tsap_agents._support.intervals import mean_interval, over_seeds
from tsap_env._support.checks import one_of, unknown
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


def plot(
    runs: AnyPath | Sequence[AnyPath] | Mapping[str, AnyPath | Sequence[AnyPath]],
    out: AnyPath | None = None,
    *,
    x: str = "steps",
    metric: str = "win_share",
) -> Figure:
    """Draw learning curves. Runs that differ only in their seed share a line, in a 95% band over the seeds.

    A single run's band is the 95% interval of its games. A shared line goes as far as its shortest run.

    Args:
        runs: a run, a sweep or a folder of runs; a list of those; or a dict of such by their labels.
        out: a new .png, .svg or .pdf file for the picture.
        x: "steps", "cpu" for the CPU seconds spent on learning, or "seconds" by the clock.
        metric: any column of metrics.csv, such as "value_loss" or a loss of your network's.

    Returns:
        The Matplotlib figure. Its first axes show the whole runs, and its second all but their start.

    Raises:
        ValueError: a path holds no run, no run has that column, or `out` exists.

    Example:
        >>> figure = plot(["runs/a", "runs/b"], "curves.png", x="cpu")
    """
    curves = learning_curves(runs, x, metric)
    if out is not None and Path(out).suffix.lower()[1:] not in FORMATS:
        raise ValueError(f"the picture's name must end in .png, .svg or .pdf, not be {out}")
    path = None if out is None else new_file(out)
    y_label = "win share, with its 95% interval" if metric == "win_share" else metric
    figure = curves_figure(curves, _AXES[one_of("x", x, _AXES)][2], y_label, shares=metric == "win_share")
    if path is not None:
        save_figure(figure, path)
    return figure


def learning_curves(runs: Any, x: str = "steps", metric: str = "win_share") -> list[Curve]:
    x = one_of("x", x, _AXES)
    labelled = runs if isinstance(runs, Mapping) else {"": runs}
    groups = []
    for label, places in labelled.items():
        places = [places] if isinstance(places, str | os.PathLike) else places
        folders = {run.resolve(): run for place in places for run in _runs_in(Path(place).expanduser())}
        read = [_read(folder, x, metric) for folder in folders.values()]
        if drawn := _by_settings([run for run in read if len(run.x)]):
            names = _labels(drawn) if len(drawn) > 1 or not label else [""]
            groups += [
                (", ".join(filter(None, (label, name))), one) for name, one in zip(names, drawn, strict=True)
            ]
        if drawn and (left_out := [str(run.record.folder) for run in read if not len(run.x)]):
            warnings.warn(f"left out, for want of {metric} by {x}: {', '.join(left_out)}", stacklevel=3)
        elif read and not drawn:
            raise ValueError(_nothing_to_draw(read[0].record.folder, x, metric))
    if not groups:
        raise ValueError("name one or more runs, or a sweep")
    return [_curve(label, group, metric == "win_share") for label, group in groups]


def _runs_in(place: Path) -> list[Path]:
    if (place / RECORD_FILE).is_file():
        return [place]
    if not place.is_dir():
        raise ValueError(f"there is no run or sweep at {place}")
    found = [
        file.parent for pattern in ("runs/*/", "*/") for file in sorted(place.glob(pattern + RECORD_FILE))
    ]
    if not found:
        raise ValueError(f"{place} is not a run, and holds none: no {RECORD_FILE} was found")
    return found


def _rows(folder: Path) -> list[dict[str, str]]:
    return read_csv(folder / METRICS_FILE) if (folder / METRICS_FILE).exists() else []


def _read(folder: Path, x: str, metric: str) -> _Run:
    column, unit, _ = _AXES[x]
    columns = [column, metric, *(["ci_low", "ci_high"] if metric == "win_share" else [])]
    rows = [[row[name] for name in columns] for row in _rows(folder) if all(map(row.get, columns))]
    try:
        table = np.array(rows, float).reshape(-1, len(columns))
    except ValueError as error:
        raise ValueError(f"{folder / METRICS_FILE} is damaged: {error}") from None
    table = table[np.isfinite(table).all(axis=1)].T
    return _Run(read_record(folder), table[0] / unit, table[1:])


def _nothing_to_draw(folder: Path, x: str, metric: str) -> str:
    columns = next(iter(_rows(folder)), None)
    if columns is None:
        return f"the run {folder} has no {METRICS_FILE} yet"
    if _AXES[x][0] not in columns:
        return f"the run {folder} is from a release that did not record CPU time: plot it by steps or seconds"
    return unknown("metric", metric, columns) if metric not in columns else f"{folder} has no {metric} yet"


def _identity(run: _Run) -> dict[str, Any]:
    """Its settings but for the seed and the machine. An agent goes by its content, wherever it lay."""
    record = run.record
    return {
        key: map_names(value, lambda name: record.agents.get(name, name)) if key in AGENT_KEYS else value
        for key, value in record.settings.items()
        if key not in ("seed", "curve_games")
    } | {"curve": record.agents.get(record.curve_against, record.curve_against)}


def _by_settings(runs: list[_Run]) -> list[list[_Run]]:
    """A run that repeats another's seed is no new sample, and gets a line of its own."""
    groups: dict[tuple[str, int], list[_Run]] = defaultdict(list)
    repeats: dict[tuple[str, int], int] = defaultdict(int)
    for run in runs:
        settings, seed = json.dumps(_identity(run), sort_keys=True), run.record.settings["seed"]
        groups[settings, repeats[settings, seed]].append(run)
        repeats[settings, seed] += 1
    return list(groups.values())


def _labels(groups: list[list[_Run]]) -> list[str]:
    """The settings in which the groups differ, if those are few and tell them apart. Else their folders."""
    identities, records = [_identity(group[0]) for group in groups], [group[0].record for group in groups]
    keys = dict.fromkeys(key for record in records for key in record.settings if key != "seed")
    differing = [key for key in keys if any(one.get(key) != identities[0].get(key) for one in identities)]
    labels = [", ".join(f"{key}={record.settings.get(key)}" for key in differing) for record in records]
    if 0 < len(differing) <= _MOST_SETTINGS_IN_A_LABEL and len(set(labels)) == len(labels):
        return labels
    return [str(group[0].record.folder) + (", ..." if len(group) > 1 else "") for group in groups]


def _curve(label: str, group: list[_Run], is_share: bool) -> Curve:
    notes = [f"{len(group)} seeds"] if len(group) > 1 else []
    notes += [f"against {group[0].record.curve_against}"] if is_share else []
    label = f"{label} ({', '.join(notes)})" if notes else label
    shortest = min(group, key=lambda run: run.x[-1])
    if len(group) == 1:
        return Curve(label, shortest.x.tolist(), *shortest.values.tolist())
    # [points, runs, the metric and its bounds]
    points = np.array([[np.interp(shortest.x, run.x, one) for one in run.values] for run in group]).transpose(
        2, 0, 1
    )
    estimates = [over_seeds(runs) if is_share else mean_interval(runs[:, 0]) for runs in points]
    return Curve(label, shortest.x.tolist(), *np.transpose(estimates).tolist())
