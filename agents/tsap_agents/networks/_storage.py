"""Checkpoints: weights as safetensors, described by a JSON file of the same name. Neither can run code."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import safetensors
import safetensors.torch
import torch

from tsap_agents.networks._slot_network import Shape, SlotNetwork, seeded
from tsap_env import Rules
from tsap_env._support.checks import whole_number
from tsap_env._support.files import parse_document, read_text, write_atomically

_FORMAT = "tsap-checkpoint"
_VERSION = 1
_MAX_WIDTH = 2_048


class Checkpoint(NamedTuple):
    """A network, and what it was trained for."""

    network: SlotNetwork
    rules: Rules
    table_sizes: tuple[int, ...]
    memory: str
    reward: str


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], **metadata: object) -> None:
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    # One key, as safetensors writes several in no fixed order.
    write_atomically(path, safetensors.torch.save(on_cpu, {"tsap": json.dumps(metadata)}))


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], str]:
    """The tensors, and the JSON that was stored with them."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (no dict)
            metadata = (file.metadata() or {}).get("tsap", "")
    except FileNotFoundError:
        raise ValueError(f"the checkpoint {path} is missing") from None
    except (OSError, safetensors.SafetensorError) as error:
        raise ValueError(f"the checkpoint {path} is damaged: {error}") from None
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError(f"the checkpoint {path} is damaged: it holds numbers that are not finite")
    return tensors, metadata


def write_checkpoint(path: Path, checkpoint: Checkpoint, steps: int) -> None:
    """The description is the same all through a run, so a crash between the two files does no harm."""
    description = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "shape": checkpoint.network.shape._asdict(),
        "rules": asdict(checkpoint.rules),
        "table_sizes": checkpoint.table_sizes,
        "memory": checkpoint.memory,
        "reward": checkpoint.reward,
    }
    write_atomically(path.with_suffix(".json"), json.dumps(description, indent=2) + "\n")
    write_tensors(path.with_suffix(".safetensors"), checkpoint.network.state_dict(), steps=steps)


def read_checkpoint(path: Path) -> Checkpoint:
    """`path` is either of the two files."""
    description = path.with_suffix(".json")
    what = f"the checkpoint {description}"
    fields = parse_document(read_text(description, "checkpoint's description"), _FORMAT, _VERSION, what)
    weights, _ = read_tensors(path.with_suffix(".safetensors"))
    try:
        sizes = {name: whole_number(name, fields["shape"][name], 0, _MAX_WIDTH) for name in Shape._fields}
        with seeded(0):
            network = SlotNetwork(Shape(**sizes))
        network.load_state_dict(weights)
        rules = Rules.resolve(None, **fields["rules"])
        return Checkpoint(network, rules, tuple(fields["table_sizes"]), fields["memory"], fields["reward"])
    except KeyError as error:
        raise ValueError(f"{what} is damaged: it has no {error}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} is damaged: {error}") from None
    except RuntimeError:
        raise ValueError(f"{what} does not describe the weights that lie beside it") from None
