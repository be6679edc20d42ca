"""What the benchmark finds out about a network before it trains it."""

from collections.abc import Mapping
from typing import Any

import torch

from tsap_agents._benchmark.protocol import settings_for
from tsap_agents._benchmark.results import Result
from tsap_agents._benchmark.tuning import Grid, tuning_note
from tsap_agents._config.config import TrainConfig
from tsap_agents._config.settings import config_from
from tsap_agents._sb3.ppo import SelfPlayPPO
from tsap_agents._support.threads import torch_threads
from tsap_agents.networks._imports import name_of
from tsap_agents.networks._network import Network, first_decisions, run, sees_hidden

_REHEARSAL = {"num_envs": 4, "n_steps": 16}


def rehearse(task: str, changes: Mapping[str, Any], grid: Grid, code: str) -> Result:
    """Make one tiny update, to show a network's faults at once. Returns its result, as yet with no runs."""
    config = config_from({**settings_for(task), **changes, **_REHEARSAL})
    with torch_threads(config.threads):
        network = SelfPlayPPO(config).learn(1).snapshot().network
    if network.history_length:
        raise ValueError(
            f"{type(network).__name__} reads inputs.history, which recalls the cards for it, so its score "
            "would say nothing of its memory. Give it an initial_state, and no history_length"
        )
    return Result(
        task=task,
        network=_label(task, config, grid, network),
        steps=config.steps,
        tuned={},
        parameters=sum(weight.numel() for weight in network.parameters()),
        reads_features=_reads_features(network),
        code=code,
        curve_steps=[],
        runs=[],
    )


def _label(task: str, config: TrainConfig, grid: Grid, network: Network) -> str:
    """The network's name, and each way in which it departs from the protocol."""
    protocol = settings_for(task)
    changed = {
        key: value for key in ("learning_rate", "memory") if (value := vars(config)[key]) != protocol[key]
    }
    notes = [f"{key}={value}" for key, value in sorted({**(config.network_options or {}), **changed}.items())]
    notes += ["trained on the hidden cards"] if sees_hidden(network) else []
    notes += [tuning_note(grid)] if grid else []
    name = config.network if isinstance(config.network, str) else name_of(config.network)
    return name.removeprefix("__main__:") + (f" ({', '.join(notes)})" if notes else "")


def _reads_features(network: Network) -> bool:
    inputs, _ = first_decisions(network)
    with torch.no_grad():
        run(network, inputs)
    return inputs._were_features_read
