"""Laying a `SlotNetwork`'s weights out for the kernel, if the kernel computes what the network does."""

import threading
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.modules.module import _global_forward_hooks, _global_forward_pre_hooks

from tsap_agents.networks._compiled.dense import pack_layer
from tsap_agents.networks._compiled.forward import (
    CLOCK_SIZE,
    MAX_WIDTH,
    WORKSPACE,
    Layers,
    Sizes,
    forward_rows,
)
from tsap_agents.networks._features import BASIC_SIZES, FULL_SIZES, Match
from tsap_agents.networks._inputs import Inputs
from tsap_agents.networks._network import Network
from tsap_agents.networks._slot_memory import SlotMemory
from tsap_agents.networks._slot_network import SlotNetwork
from tsap_agents.networks._truth import TRUTH_SIZE, truth_array
from tsap_env import SLOTS, Rules, encode_observations, observation_space

Linears = dict[str, tuple[np.ndarray, np.ndarray]]  # The weight and the bias of each, by its name.

_METHODS = "__call__", "forward", "_mix", "initial_state"
# The other methods that the kernel stands in for.
_CALLED = [
    *((kind, "forward") for kind in (SlotMemory, nn.Linear, nn.Sequential, nn.ReLU, nn.Tanh, nn.Sigmoid)),
    *((Inputs, name) for name in ("features", "recur")),
]
_ORIGINAL_MODULES = "torch.nn.modules.", "tsap_agents.networks."
_TWO_LAYERS = [nn.Sequential, nn.Linear, nn.ReLU, nn.Linear]
_MODULES: dict[str, list[type[nn.Module]]] = {
    **{name: [nn.Linear] for name in ("slot", "rival", "mix", "trunk", "heads", "target")},
    "memory": [SlotMemory, nn.Sequential, nn.Linear, nn.Tanh, nn.Sequential, nn.Linear, nn.Sigmoid],
    "clock": [nn.Linear],
    "raw": _TWO_LAYERS,
    "referee": _TWO_LAYERS,
}
_OPTIONAL = "memory", "clock", "raw", "referee"
_NO_ROWS, _NO_STATES = np.empty((1, 0), np.float32), np.empty((1, 0, 0), np.float32)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.workspace = np.empty(1, WORKSPACE)


_THREAD = _Thread()


