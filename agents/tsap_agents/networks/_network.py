"""The base class of all networks, and how the rest of the package builds, copies and calls one."""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import is_parametrized

from tsap_agents.networks._compiled.forward import ILLEGAL_LOGIT
from tsap_agents.networks._copying import detached_copy
from tsap_agents.networks._generator import NoiseStream, seeded
from tsap_agents.networks._imports import import_name
from tsap_agents.networks._inputs import Hidden, Inputs
from tsap_env import Batch, Rules

_LOWEST_LOGIT = -1e7  # A network's own mask is raised to this, so that a legal action still wins.
VALUE_UNITS = {"win": 1.0, "margin": 8.0}  # The reward that a value of 1 stands for, to keep values near 1.
# Two options that `build` reads itself, and does not pass to the constructor.
BASE_OPTIONS = "_base_options"  # Defaults for `SlotNetwork.__init__`, when a subclass's constructor calls it.
SEED_OPTION = "_seed"  # The seed of whatever else the constructor draws, besides the weights.
_LEAST_HIDDEN_UNITS = 32
_MOST_NAMED = 4  # Layers in one message.


class Network(nn.Module):
    """A policy and a value in one torch module. Subclass it, and name the class in `TrainConfig(network=)`.

    Only `forward` is required. The constructor takes the rules, and then the config's `network_options`
    as keywords. Loading calls it again, with torch seeded as before, and then restores `state_dict()`. So
    keep whatever changes in training in parameters or buffers. Saving checks that nothing is left out.

    Args:
        rules: the rules that it is trained under.

    Attributes:
        rules: the same. The rules of the games being played are `inputs.rules`.
        history_length: set it above 0 to get that many of the seat's last events as `inputs.history`.
        any_players: set it if the same weights serve 2 to 6 players.

    Example:
        >>> class Linear(Network):
        ...     def __init__(self, rules):
        ...         super().__init__(rules)
        ...         floats = tsap_env.observation_space(rules).shape[0]
        ...         self.layer = torch.nn.Linear(floats, rules.num_actions + 1)
        ...
        ...     def forward(self, inputs):
        ...         outputs = self.layer(inputs.observations)
        ...         return outputs[:, 1:], outputs[:, 0]
    """

    history_length: int = 0
    any_players: bool = False

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = Rules.resolve(rules)
        self._options: dict[str, Any] = {}

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Compute the policy and the value for a batch of decisions.

        Args:
            inputs: what each seat knows.

        Returns:
            The logits, [batch, actions], which need no masking and may hold -inf, and the values, [batch].
        """
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, inputs)")

    def initial_state(self, rules: Rules) -> Tensor | None:
        """Define this to be recurrent, and call `inputs.recur` or `inputs.unroll` once in `forward`.

        Args:
            rules: the rules of the games being played.

        Returns:
            One seat's state at the start of a game: one tensor, with no batch axis. It is not trained.
            None, the default, makes a feed-forward network.
        """
        return None

    def critic(self, inputs: Inputs, hidden: Hidden) -> Tensor | None:
        """Define this to estimate values from the referee's view. It runs in training only, after `forward`.

        Advantages then come from these values. Those of `forward` are still trained, for `assess`.

        Args:
            inputs: what `forward` got, with whatever it left in `inputs.saved`.
            hidden: the true cards.

        Returns:
            The values, [batch], or None to use those of `forward`.
        """
        return None

    def losses(self, inputs: Inputs, hidden: Hidden) -> Mapping[str, Tensor]:
        """Define this to add losses to PPO's. It runs for each minibatch, after `forward`.

        Args:
            inputs: what `forward` got, with whatever it left in `inputs.saved`.
            hidden: the true cards.

        Returns:
            Each loss by name, already scaled, with a number for each decision. It is logged as `train/NAME`.
        """
        return {}

    def hidden_matrices(self) -> list[nn.Parameter]:
        """Choose the weights that Muon trains. Adam trains the rest.

        Returns:
            By default, those of the linear layers that have at least 32 inputs and 32 outputs, except
            the last one and any whose weight is computed, as under `spectral_norm`.
        """
        layers = [module for module in self.modules() if isinstance(module, nn.Linear)]
        wide = [
            layer for layer in layers if min(layer.in_features, layer.out_features) >= _LEAST_HIDDEN_UNITS
        ]
        return plain_weights(wide[:-1])

    def _has_critic(self) -> bool:
        """A class whose critic is optional says here whether training must collect the referee's view."""
        return True

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return detached_copy(self, vars(self) if is_parametrized(self) else self.__getstate__(), memo)


def plain_weights(layers: Iterable[nn.Module]) -> list[nn.Parameter]:
    return [weight for layer in layers for name, weight in layer.named_parameters() if name == "weight"]


@contextmanager
def float32_by_default() -> Iterator[None]:
    """A network's inputs are float32, so it is built and run with that as torch's default dtype."""
    outer = torch.get_default_dtype()
    if outer == torch.float32:  # `torch.export` cannot follow a change of the default.
        yield
        return
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(outer)


