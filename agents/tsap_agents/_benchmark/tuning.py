"""The search for a network's training settings, on a seed that is never reported."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tsap_agents._benchmark import protocol
from tsap_agents._config.settings import config_from
from tsap_agents._sweeps.grid import read_grid

# These change how a network learns. They leave the game, the budget and the evaluation as they are.
TUNABLE = (
    *("learning_rate", "final_learning_rate", "optimizer", "muon_scale", "max_grad_norm"),
    *("gae_lambda", "gamma", "clip_range", "vf_coef", "ent_coef", "final_ent_coef", "batch_size", "n_epochs"),
)

Grid = dict[str, list[Any]]


def tuning_grid(tune: Any, fixed: Collection[str]) -> Grid:
    """The checked values to try for each setting. It is empty for no tuning."""
    if tune is None or isinstance(tune, bool):
        tune = protocol.TUNING_GRID if tune else {}
    elif not tune or not isinstance(tune, Mapping):
        raise ValueError(
            f"tune must be True, or lists of values such as {protocol.TUNING_GRID}, not {tune!r}"
        )
    for key, values in tune.items():
        if key not in TUNABLE:
            raise ValueError(f"{key!r} cannot be tuned. These can: {', '.join(TUNABLE)}")
        if key in fixed:
            raise ValueError(f"{key} is both given and tuned: leave it out of one")
        if isinstance(values, str | int | float):
            raise ValueError(f"to tune {key}, give a list of values, such as [{values!r}]")
    grid = read_grid(tune)
    for key, values in grid.items():
        for value in values:
            config_from({key: value})
    return grid


def tuning_note(grid: Grid) -> str:
    """For a network's label. Only the protocol's search is called plain "tuned"."""
    if grid == protocol.TUNING_GRID:
        return "tuned"
    return "tuned over " + " and ".join(f"{key}={'/'.join(map(str, grid[key]))}" for key in sorted(grid))


def tuning_settings(
    changes: Mapping[str, Any], grid: Grid, reported_seeds: Collection[int]
) -> dict[str, Any]:
    """What the search's runs share. They are no longer than the protocol's, whatever the budget."""
    settings = protocol.settings_for(protocol.TUNING_TASK) | dict(changes)
    settings["steps"] = min(settings["steps"], protocol.SETTINGS["steps"])
    settings["seed"] = next(
        seed for seed in itertools.count(protocol.FIRST_TUNING_SEED) if seed not in reported_seeds
    )
    return {key: value for key, value in settings.items() if key not in grid}


def best_of(rows: Sequence[Mapping[str, Any]], grid: Grid) -> dict[str, Any]:
    """The settings of the run that won most. A run may fail, as with too high a learning rate."""
    finished = [row for row in rows if "error" not in row]
    if not finished:
        raise ValueError(f"every run of the tuning failed: {rows[0]['error']}")
    best = max(finished, key=lambda row: row["win_share"])
    return {key: best[key] for key in grid}
