"""Where an agent's name leads. Nothing here loads torch."""

import os
import warnings
from pathlib import Path
from typing import Any

from tsap_agents.networks._imports import is_import_name
from tsap_env._support.checks import unknown
from tsap_env._support.files import AnyPath
from tsap_env._support.language import Message
from tsap_env.bots import NAMES as BOT_NAMES

# Each shipped agent's weights for two players, for three, and for four or more.
# A name with a version is frozen: published figures rest on it.
_WEIGHT_FILES = {
    "champion": ("champion-v3-2", "champion-v4-3", "champion-v3"),
    "champion-v1": ("champion-v1-2", "champion-v1", "champion-v1"),
    "champion-v2": ("champion-v2-2", "champion-v2", "champion-v2"),
    "champion-v3": ("champion-v3-2", "champion-v3-3", "champion-v3"),
    "champion-v4": ("champion-v3-2", "champion-v4-3", "champion-v3"),
    "recurrent": ("recurrent", "recurrent", "recurrent"),
}
SHIPPED = tuple(_WEIGHT_FILES)
SEARCHING = "champion-search"
NAMES = (*BOT_NAMES, *SHIPPED, SEARCHING)
MODEL_FILE = "model.safetensors"
WEIGHTS = Path(__file__).parents[1] / "weights"
_SUFFIXES = (".safetensors", ".json", ".zip", ".npz")


def built_in(name: AnyPath) -> str | None:
    """The baseline or shipped agent that a string names, in any letter case. A `Path` is always a path."""
    plain = name.strip().lower() if isinstance(name, str) else None
    return plain if plain in NAMES else None


def names_code(name: object) -> bool:
    """Whether loading this name imports a module. A file of that name comes first."""
    return is_import_name(name) and not Path(str(name)).exists()


def spelling(name: AnyPath) -> str:
    """A string that leads where `name` does: a path that reads as a built-in agent gets its "./"."""
    text = os.fspath(name)
    return f"{os.curdir}{os.sep}{text}" if built_in(text) and not built_in(name) else text


def label_of(agent: Any) -> str:
    """What an agent is called in results: its repr, unless that holds an address or takes several lines."""
    is_unfit = type(agent).__repr__ is object.__repr__ or (
        "\n" in repr(agent) and not hasattr(agent, "_name")
    )
    return type(agent).__name__ if is_unfit else repr(agent)


def baseline_name(agent: Any) -> str | None:
    """Which of our baselines an agent is, if any. A user's agent may go by the same name."""
    is_ours = type(agent).__module__.startswith("tsap_env.") and repr(agent) in BOT_NAMES
    return repr(agent) if is_ours else None


def warn_if_also_a_run(name: AnyPath) -> None:
    if built_in(name) and (Path(name) / MODEL_FILE).exists():
        kind = "baseline" if built_in(name) in BOT_NAMES else "shipped agent"
        warnings.warn(
            Message(
                "{name!r} was taken to be the {kind}, not the run in the folder of that name. "
                "For the run, write {path}",
                name=name,
                kind=kind,
                path=spelling(Path(name)),
            ),
            stacklevel=1,
        )


def locate(name: AnyPath, players: int = 2) -> Path:
    """The file that holds a trained agent."""
    if (shipped := built_in(name)) in _WEIGHT_FILES:
        warn_if_also_a_run(name)
        for_two, for_three, for_more = _WEIGHT_FILES[shipped]
        stem = {2: for_two, 3: for_three}.get(players, for_more)
        return WEIGHTS / f"{stem}.safetensors"
    if built_in(name) == SEARCHING:
        raise ValueError(f"{name!r} is a search, and has no weights of its own: name champion")
    if built_in(name):
        raise ValueError(f"{name!r} is a baseline, and has no weights")
    path = Path(name).expanduser()
    if not os.fspath(name) or not path.exists():
        if len(path.parts) > 1 or path.suffix or not isinstance(name, str):
            raise ValueError(Message("there is no run or checkpoint at {path}", path=path))
        reason = unknown("agent", name, NAMES)
        raise ValueError(Message("{unknown}, or the path of a run or checkpoint", unknown=reason))
    if path.is_dir():
        if not (path / MODEL_FILE).exists():
            raise ValueError(
                Message("the folder {path} is not a run: it has no {file}", path=path, file=MODEL_FILE)
            )
        return path / MODEL_FILE
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{path} is not a checkpoint: expected a run folder or a .safetensors file")
    return path