def network_class(network: type[Network] | str) -> type[Network]:
    """Find a network's class. A name is imported, so it must come from the user and not from a file."""
    found = import_name(network) if isinstance(network, str) else network
    if not (isinstance(found, type) and issubclass(found, Network)):
        raise ValueError(f"network must be a subclass of tsap_agents.Network, not {found!r}")
    return found


def build(kind: type[Network], rules: Rules, options: Mapping[str, Any]) -> Network:
    """Make a network whose weights come from torch's last seed. Call it inside `seeded`.

    Its `_options` are enough to build it again, with the same random attributes, such as a fixed projection.
    """
    seed = torch.initial_seed()
    network = _construct(kind, rules, options, options.get(SEED_OPTION, seed))
    if options.get(SEED_OPTION, seed) != seed:
        network.load_state_dict(_construct(kind, rules, options, seed).state_dict())
    return network


@float32_by_default()
def _construct(kind: type[Network], rules: Rules, options: Mapping[str, Any], seed: int) -> Network:
    keywords = {name: value for name, value in options.items() if name not in (BASE_OPTIONS, SEED_OPTION)}
    with seeded(seed):
        try:
            if BASE_OPTIONS in options:
                network = object.__new__(kind)
                setattr(network, BASE_OPTIONS, options[BASE_OPTIONS])
                kind.__init__(network, rules, **keywords)
            else:
                network = kind(rules, **keywords)
        except TypeError as error:
            raise ValueError(
                f"{kind.__name__} cannot be built with the options {keywords}: {error}"
            ) from error
        if not hasattr(network, "_options"):
            raise ValueError(f"{kind.__name__}.__init__ must call super().__init__(rules)")
        blank_state(network, rules)
        if _lazy_weights(network):
            _size_lazy_layers(network)
    network._options = network._options | dict(options)
    if not kind.__init__.__module__.startswith("tsap_agents."):  # Our constructors draw only weights.
        network._options[SEED_OPTION] = seed
    return network


@float32_by_default()
def blank_state(network: Network, rules: Rules) -> Tensor | None:
    """The network's `initial_state`, checked and without a graph."""
    state = network.initial_state(rules)
    if state is not None and not isinstance(state, Tensor):
        raise ValueError(
            f"{type(network).__name__}.initial_state must return one tensor, not a {type(state).__name__}. "
            "Join several with torch.stack or torch.cat, as tsap_agents.networks.LSTM does"
        )
    return None if state is None else state.detach()


def first_decisions(network: Network) -> tuple[Inputs, Hidden]:
    batch, blank = Batch(network.rules, 2, history=True), blank_state(network, network.rules)
    inputs = Inputs(
        batch.rules,
        knowledge=batch.knowledge,
        masks=batch.masks.copy(),
        histories=batch.histories,
        history_length=network.history_length,
        state=None if blank is None else torch.stack([blank] * batch.size),
    )
    truth = batch.hands.astype(np.int64), batch.deck_counts.astype(np.float32), batch.seen
    return inputs, Hidden(*map(torch.tensor, truth))


def _lazy_weights(network: Network) -> list[str]:
    tensors = (*network.named_parameters(), *network.named_buffers())
    return [name for name, tensor in tensors if nn.parameter.is_lazy(tensor)]


@torch.no_grad()
def _size_lazy_layers(network: Network) -> None:
    """Lazy layers take their shapes from their first inputs, and an optimizer or a checkpoint needs them."""
    inputs, hidden = first_decisions(network)
    run(network, inputs)
    network.critic(inputs, hidden)
    network.losses(inputs, hidden)
    if unused := _lazy_weights(network):
        name = type(network).__name__
        raise ValueError(f"{name} never runs its lazy layer {_layer_names(unused)}: give it a size")


def uncompiled(network: Network) -> Network:
    """The network itself, if it was wrapped by `torch.compile`."""
    return getattr(network, "_orig_mod", network)


def frozen_copy(network: Network) -> Network:
    """Copy a network to the CPU, or refuse if training the original would change the copy."""
    network = uncompiled(network)
    name = type(network).__name__
    try:
        twin = copy.deepcopy(network).cpu().eval()
    except (TypeError, RuntimeError) as error:
        raise ValueError(f"{name} cannot be copied, as snapshots and checkpoints need: {error}") from error
    trained = {key: weight for key, weight in network.named_parameters() if weight.requires_grad}
    trial = copy.deepcopy(twin).requires_grad_(False)  # A pass may change the network that makes it.
    with torch.enable_grad(), NoiseStream(0).in_use():
        total = sum(output.sum() for output in run(trial, first_decisions(trial)[0]))
    if trained and isinstance(total, Tensor) and total.requires_grad:
        gradients = torch.autograd.grad(total, list(trained.values()), allow_unused=True)
        if shared := [key for key, gradient in zip(trained, gradients, strict=True) if gradient is not None]:
            raise ValueError(
                f"a copy of {name} would still use the original's layer {_layer_names(shared)}, and change "
                "with it. Reach that layer through self, not through a global, a weak reference or an object "
                "that a function has captured"
            )
    return twin


