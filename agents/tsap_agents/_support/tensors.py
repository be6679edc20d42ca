"""Named tensors in a safetensors file, with JSON metadata and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from tsap_env._support.files import write_atomically


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Mapping[str, Tensor], **metadata: object) -> None:
    """Write a safetensors file, with the metadata and a checksum as JSON in its header."""
    for name, tensor in tensors.items():
        if not isinstance(tensor, Tensor) or tensor.is_sparse or tensor.dtype == torch.complex128:
            raise ValueError(f"{name} cannot be stored: it must be a dense tensor, and not complex128")
    # Copies, as safetensors refuses weights that share their memory.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    # One key, as safetensors writes several in no fixed order.
    header = {"tsap": json.dumps(metadata | {"checksum": _checksum(copies)})}
    write_atomically(path, safetensors.torch.save(copies, header))


def read_tensors(path: Path) -> tuple[dict[str, Tensor], str]:
    """Read the tensors, and the JSON that was stored with them. The checksum is optional."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (no dict)
            metadata = (file.metadata() or {}).get("tsap", "")
        checksum = json.loads(metadata or "{}").get("checksum")
    except FileNotFoundError:
        raise ValueError(f"the checkpoint {path} is missing") from None
    except (OSError, ValueError, AttributeError, safetensors.SafetensorError) as error:
        raise ValueError(f"the checkpoint {path} is damaged: {error}") from None
    if checksum is None and not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError(f"the checkpoint {path} is damaged: it holds numbers that are not finite")
    if checksum is not None and checksum != _checksum(tensors):
        raise ValueError(f"the checkpoint {path} is damaged: its weights do not match their checksum")
    return tensors, metadata
