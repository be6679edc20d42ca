"""The base class of all networks, and how the rest of the package builds and calls one."""

import math
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import is_parametrized

from tsap_agents.networks._copying import detached_copy
from tsap_agents.networks._imports import import_name
from tsap_agents.networks._inputs import Hidden, Inputs
from tsap_env import Batch, Rules

ILLEGAL_LOGIT = -1e8  # Not -inf, which makes the entropy NaN.
_LOWEST_LOGIT = (
    ILLEGAL_LOGIT / 10
)  # A network's own mask is raised to this, so that a legal action still wins.
BASE_OPTIONS = "_base_options"  # An option: defaults for the constructor that a subclass's own one calls.
VALUE_UNITS = {"win": 1.0, "margin": 8.0}  # A value of 1 is so much reward, to keep values near 1.
_LEAST_HIDDEN_UNITS = 32
_MOST_NAMED = 4  # Layers in one message.
_GENERATOR_LOCK = threading.RLock()


class Network(nn.Module):
    """A policy and a value in one torch module. Subclass it, and name the class in `TrainConfig(network=)`.

    Only `forward` is required. The constructor takes the rules, and then the config's `network_options`
    as keywords. It must build the same layers whenever it gets the same arguments.

    Args:
        rules: those that it is trained under.

    Attributes:
        rules: the same. The rules of the game at hand are `inputs.rules`.
        history_length: set it above 0 to get so many of the seat's last events as `inputs.history`.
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
        """The policy and the value for a batch of decisions, each from its own seat's knowledge.

        Returns:
            The logits, [batch, actions], which need no masking and may hold -inf, and the values, [batch].
        """
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, inputs)")

    def initial_state(self, rules: Rules) -> Tensor | None:
        """Define this to be recurrent, and call `inputs.recur` or `inputs.unroll` once in `forward`.

        Args:
            rules: those of the game at hand.

        Returns:
            One seat's state at the start of a game, in any shape and with no batch axis. It is not trained.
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
            Each loss by name, already scaled: one number, or one for each decision. It is logged as
            `train/NAME`.
        """
        return {}

    def hidden_matrices(self) -> list[nn.Parameter]:
        """Choose the weights that Muon trains. Adam trains the rest.

        Returns:
            By default, those of the linear layers with 32 inputs and outputs or more, but for the last
            and for any whose weight is computed, as under `spectral_norm`.
        """
        layers = [module for module in self.modules() if isinstance(module, nn.Linear)]
        wide = [
            layer for layer in layers if min(layer.in_features, layer.out_features) >= _LEAST_HIDDEN_UNITS
        ]
        return plain_weights(wide[:-1])

    def _has_critic(self) -> bool:
        """A class whose critic is optional can spare training the referee's view."""
        return True

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return detached_copy(self, vars(self) if is_parametrized(self) else self.__getstate__(), memo)


def plain_weights(layers: Iterable[nn.Module]) -> list[nn.Parameter]:
    return [one for layer in layers for name, one in layer.named_parameters() if name == "weight"]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Layers draw from torch's global generator: borrow it, one thread at a time."""
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def network_class(network: type[Network] | str) -> type[Network]:
    """A name is imported, so it must come from the user and not from a file."""
    found = import_name(network) if isinstance(network, str) else network
    if not (isinstance(found, type) and issubclass(found, Network)):
        raise ValueError(f"network must be a subclass of tsap_agents.Network, not {found!r}")
    return found


def build(kind: type[Network], rules: Rules, options: Mapping[str, Any]) -> Network:
    """A new network that remembers its options, for its checkpoints."""
    own = {name: value for name, value in options.items() if name != BASE_OPTIONS}
    try:
        if BASE_OPTIONS in options:
            network = object.__new__(kind)
            vars(network)[BASE_OPTIONS] = options[BASE_OPTIONS]
            kind.__init__(network, rules, **own)
        else:
            network = kind(rules, **own)
    except TypeError as error:
        raise ValueError(f"{kind.__name__} cannot be built with the options {own}: {error}") from error
    if not hasattr(network, "_options"):
        raise ValueError(f"{kind.__name__}.__init__ must call super().__init__(rules)")
    network._options = network._options | dict(options)
    if _lazy_weights(network):
        _materialize(network)
    return network


