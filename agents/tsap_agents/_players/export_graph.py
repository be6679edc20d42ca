"""An agent as one torch module with plain tensors in and out, and that module as an ONNX model."""

import copy
import io
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tsap_agents.networks._agent import NetworkAgent
from tsap_agents.networks._features import NONE
from tsap_agents.networks._inputs import Inputs
from tsap_agents.networks._network import VALUE_UNITS, run
from tsap_env import Column, Event

_CAN_CAPTURE = torch.__version__ >= "2.9"  # Before that, torch.onnx.export traces.
_OPSET = 18
_STANDARD_OUTPUT = 1
_TO_PYTHON = {
    *("__bool__", "__int__", "__float__", "__index__", "__contains__", "__array__"),
    *("item", "tolist", "numpy", "equal", "allclose", "is_nonzero"),
}
Arrays = Mapping[str, np.ndarray]


class Graph(nn.Module):
    """`forward` takes the tensors that `input_names` lists, and returns those of `output_names`."""

    def __init__(self, agent: NetworkAgent) -> None:
        super().__init__()
        self.network = copy.deepcopy(agent.network)
        self.rules, self.value_unit = agent.rules, VALUE_UNITS[agent.reward]
        self.input_names, self.output_names = ["observations", "masks"], ["probabilities", "values"]
        if self.network.history_length:
            self.input_names.append("histories")
        if agent.recurrent:
            self.input_names.append("state")
            self.output_names.append("next_state")
        self.eval()

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        given: dict[str, Any] = dict(zip(self.input_names, tensors, strict=True))
        length = self.network.history_length
        if length:
            given["histories"] = _last_events(given["histories"].long(), length)
        inputs = Inputs(self.rules, history_length=length, **given)
        logits, values = run(self.network, inputs)
        outputs = logits.masked_fill(~inputs.masks, -torch.inf).softmax(1), values * self.value_unit
        return outputs if inputs.next_state is None else (*outputs, inputs.next_state)

    def free_axes(self, name: str) -> dict[int, str]:
        return {0: "batch", 1: "events"} if name == "histories" else {0: "batch"}


def _last_events(histories: Tensor, length: int) -> Tensor:
    """`last_events` in torch, so that the model takes histories of any length."""
    counts = (histories[..., int(Column.EVENT)] != int(Event.PADDING)).sum(1, keepdim=True)
    rows = (counts - length).clamp(min=0) + torch.arange(length)
    events = histories.gather(1, torch.minimum(rows, counts - 1)[..., None].expand(-1, -1, len(Column)))
    padding = torch.tensor([Event.PADDING if column == Column.EVENT else NONE for column in Column])
    return torch.where((rows < counts)[..., None], events, padding)


class _FromInputs(Tensor):
    """A tensor that depends on the model's inputs. Torch passes the class on to every result."""

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(function, "__name__", "") in _TO_PYTHON:
            raise ValueError(
                f"it turns a tensor into a Python value ({function.__name__}), which a model holds fixed. "
                "Use torch.where in place of an `if` on a tensor"
            )
        return super().__torch_function__(function, types, args, kwargs)


def check_stays_in_torch(graph: Graph, example: Arrays) -> None:
    """Refuse a network that branches on its inputs: a trace keeps one branch, and trials miss a rare one."""
    tensors = {name: torch.tensor(array).as_subclass(_FromInputs) for name, array in example.items()}
    tensors["observations"].requires_grad_()  # So that `Inputs` keeps to torch, as in a trace.
    with torch.enable_grad():
        graph(*tensors.values())


def by_tracing(graph: Graph, example: Arrays) -> bytes:
    """Torch's older exporter. It takes a second for the champion, where the newer takes most of a minute."""
    file = io.BytesIO()
    with _quietly():
        # Here sizes are tensors too, and may depend on the inputs. Torch's layers test only fixed ones.
        on_a_size = "Converting a tensor to a Python boolean|Using len"
        warnings.filterwarnings("error", on_a_size, torch.jit.TracerWarning, r"(?!torch\.(?!_tensor))")
        torch.onnx.export(
            graph,
            tuple(map(torch.tensor, example.values())),
            file,  # type: ignore[arg-type]
            input_names=graph.input_names,
            output_names=graph.output_names,
            opset_version=_OPSET,
            dynamic_axes={name: graph.free_axes(name) for name in graph.input_names + graph.output_names},
            **{"dynamo": False} if _CAN_CAPTURE else {},  # type: ignore[arg-type]
        )
    return file.getvalue()


def by_capture(graph: Graph, example: Arrays) -> bytes:
    """Torch's newer exporter, which knows more operators."""
    with _quietly():
        program = torch.onnx.export(
            graph,
            tuple(map(torch.tensor, example.values())),
            input_names=graph.input_names,
            output_names=graph.output_names,
            opset_version=_OPSET,
            dynamic_shapes=(tuple(map(graph.free_axes, graph.input_names)),),
            verbose=False,
        )
    assert program is not None
    return program.model_proto.SerializeToString()


EXPORTERS = (by_tracing, by_capture) if _CAN_CAPTURE else (by_tracing,)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporters print pages of advice. The model is checked afterwards, which makes that needless."""
    logger = logging.getLogger("torch.onnx")
    level, standard_output = logger.level, os.dup(_STANDARD_OUTPUT)
    with (
        Path(os.devnull).open("w") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(nowhere),
        warnings.catch_warnings(action="ignore"),
        torch.enable_grad(),  # Without it, attention takes a fused path that ONNX lacks.
    ):
        try:
            logger.setLevel(logging.CRITICAL)
            os.dup2(nowhere.fileno(), _STANDARD_OUTPUT)  # A failed trace prints its whole graph from C++.
            yield
        finally:
            logger.setLevel(level)
            os.dup2(standard_output, _STANDARD_OUTPUT)
            os.close(standard_output)
