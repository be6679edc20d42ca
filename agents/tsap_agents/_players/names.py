"""Where an agent's name leads. Nothing here loads torch."""

import os
from pathlib import Path

from tsap_env._support.checks import unknown
from tsap_env._support.files import AnyPath
from tsap_env.bots import NAMES as BOT_NAMES

SHIPPED = ("champion", "recurrent")
MODEL_FILE = "model.safetensors"
_WEIGHTS = Path(__file__).parent / "weights"


def built_in(name: AnyPath) -> str | None:
    """The baseline or shipped agent that a string names, in any letter case. A `Path` is always a path."""
    plain = name.strip().lower() if isinstance(name, str) else None
    return plain if plain in BOT_NAMES + SHIPPED else None


def locate(name: AnyPath, players: int = 2) -> Path:
    """The file that holds a trained agent."""
    if built_in(name) in SHIPPED:
        specialist = _WEIGHTS / f"{built_in(name)}-{players}.safetensors"
        return specialist if specialist.exists() else _WEIGHTS / f"{built_in(name)}.safetensors"
    if built_in(name):
        raise ValueError(f"{name!r} is a baseline, and has no weights")
    path = Path(name).expanduser()
    if not os.fspath(name) or not path.exists():
        if len(path.parts) > 1 or path.suffix or not isinstance(name, str):
            raise ValueError(f"there is no run or checkpoint at {path}")
        raise ValueError(f"{unknown('agent', name, BOT_NAMES + SHIPPED)}, or the path of a run or checkpoint")
    if path.is_dir():
        if not (path / MODEL_FILE).exists():
            raise ValueError(f"the folder {path} is not a run: it has no {MODEL_FILE}")
        return path / MODEL_FILE
    if path.suffix.lower() not in (".safetensors", ".json", ".zip"):
        raise ValueError(f"{path} is not a checkpoint: expected a run folder or a .safetensors file")
    return path
