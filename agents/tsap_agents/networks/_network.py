"""The base class of all networks, and how the rest of the package builds and calls one."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from tsap_agents.networks._imports import import_name
from tsap_agents.networks._inputs import Hidden, Inputs
from tsap_env import Rules

ILLEGAL_LOGIT = -1e8  # Not -inf, which makes the entropy NaN.
VALUE_UNITS = {"win": 1.0, "margin": 8.0}  # A value of 1 is so much reward, to keep values near 1.
_LEAST_HIDDEN_UNITS = 32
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
        """Judge a batch of decisions, each from its own seat's knowledge.

        Returns:
            The logits, [batch, actions] and unmasked, and the values, [batch].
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
            By default, those of the linear layers with 32 inputs and outputs or more, but for the last.
        """
        layers = [module for module in self.modules() if isinstance(module, nn.Linear)]
        wide = [layer for layer in layers if min(layer.weight.shape) >= _LEAST_HIDDEN_UNITS]
        return [layer.weight for layer in wide[:-1]]  # type: ignore[misc]

    def _has_critic(self) -> bool:
        """A class whose critic is optional can spare training the referee's view."""
        return True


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
    try:
        network = kind(rules, **options)
    except TypeError as error:
        raise ValueError(f"{kind.__name__} cannot be built with the options {options}: {error}") from error
    if not hasattr(network, "_options"):
        raise ValueError(f"{kind.__name__}.__init__ must call super().__init__(rules)")
    network._options = network._options | dict(options)
    return network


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
        return outputs[0].float(), outputs[1].float()
    return (
        checked(outputs[0], f"the logits from {name}", (len(inputs), inputs.rules.num_actions)),
        checked(outputs[1], f"the values from {name}", (len(inputs),)),
    )


def checked(tensor: Any, what: str, *shapes: tuple[int, ...]) -> Tensor:
    """A user's tensor in float32, if it has one of these shapes and is finite."""
    if not isinstance(tensor, Tensor) or tensor.shape not in shapes:
        found = list(tensor.shape) if isinstance(tensor, Tensor) else type(tensor).__name__
        raise ValueError(
            f"{what} must have the shape {' or '.join(str(list(s)) for s in shapes)}, not {found}"
        )
    tensor = tensor.float()
    if not tensor.detach().sum().isfinite():  # One pass, and no tensor of flags.
        kind = "NaN" if tensor.isnan().any() else "an infinite number"
        raise ValueError(f"{kind} is in {what}. If it came in training, try a lower learning_rate")
    return tensor


def masked(logits: Tensor, masks: Tensor) -> Tensor:
    """`masks` holds 1 or 0 in the logits' number type: arithmetic is several times as fast as `where`."""
    return torch.add(logits, 1 - masks, alpha=ILLEGAL_LOGIT)