class CompiledNetwork:
    """A copy of a `SlotNetwork`'s weights, laid out for kernels. `compile_network` makes one."""

    def __init__(self, linears: Linears, full: bool) -> None:
        self._linears = {name: (weight.copy(), bias.copy()) for name, (weight, bias) in linears.items()}
        self._full = full
        self._packed: tuple[Rules | None, tuple[Any, ...]] = None, ()

    def holds(self, linears: Linears) -> bool:
        return linears.keys() == self._linears.keys() and all(
            np.array_equal(now, then)
            for name, parts in linears.items()
            for now, then in zip(parts, self._linears[name], strict=True)
        )

    def arguments(self, rules: Rules) -> tuple[Layers, Sizes, Match]:
        """The first three of `forward.forward`, for a kernel that calls it."""
        sizes = _sizes_of(self._linears, self._full, rules.players)
        if sizes.observation_width and self._linears["raw.0"][0].shape[1:] != observation_space(rules).shape:
            raise ValueError(f"this network reads the observation, and is not for {rules.players} players")
        return _pack(self._linears, rules.players - 1), sizes, Match.of(rules)

    def forward(
        self,
        rules: Rules,
        knowledge: np.ndarray,
        masks: np.ndarray,
        state: np.ndarray | None = None,
        hidden: tuple[np.ndarray, np.ndarray] | None = None,
        observations: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The masked logits [rows, actions], the values [rows], and the next state or None.

        Args:
            rules: those of the games.
            knowledge: [rows], as `Batch.knowledge`.
            masks: bool [rows, actions].
            state: float32 [rows, *shape] for a recurrent network. It is not changed.
            hidden: `Hidden.hands` and `Hidden.seen`. The values are then the critic's, if it was compiled.
            observations: the vectors that `knowledge` was decoded from, if it was, from `checked_batch`.
        """
        packed_for, arguments = self._packed
        if packed_for is not rules:
            arguments = arguments if packed_for == rules else tuple(map(tuple, self.arguments(rules)))
            self._packed = rules, arguments
        rows, (players, _, _, _, memory_width, observation_width) = len(knowledge), arguments[1]
        logits, values = np.empty((rows, rules.num_actions), np.float32), np.empty(rows, np.float32)
        next_state = np.empty((rows, SLOTS * players, memory_width), np.float32) if memory_width else None
        if masks.shape != logits.shape or getattr(state, "shape", None) != getattr(next_state, "shape", None):
            raise ValueError(f"the masks or the state do not fit {rows} decisions of this network")
        if not (observation_width and rows):
            observations = _NO_ROWS
        layers, sizes, match = arguments
        is_finite = forward_rows(
            layers,
            sizes,
            match,
            np.ascontiguousarray(knowledge),
            np.ascontiguousarray(masks),
            encode_observations(knowledge) if observations is None else observations,
            truth_array(knowledge, *hidden) if hidden and "referee.0" in self._linears else _NO_ROWS,
            _NO_STATES if state is None else np.ascontiguousarray(state, np.float32),
            _NO_STATES if next_state is None else next_state,
            logits,
            values,
            _THREAD.workspace,
        )
        if not is_finite:
            raise ValueError(
                "NaN or an infinite number is in the outputs of SlotNetwork.forward. "
                "If it came in training, try a lower learning_rate"
            )
        return logits, values, next_state


def compile_network(
    network: Network, critic: bool = False, earlier: CompiledNetwork | None = None
) -> CompiledNetwork | None:
    """Compile the built-in network as it is now. None is for a network that only torch can run.

    Args:
        network: it must compute what `SlotNetwork` does: on the CPU, with its layers and no hooks.
        critic: compile the critic too, which must then be the built-in one or none.
        earlier: a compiled network to return if it still has the same weights.
    """
    linears = _linears_of(network, critic)
    if linears is None:
        return None
    assert isinstance(network, SlotNetwork)
    if earlier is not None and earlier.holds(linears):
        return earlier
    # A faulty network is left to torch, which names the fault. The kernel would miss a NaN on a zero input.
    is_sound = _fit_together(linears, network._full) and all(
        np.isfinite(part).all() for parts in linears.values() for part in parts
    )
    return CompiledNetwork(linears, network._full) if is_sound else None


def _runs_our_code(network: Network, critic: bool = False) -> bool:
    """Whether no method was overridden in a subclass or replaced on its class, and no global hook is set."""
    methods = [(type(network), name) for name in ((*_METHODS, "critic") if critic else _METHODS)]
    return not (_global_forward_hooks or _global_forward_pre_hooks) and all(
        _home_of(getattr(kind, name)).startswith(_ORIGINAL_MODULES) for kind, name in methods + _CALLED
    )


def _home_of(function: Any) -> str:
    """The module that defines it. `__module__` would not do, as `functools.wraps` copies that."""
    return getattr(function, "__globals__", {}).get("__name__", "")


def _is_plain(module: nn.Module) -> bool:
    """Whether this one module has no hooks, and no methods of its own."""
    return not (
        module._forward_hooks or module._forward_pre_hooks or vars(module).keys() & {*_METHODS, "critic"}
    )


def _linears_of(network: Network, critic: bool) -> Linears | None:
    """Views of the weights, unless anything that `forward` runs has been changed."""
    if not (isinstance(network, SlotNetwork) and _is_plain(network) and _runs_our_code(network, critic)):
        return None
    linears = {}
    for name, kinds in _MODULES.items():
        part = getattr(network, name, None)
        if (part is None and name in _OPTIONAL) or (name == "referee" and not critic):
            continue
        modules = dict(part.named_modules(prefix=name)) if isinstance(part, nn.Module) else {}
        if list(map(type, modules.values())) != kinds or not all(map(_is_plain, modules.values())):
            return None
        for path, layer in modules.items():
            if type(layer) is nn.Linear:
                weight, bias = layer.weight, layer.bias
                if not (_is_cpu_floats(weight) and _is_cpu_floats(bias)):
                    return None
                linears[path] = weight.detach().numpy(), bias.detach().numpy()
    return linears


def _is_cpu_floats(tensor: Any) -> bool:
    return type(tensor) is nn.Parameter and tensor.is_cpu and tensor.dtype == torch.float32


def _units(linears: Linears, name: str) -> int:
    return len(linears[name][1]) if name in linears else 0


def _sizes_of(linears: Linears, full: bool, players: int) -> Sizes:
    return Sizes(
        players, full, *(_units(linears, name) for name in ("trunk", "slot", "memory.gate.0", "raw.0"))
    )


def _fit_together(linears: Linears, full: bool) -> bool:
    """Kernels check no bounds, and a user may have put in a layer of another size."""
    slot_inputs, seat_inputs, table_inputs = FULL_SIZES if full else BASIC_SIZES
    width, slot, memory, observation = _sizes_of(linears, full, 2)[2:]
    hand, critic = slot + seat_inputs, _units(linears, "referee.0")
    shapes = {
        "memory.content.0": (memory, slot_inputs),
        "memory.gate.0": (memory, slot_inputs),
        "slot": (slot, slot_inputs + memory),
        "rival": (hand, hand),
        "mix": (width, 3 * hand + table_inputs),
        "clock": (width, CLOCK_SIZE),
        "raw.2": (width, observation),
        "trunk": (width, width),
        "heads": (2 * slot + 5, width),
        "target": (1, hand),
        "referee.0": (critic, width + TRUTH_SIZE),
        "referee.2": (1, critic),
    }
    return max(width, slot, memory, observation, critic) <= MAX_WIDTH and all(
        (weight.shape, bias.shape) == (shapes.get(name, weight.shape), weight.shape[:1])
        for name, (weight, bias) in linears.items()
    )


def _pack(linears: Linears, rivals: int) -> Layers:
    """Layers whose outputs are added, or whose inputs are the same, become one."""
    merged, hand = dict(linears), _units(linears, "rival")
    weight, bias = linears["mix"]
    own, most, mean, table = np.split(weight, [hand, 2 * hand, 3 * hand], axis=1)
    blocks = [own, most + mean, table] if rivals == 1 else [own, most, mean / rivals, table]
    clock, clock_bias = linears.get("clock", (np.zeros((len(bias), CLOCK_SIZE), np.float32), 0))
    blocks, bias = [*blocks, clock], bias + clock_bias
    if "raw.2" in linears:
        blocks, bias = [*blocks, linears["raw.2"][0]], bias + linears["raw.2"][1]
    merged["mix"] = np.hstack(blocks), bias
    if "memory.gate.0" in linears:
        (content, content_bias), (gate, gate_bias) = linears["memory.content.0"], linears["memory.gate.0"]
        merged["memory"] = np.vstack([content, gate / 2]), np.hstack([content_bias, gate_bias / 2])
    names = "memory", "slot", "rival", "raw.0", "mix", "trunk", "heads", "target", "referee.0", "referee.2"
    return Layers(*(pack_layer(*merged[name]) if name in merged else _NO_ROWS for name in names))


class Snapshots:
    """An agent's compiled network, which is compiled again whenever the network has changed."""

    def __init__(self, network: Network, is_shared: bool = False) -> None:
        self._network = network
        self._compiled: CompiledNetwork | None = None
        self.is_shared = is_shared  # The user has the network, so its weights must be compared at each call.

    def current(self) -> CompiledNetwork | None:
        if self.is_shared or self._compiled is None or not _runs_our_code(self._network):
            self._compiled = compile_network(self._network, earlier=self._compiled)
        return self._compiled

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshots, (self._network, self.is_shared)
