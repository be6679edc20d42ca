"""Writing a trained agent as an ONNX model, which runs without torch and without this package."""

import copy
import importlib.util
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tsap_agents._players.export_graph import EXPORTERS, Arrays, Graph, check_stays_in_torch
from tsap_agents._players.loading import load
from tsap_agents._players.names import SHIPPED
from tsap_agents._support.folders import new_file
from tsap_agents.networks._agent import NetworkAgent, network_agent
from tsap_agents.networks._inputs import Inputs
from tsap_agents.networks._network import Network, masked, run
from tsap_env import Batch, Rules, bots
from tsap_env._support.files import AnyPath, write_atomically

_FORMAT = "tsap-onnx"
_VERSION = 1
_EXTRA = ("onnx", "onnxruntime", "onnxscript")
_TOLERANCE = 1e-3
# Games, and steps played in them. The first is traced. The others show whether its sizes were frozen in.
_EXAMPLE, _TRIALS = (7, 5), ((1, 0), (250, 30))


def export(
    agent: Any,
    out: AnyPath,
    rules: Rules | None = None,
    *,
    network: Any = None,
    trust: bool = False,
    trust_pickle: bool = False,
    **rule_fields: Any,
) -> Path:
    """Write a trained agent as an ONNX model, for any batch size. It needs the extra `export`.

    The model takes `observations` (float32) and `masks` (bool), and gives `probabilities` and `values`, as
    `assess` does. A network that reads the history also takes `histories` (int16, of any length). A recurrent
    one also takes each seat's `state`, and gives its `next_state`. The model's metadata has the `rules` and
    the `initial_state` as JSON. Before it is written, it is run in onnxruntime and compared with the agent.

    Args:
        agent: the name or path of an agent that plays with a `Network`, such an agent, the model that `train`
            returns, or a network.
        out: a new file. One that exists is never replaced.
        rules: those that it will play under. None is an object's own, or the standard game for a name.
        network: your `Network` class, or its "module:Class", for a checkpoint that was trained with it.
        trust: let the agent's file run code, as in `load`.
        trust_pickle: open a `SelfPlayPPO` that was saved as a .zip, which can run any code.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        The file's path.

    Raises:
        ValueError: the extra is missing, `out` exists, the agent has no `Network`, or ONNX cannot express it.

    Example:
        >>> session = onnxruntime.InferenceSession(export("champion", "champion.onnx", players=4))
        >>> batch = tsap_env.Batch(players=4)
        >>> given = {"observations": batch.observations, "masks": batch.masks}
        >>> probabilities, values = session.run(None, given)
    """
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise ValueError("exporting needs the extra `export`: pip install 'tsap-env[export]'")
    if isinstance(agent, str | os.PathLike):
        permissions = {"network": network, "trust": trust, "trust_pickle": trust_pickle}
        agent = load(agent, rules, **permissions, **rule_fields)
    elif network is not None:
        raise ValueError("network= is for an agent that is given by its path, not for one that is open")
    agent = _seated(agent, rules, rule_fields)
    path = new_file(out)
    write_atomically(path, _with_metadata(_convert(Graph(agent)), agent))
    return path


def _seated(agent: Any, rules: Rules | None, rule_fields: dict[str, Any]) -> NetworkAgent:
    if isinstance(agent, Network):
        agent = network_agent(copy.deepcopy(agent).cpu(), agent.rules)
    elif hasattr(agent, "snapshot"):
        agent = agent.snapshot()
    if not isinstance(agent, NetworkAgent):
        raise ValueError(
            f"{agent!r} has no tsap_agents.Network to export. "
            f"Name {', '.join(SHIPPED)}, or a run or checkpoint of `train`"
        )
    rules = Rules.resolve(rules or agent.rules, **rule_fields)
    return network_agent(agent.network, rules, reward=agent.reward)


def _convert(graph: Graph) -> bytes:
    example, trials = _positions(graph, *_EXAMPLE), [_positions(graph, *size) for size in _TRIALS]
    expected = [_outputs(graph, trial) for trial in trials]
    name = type(graph.network).__name__
    try:
        check_stays_in_torch(graph, example)
    except ValueError as error:
        raise ValueError(f"{name} cannot be exported: {error}") from error
    for exporter in EXPORTERS:
        try:
            model = exporter(graph, example)
            _check(model, trials, expected)
            return model
        except Exception as error:  # The exporters and the runtime share no narrower class.
            failure = error
    reason = " ".join(str(failure.__cause__ or failure).strip().splitlines()[:2])
    raise ValueError(
        f"{name} cannot be exported: {reason.rstrip('.')}. Its forward must keep to torch, take sizes from "
        "tensor.shape and not from len(), and use torch.where in place of an `if` on a tensor"
    ) from failure


def _positions(graph: Graph, games: int, steps: int) -> Arrays:
    """The model's inputs in the midst of some games. A recurrent state has met their earlier positions."""
    batch, player = Batch(graph.rules, games, history=True), bots.make("threshold", graph.rules)
    blank = graph.network.initial_state(graph.rules)
    state = np.zeros(0) if blank is None else np.stack([blank.detach().numpy()] * games)
    for step in range(steps + 1):
        if step:
            batch.step(batch.ask(player))
        seen = {name: getattr(batch, name).copy() for name in ("observations", "masks", "histories")}
        given = {name: (seen | {"state": state})[name] for name in graph.input_names}
        if blank is not None and step < steps:
            state = _outputs(graph, given)[2]
    return given


@torch.no_grad()
def _outputs(graph: Graph, given: Arrays) -> list[np.ndarray]:
    """What the network gives in play, where its inputs are made with NumPy and compiled code."""
    arrays: dict[str, Any] = dict(given)
    if "state" in arrays:
        arrays["state"] = torch.from_numpy(arrays["state"])
    inputs = Inputs(graph.rules, history_length=graph.network.history_length, **arrays)
    logits, values = run(graph.network, inputs)
    outputs = masked(logits, inputs.masks.float()).softmax(1), values * graph.value_unit, inputs.next_state
    return [output.numpy() for output in outputs if output is not None]


def _check(model: bytes, trials: list[Arrays], expected: list[list[np.ndarray]]) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # What it would log, it also raises.
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    for given, wanted in zip(trials, expected, strict=True):
        for output, found, right in zip(session.get_outputs(), session.run(None, given), wanted, strict=True):
            if found.shape != right.shape or not np.allclose(found, right, _TOLERANCE, _TOLERANCE):
                raise ValueError(f"the model's {output.name} differ from the network's")


def _with_metadata(serialized: bytes, agent: NetworkAgent) -> bytes:
    import onnx

    model, blank = onnx.load_from_string(serialized), agent.network.initial_state(agent.rules)
    metadata = {
        "format": _FORMAT,
        "format_version": str(_VERSION),
        "rules": json.dumps(asdict(agent.rules)),
        "reward": agent.reward,
    }
    if blank is not None:
        metadata["initial_state"] = json.dumps(blank.tolist())
    onnx.helper.set_model_props(model, metadata)
    for node in model.graph.node:
        node.ClearField("metadata_props")  # Stack traces, with the paths of the user's files.
    return model.SerializeToString()
