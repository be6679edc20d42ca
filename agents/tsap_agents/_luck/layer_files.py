"""A small network's layers in a safetensors file, as a luck model and a belief are stored."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from tsap_env._support.files import AnyPath, parse_document, write_atomically

Layer = tuple[np.ndarray, np.ndarray]  # The weight and the bias.


def read_layers(
    path: AnyPath, format_name: str, version: int, what: str
) -> tuple[list[Layer], dict[str, Any]]:
    """The layers, and the description that was stored with them. `what` names the file in errors."""
    try:
        with safetensors.safe_open(Path(path).expanduser(), "np") as file:
            about = parse_document((file.metadata() or {}).get("tsap", ""), format_name, version, what)
            numbers = range(len(file.keys()) // 2)
            return [(file.get_tensor(f"{n}.weight"), file.get_tensor(f"{n}.bias")) for n in numbers], about
    except (OSError, safetensors.SafetensorError) as error:
        raise ValueError(f"{what} is missing or damaged: {error}") from None


def write_layers(path: AnyPath, layers: Sequence[Layer], about: Mapping[str, Any]) -> None:
    """Write them in half precision."""
    tensors = {
        f"{number}.{name}": part.astype(np.float16)
        for number, layer in enumerate(layers)
        for name, part in zip(("weight", "bias"), layer, strict=True)
    }
    write_atomically(Path(path), safetensors.numpy.save(tensors, {"tsap": json.dumps(about)}))
