"""A network's outputs on a few fixed positions, which show whether a loaded network is the saved one."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_name

from tsap_agents.networks._agent import network_agent
from tsap_agents.networks._network import Network, frozen_copy, uncompiled
from tsap_env import Batch

_GAMES, _STEPS = 4, 10  # Stored outputs are those of the positions that these give, so they cannot change.
_LOWEST_LOGIT = -20  # Below the best action's. Otherwise actions that are never played would dominate.
# As shares of the outputs' size. Running in bfloat16 moves the outputs of our networks by up to 0.005.
_TOLERANCE, _TOLERANCE_ON_ANOTHER_PLATFORM = 1e-4, 0.02
_ABSOLUTE_TOLERANCE = 1e-6
_NOISE_MARGIN = 3


def reference_outputs(network: Network) -> dict[str, Any]:
    """What `gives_outputs` compares with, as plain values. A copy is run, so the network is not changed."""
    outputs = _outputs(frozen_copy(network), seed=0)
    rounded = {name: [float(f"{number:.6g}") for number in numbers] for name, numbers in outputs.items()}
    return rounded | {"platform": _platform()}


def gives_outputs(network: Network, reference: Mapping[str, Any]) -> bool:
    """Whether the network computes what it did for `reference_outputs`, up to rounding and its own noise."""
    twin, same_platform = copy.deepcopy(uncompiled(network)).cpu(), reference.get("platform") == _platform()
    tolerance = _TOLERANCE if same_platform else _TOLERANCE_ON_ANOTHER_PLATFORM
    found = _outputs(twin, seed=0)
    if any(len(numbers) != len(reference.get(name, ())) for name, numbers in found.items()):
        return False
    excess = {
        name: _size(numbers - reference[name]) - tolerance * _size(reference[name]) - _ABSOLUTE_TOLERANCE
        for name, numbers in found.items()
    }
    if max(excess.values()) <= 0:
        return True
    # Torch's noise repeats with the seed, but only on the same platform. Other noise never does.
    again = _outputs(twin, seed=0 if same_platform else 1)
    return all(excess[name] <= _NOISE_MARGIN * _size(found[name] - again[name]) for name in found)


def _outputs(network: Network, seed: int) -> dict[str, np.ndarray]:
    """The legal actions' logits, and the values, through the first steps of some games with fixed moves."""
    agent, batch = network_agent(network, network.rules, seed), Batch(network.rules, _GAMES, 0, history=True)
    all_logits, all_values = [], []
    for step in range(1, _STEPS + 1):
        with torch.autocast("cpu", enabled=False):
            seen = batch.observations, batch.masks, batch.ids, batch.starts, batch.histories
            logits, values, _ = agent._assess(*seen)
        below_best = logits - logits.max(axis=1, keepdims=True)
        all_logits.append(below_best[batch.masks].clip(min=_LOWEST_LOGIT))
        all_values.append(values)
        choices = [np.flatnonzero(mask) for mask in batch.masks]
        batch.step([legal[game * step % len(legal)] for game, legal in enumerate(choices)])
    return {"logits": np.concatenate(all_logits), "values": np.concatenate(all_values)}


def _size(numbers: Any) -> float:
    """The root mean square."""
    return float(np.sqrt(np.mean(np.square(numbers, dtype=float))))


def _platform() -> str:
    """All that decides how torch rounds, and what it draws from a seed."""
    cpu = f"{get_host_cpu_name()} ({torch.backends.cpu.get_cpu_capability()})"
    return f"torch {torch.__version__} on {cpu}, at {torch.get_float32_matmul_precision()} precision"
