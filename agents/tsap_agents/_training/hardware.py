"""Devices, number types and threads."""

import ctypes
import platform

import torch


def torch_device(name: torch.device | str) -> torch.device:
    """Unlike Stable-Baselines3, never falls back to the CPU in silence."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name.strip().lower() if isinstance(name, str) else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise ValueError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from None
    return device


def number_type(precision: str, device: torch.device) -> torch.dtype:
    if precision == "auto":
        # Where it is only emulated, bfloat16 is far slower than float32.
        native = device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
        return torch.bfloat16 if native else torch.float32
    return getattr(torch, precision)


def keep_freed_memory() -> None:
    """Stop glibc from returning each freed tensor to the system: faulting it back in slows training."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**28)
        libc.mallopt(mmap_threshold, 2**25)
