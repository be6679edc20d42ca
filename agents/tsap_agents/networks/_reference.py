"""A network's outputs on a few fixed positions, which show whether a loaded network is the saved one."""

import platform
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from tsap_agents.networks._agent import NetworkAgent, network_agent
from tsap_agents.networks._network import Network, frozen_copy
from tsap_env import Batch, Rules

# Stored outputs are those of the positions that these give, so neither can change.
_GAMES, _STEPS = 4, 10
_LOWEST_LOGIT = -20  # Below the best action's. Any lower, and an action that is never played would dominate.
_TOLERANCE = 0.01  # As a share of the outputs' size.
_ROUNDING = 1e-5
_NOISE_MARGIN = 3


def reference_outputs(network: Network) -> dict[str, Any]:
    """What `gives_outputs` compares with, as plain values. The network itself is not run."""
    outputs = _outputs(network_agent(frozen_copy(network), network.rules))
    rounded = {name: [float(f"{number:.5g}") for number in numbers] for name, numbers in outputs.items()}
    return rounded | {"platform": _platform()}


def gives_outputs(network: Network, reference: Mapping[str, Any]) -> bool:
    """Whether the network computes what it did for `reference_outputs`, up to rounding and its own noise."""
    twin = frozen_copy(network)
    found = _outputs(network_agent(twin, network.rules))
    if any(len(numbers) != len(reference[name]) for name, numbers in found.items()):
        return False
    excess = {
        name: _size(numbers - reference[name]) - _TOLERANCE * _size(reference[name]) - _ROUNDING
        for name, numbers in found.items()
    }
    if max(excess.values()) <= 0:
        return True
    # Torch's noise repeats with the seed, but only on the same platform. Other noise never does.
    seed = 0 if reference["platform"] == _platform() else 1
    again = _outputs(network_agent(twin, network.rules, seed))
    return all(excess[name] <= _NOISE_MARGIN * _size(found[name] - again[name]) for name in found)


def fixed_games(rules: Rules, games: int, steps: int) -> Iterator[Batch]:
    """One batch at each of its first steps. Its moves are the same in every release."""
    batch = Batch(rules, games, seed=0, history=True)
    for step in range(steps):
        yield batch
        choices = [np.flatnonzero(mask) for mask in batch.masks]
        batch.step([legal[game * (step + 1) % len(legal)] for game, legal in enumerate(choices)])


def _outputs(agent: NetworkAgent) -> dict[str, np.ndarray]:
    logits, values = [], []
    for batch in fixed_games(agent.rules, _GAMES, _STEPS):
        with torch.autocast("cpu", enabled=False):
            outputs = agent._assess(batch.observations, batch.masks, batch.ids, batch.starts, batch.histories)
        below_best = outputs[0] - outputs[0].max(axis=1, keepdims=True)
        logits.append(below_best[batch.masks].clip(min=_LOWEST_LOGIT))
        values.append(outputs[1])
    return {"logits": np.concatenate(logits), "values": np.concatenate(values)}


def _size(numbers: Any) -> float:
    """The root mean square."""
    return float(np.sqrt(np.mean(np.square(numbers, dtype=float))))


def _platform() -> str:
    return f"torch {torch.__version__}, {platform.machine()}, {torch.backends.cpu.get_cpu_capability()}"
