"""Writing a trained agent as an ONNX model, which runs without torch and without this package."""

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
from tsap_agents.networks._network import Network, blank_state, frozen_copy, uncompiled
from tsap_agents.networks._states import as_array
from tsap_env import Batch, Rules, bots
from tsap_env._support.files import AnyPath, write_atomically

_FORMAT = "tsap-onnx"
_VERSION = 1
_EXTRA = ("onnx", "onnxruntime", "onnxscript")
_TOLERANCE = 1e-3
# Numbers of games and of steps. The example is traced, and the trials show whether its sizes were frozen in.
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
        out: the path of a new file. An existing file is never replaced.
        rules: the rules that it will play under. By default, those that it was trained for.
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
    write_atomically(path, _with_metadata(_convert(agent), agent))
    return path


def _seated(agent: Any, rules: Rules | None, rule_fields: dict[str, Any]) -> NetworkAgent:
    if isinstance(uncompiled(agent), Network):
        agent = network_agent(frozen_copy(agent), agent.rules)
    elif hasattr(agent, "snapshot"):
        agent = agent.snapshot()
    if not isinstance(agent, NetworkAgent):
        raise ValueError(
            f"{agent!r} has no tsap_agents.Network to export. "
            f"Name {', '.join(SHIPPED)}, or a run or checkpoint of `train`"
        )
    rules = Rules.resolve(rules or agent.rules, **rule_fields)
    return network_agent(frozen_copy(agent.network), rules, reward=agent.reward)


def _convert(agent: NetworkAgent) -> bytes:
    graph, name = Graph(agent), type(agent.network).__name__
    example, _ = _play(agent, graph, *_EXAMPLE)
    trials = [_play(agent, graph, *size) for size in _TRIALS]
    try:
        _check_is_expressible(agent, graph, example)
    except ValueError as error:
        raise ValueError(f"{name} cannot be exported: {error}") from error
    for exporter in EXPORTERS:
        try:
            model = exporter(graph, example)
            _check_model(model, trials)
            return model
        except Exception as error:  # The exporters and the runtime share no narrower class.
            failure = error
    reason = " ".join(str(failure.__cause__ or failure).strip().splitlines()[:2])
    raise ValueError(
        f"{name} cannot be exported: {reason.rstrip('.')}. Its forward must keep to torch, take sizes from "
        "tensor.shape and not from len(), and use torch.where in place of an `if` on a tensor"
    ) from failure


def _play(agent: NetworkAgent, graph: Graph, games: int, steps: int) -> tuple[Arrays, list[np.ndarray]]:
    """The model's inputs after some steps of play, and the outputs that the agent gives for them."""
    batch, mover = Batch(agent.rules, games, history=True), bots.make("threshold", agent.rules)
    blank = blank_state(agent.network, agent.rules)
    state = None if blank is None else np.stack([as_array(blank)] * games)
    for step in range(steps + 1):
        seen = {name: getattr(batch, name).copy() for name in ("observations", "masks", "histories")}
        given: dict[str, Any] = seen | {"state": state}
        # One state runs through each game, whoever moves: the model needs only some that are not blank.
        assessed = agent.assess(**seen, ids=np.arange(games), starts=np.full(games, step == 0))
        state = assessed.state
        batch.step(batch.ask(mover))
    outputs: list[Any] = [assessed.probabilities, assessed.values, assessed.state]
    return {name: given[name] for name in graph.input_names}, outputs[: len(graph.output_names)]


def _check_is_expressible(agent: NetworkAgent, graph: Graph, example: Arrays) -> None:
    dtypes = {agent._state_dtype, *(weight.dtype for weight in agent.network.parameters())}
    if dtypes & {torch.complex64, torch.complex128}:
        raise ValueError("it uses complex numbers, which ONNX lacks. Write them as pairs of real numbers")
    if torch.bfloat16 in dtypes:
        raise ValueError("its weights or its state are bfloat16, in which onnxruntime cannot compute")
    if any(isinstance(layer, torch.jit.ScriptModule) for layer in agent.network.modules()):
        raise ValueError("torch cannot export a network with a TorchScript layer: leave out torch.jit.script")
    first, second = (_play(agent, graph, *_EXAMPLE)[1] for _ in range(2))
    if not all(map(_are_close, first, second)):
        raise ValueError("it draws random numbers in play. Draw them only if self.training is set")
    check_stays_in_torch(graph, example)


def _are_close(found: np.ndarray, expected: np.ndarray) -> bool:
    return found.shape == expected.shape and np.allclose(found, expected, _TOLERANCE, _TOLERANCE)


def _check_model(model: bytes, trials: list[tuple[Arrays, list[np.ndarray]]]) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # What it would log, it also raises.
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    for given, wanted in trials:
        for output, found, right in zip(session.get_outputs(), session.run(None, given), wanted, strict=True):
            if not _are_close(found, right):
                raise ValueError(f"the model's {output.name} differ from the network's")


def _with_metadata(serialized: bytes, agent: NetworkAgent) -> bytes:
    import onnx

    model, blank = onnx.load_from_string(serialized), blank_state(agent.network, agent.rules)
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