def _lazy_weights(network: Network) -> list[str]:
    tensors = (*network.named_parameters(), *network.named_buffers())
    return [name for name, tensor in tensors if nn.parameter.is_lazy(tensor)]


@torch.no_grad()
def _materialize(network: Network) -> None:
    """Lazy layers take their shapes from their first inputs, and an optimizer or a checkpoint needs them."""
    batch, blank = Batch(network.rules, 2, history=True), network.initial_state(network.rules)
    inputs = Inputs(
        batch.rules,
        knowledge=batch.knowledge,
        masks=batch.masks.copy(),
        histories=batch.histories,
        history_length=network.history_length,
        state=None if blank is None else torch.stack([blank] * batch.size),
    )
    hidden = Hidden(
        *map(torch.tensor, (batch.hands.astype("i8"), batch.deck_counts.astype("f4"), batch.seen))
    )
    run(network, inputs)
    network.critic(inputs, hidden)
    network.losses(inputs, hidden)
    if unused := _lazy_weights(network):
        raise ValueError(
            f"{type(network).__name__} never runs its lazy layer {_layers(unused)}: give it a size"
        )


def load_weights(module: nn.Module, weights: Mapping[str, Tensor], what: str, partly: bool = False) -> None:
    """Or raise a `ValueError` about `what` that names the layers. With `partly`, the module may have more."""
    ours = module.state_dict()
    try:
        missing, unexpected = module.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        missing, unexpected = (
            [name for name in ours if name not in weights],
            [name for name in weights if name not in ours],
        )
        faults = [
            f"{name} has the shape {list(ours[name].shape)}, not the stored {list(stored.shape)}"
            for name, stored in weights.items()
            if name in ours and ours[name].shape != stored.shape
        ][:_MOST_NAMED] or [str(error)]
    else:
        faults = []
    if unexpected:
        faults.append(f"it lacks the stored layer {_layers(unexpected)}")
    if missing and not partly:
        faults.append(f"nothing is stored for its layer {_layers(missing)}")
    if faults:
        raise ValueError(f"{what} does not fit {type(module).__name__} as it is now: {'; '.join(faults)}")


def _layers(weights: list[str]) -> str:
    names = list(dict.fromkeys(name.rpartition(".")[0] or name for name in weights))
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED} more" * (
        len(names) > _MOST_NAMED
    )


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
    """`forward`, with its results checked and in float32."""
    outputs, name = network(inputs), f"{type(network).__name__}.forward"
    if not isinstance(outputs, tuple | list) or len(outputs) != 2:
        raise ValueError(f"{name} must return (logits, values), not one {type(outputs).__name__}")
    if inputs._state is not None and inputs._next_state is None:
        raise ValueError(
            f"{name} must call inputs.recur or inputs.unroll, as the network has an initial_state"
        )
    if inputs._is_traced:
        return outputs[0].float().clamp(min=_LOWEST_LOGIT), outputs[1].float()
    return (
        checked(
            outputs[0],
            f"the logits from {name}",
            (len(inputs), inputs.rules.num_actions),
            floor=_LOWEST_LOGIT,
        ),
        checked(outputs[1], f"the values from {name}", (len(inputs),)),
    )


def checked(tensor: Any, what: str, *shapes: tuple[int, ...], floor: float | None = None) -> Tensor:
    """A user's tensor in float32, if it has one of these shapes and is finite, once raised to any `floor`."""
    if not isinstance(tensor, Tensor) or tensor.shape not in shapes:
        found = list(tensor.shape) if isinstance(tensor, Tensor) else type(tensor).__name__
        raise ValueError(
            f"{what} must have the shape {' or '.join(str(list(s)) for s in shapes)}, not {found}"
        )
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