def weights_of(module: nn.Module) -> dict[str, Tensor]:
    """The `state_dict()`, with the same names whether or not any part is under `torch.compile`."""
    return {_plain_name(name): tensor for name, tensor in module.state_dict().items()}


def _plain_name(name: str) -> str:
    return name.replace("_orig_mod.", "")


def load_weights(module: nn.Module, weights: Mapping[str, Tensor], what: str, partly: bool = False) -> None:
    """Load them, or raise a `ValueError` that names the layers. With `partly`, the module may have more."""
    own_names = {_plain_name(name): name for name in module.state_dict()}
    weights = {own_names.get(_plain_name(name), name): tensor for name, tensor in weights.items()}
    ours, faults = module.state_dict(), []
    try:  # This comes first, as a layer may adapt itself to what is stored.
        missing, unexpected = module.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        missing = [name for name in ours if name not in weights]
        unexpected = [name for name in weights if name not in ours]
        faults = [
            f"{name} has the shape {list(ours[name].shape)}, not the stored {list(stored.shape)}"
            for name, stored in weights.items()
            if name in ours and ours[name].shape != stored.shape
        ][:_MOST_NAMED] or [str(error)]
    if unexpected:
        faults.append(f"it lacks the stored layer {_layer_names(unexpected)}")
    if missing and not partly:
        faults.append(f"nothing is stored for its layer {_layer_names(missing)}")
    if faults:
        raise ValueError(f"{what} does not fit {type(module).__name__} as it is now: {'; '.join(faults)}")


def _layer_names(weights: list[str]) -> str:
    names = list(dict.fromkeys(name.rpartition(".")[0] or name for name in weights))
    listed = ", ".join(names[:_MOST_NAMED])
    return listed if len(names) <= _MOST_NAMED else f"{listed} and {len(names) - _MOST_NAMED} more"


def check_players(network: Network, players: int) -> None:
    if not network.any_players and players != network.rules.players:
        raise ValueError(
            f"this {type(network).__name__} is for {network.rules.players} players, not {players}. "
            "A network that fits every table sets any_players = True"
        )


def sees_hidden(network: Network) -> bool:
    """Whether training must keep the referee's view for it."""
    kind = type(network)
    return kind.losses is not Network.losses or (kind.critic is not Network.critic and network._has_critic())


def run(network: Network, inputs: Inputs) -> tuple[Tensor, Tensor]:
    """Call `forward`, and return its logits and values, checked and in float32."""
    with float32_by_default():
        outputs = network(inputs)
    name = f"{type(uncompiled(network)).__name__}.forward"
    if not isinstance(outputs, tuple | list) or len(outputs) != 2:
        raise ValueError(f"{name} must return (logits, values), not one {type(outputs).__name__}")
    if inputs._state is not None and inputs._next_state is None:
        raise ValueError(f"{name} must call inputs.recur or inputs.unroll, as it has an initial_state")
    logits, values = outputs
    if inputs._is_traced:
        return logits.float().clamp(min=_LOWEST_LOGIT), values.float()
    rows, actions = len(inputs), inputs.rules.num_actions
    logits = checked(logits, f"the logits from {name}", (rows, actions), floor=_LOWEST_LOGIT)
    return logits, checked(values, f"the values from {name}", (rows,))


def checked(tensor: Any, what: str, *shapes: tuple[int, ...], floor: float | None = None) -> Tensor:
    """Check that a user's tensor has one of these shapes and is finite, once raised to any `floor`."""
    if not isinstance(tensor, Tensor) or tensor.shape not in shapes:
        found = list(tensor.shape) if isinstance(tensor, Tensor) else type(tensor).__name__
        raise ValueError(
            f"{what} must have the shape {' or '.join(str(list(s)) for s in shapes)}, not {found}"
        )
    if tensor.is_complex():
        raise ValueError(f"{what} must be real, not complex: take .real or .abs()")
    tensor = tensor.float()
    total = tensor.detach().sum().item()  # One pass, and no tensor of flags.
    if floor is not None and total < floor:
        return checked(tensor.clamp(min=floor), what, *shapes)
    if not math.isfinite(total):
        kind = "NaN" if tensor.isnan().any() else "an infinite number"
        raise ValueError(f"{kind} is in {what}. If it came in training, try a lower learning_rate")
    return tensor


def masked(logits: Tensor, masks: Tensor) -> Tensor:
    """`masks` holds 1 or 0 in the logits' number type: arithmetic is several times as fast as `where`."""
    return torch.add(logits, 1 - masks, alpha=ILLEGAL_LOGIT)
