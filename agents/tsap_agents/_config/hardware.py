"""Devices and number types."""

from dataclasses import replace

import torch

from tsap_agents._config.config import BUILT_IN_NETWORKS, TrainConfig

# On Zen 5 a rollout and its update take 16% longer in bfloat16 at a width of 80, and 16% less at 256.
_BFLOAT16_WIDTH = 256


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


def settle_precision(config: TrainConfig) -> TrainConfig:
    """The config with "auto" replaced by this machine's choice, which a run stores: results depend on it."""
    if config.precision != "auto":
        return config
    is_wide = config.network in BUILT_IN_NETWORKS and not config.init and config.width >= _BFLOAT16_WIDTH
    # Where it is only emulated, bfloat16 is far slower than float32.
    capabilities: dict = getattr(torch.cpu, "get_capabilities", dict)()  # An older torch cannot tell.
    native = torch_device(config.device).type == "cpu" and capabilities.get("avx512_bf16")
    return replace(config, precision="bfloat16" if is_wide and native else "float32")
