"""The built-in network."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec

import torch
from torch import Tensor, nn

from tsap_agents._migrations.checkpoints import Shape, upgrade_slot_network  # noqa: F401 (pickles name Shape)
from tsap_agents.networks._compiled.forward import CLOCK_SIZE, MAX_WIDTH
from tsap_agents.networks._features import BASIC_SIZES, FULL_SIZES, SEAT_NAMES, SLOT_NAMES, TABLE_NAMES
from tsap_agents.networks._inputs import Hidden, Inputs
from tsap_agents.networks._network import BASE_OPTIONS, Network, float32_by_default, plain_weights
from tsap_agents.networks._slot_memory import SlotMemory
from tsap_agents.networks._truth import TRUTH_SIZE, truth_of
from tsap_env import SLOTS, Rules, observation_space
from tsap_env._support.checks import one_of, true_or_false, whole_number

_TRUNK = "think"  # Its name in stored weights.
# These features of the seats and the table are zero under the default rules.
_OPTIONAL_INPUTS = (
    *("total", "wins", "to_target", "behind", "far_behind"),
    *("near_target", "over_target", "win_lead", "near_win"),
    *("match_progress", "open_cards", "root_penalty", "points_count", "wins_count", "more_rounds", "penalty"),
)
_Arguments = ParamSpec("_Arguments")


def _layer(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def _zero_at_first(inputs: int, units: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_layer(inputs, units), nn.ReLU(), _layer(units, outputs, 0.0))


def _zero_optional_inputs(weights: Tensor, names: tuple[str, ...]) -> None:
    """An input that training never sees then has no effect, rather than a random one."""
    weights[:, [at for at in range(weights.shape[1]) if names[at] in _OPTIONAL_INPUTS]] = 0


def _rectified(layer: nn.Linear, inputs: Tensor) -> Tensor:
    # Flat, because autograd copies the whole tensor to undo an in-place change to a view.
    return layer(inputs.flatten(0, -2)).relu_().view(*inputs.shape[:-1], layer.out_features)


def _call_clock(table: Tensor, rules: Rules) -> Tensor:
    """[batch, CLOCK_SIZE]: whether calls are closed, for how long yet, and for how long they have been."""
    age = table[:, TABLE_NAMES.index("age")].float()
    turn, opens = (3 * age / (2 - age)).round(), rules.earliest_call - 1
    to_wait, waited = (opens - turn).clamp(min=0), turn.clamp(max=opens)
    return torch.stack([to_wait.clamp(max=1), 2 * to_wait / (to_wait + 3), 2 * waited / (waited + 3)], -1)


def _taking_base_options(constructor: Callable[_Arguments, None]) -> Callable[_Arguments, None]:
    """Fill in the arguments that a subclass's constructor does not pass on, from those that `build` left."""

    @functools.wraps(constructor)
    def construct(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> None:
        given = inspect.signature(constructor).bind(*arguments, **options).arguments
        constructor(**vars(given["self"]).pop(BASE_OPTIONS, {}) | given)  # type: ignore[call-arg]

    return construct


class SlotNetwork(Network):
    """One small encoder for all slots, and logits read off each slot's own embedding.

    Hands are summed and rivals pooled, so the same weights serve 2 to 6 players. In training, a subclass
    gets the config's shape for each of these arguments that its own constructor does not pass on.

    Args:
        rules: the rules that it is trained under.
        width: units in the shared layers. `forward` leaves the last one's in `inputs.saved["summary"]`.
        slot_width: units that describe one slot. They are left in `inputs.saved["slots"]`, as
            [4, players, batch, slot_width].
        memory_width: units of recurrent state for each card on the table, or 0 for none.
        features: "full", or "basic" for fewer of them.
        observation_width: units of a layer that reads the whole observation, or 0 for none. It ties the
            network to one number of players.
        critic_width: units of a critic that sees the hidden cards, or 0 for none.
        call_clock: tell it when calls open, so that one network can learn several values of `earliest_call`.
    """

    @float32_by_default()
    @_taking_base_options
    def __init__(
        self,
        rules: Rules,
        width: int = 128,
        slot_width: int = 32,
        memory_width: int = 0,
        features: str = "full",
        observation_width: int = 0,
        critic_width: int = 0,
        call_clock: bool = False,
    ) -> None:
        super().__init__(rules)
        self._shape: dict[str, Any] = {
            "width": whole_number("width", width, 1, MAX_WIDTH),
            "slot_width": whole_number("slot_width", slot_width, 1, MAX_WIDTH),
            "features": one_of("features", features, ("full", "basic")),
            "memory_width": whole_number("memory_width", memory_width, 0, MAX_WIDTH),
            "observation_width": whole_number("observation_width", observation_width, 0, MAX_WIDTH),
            "critic_width": whole_number("critic_width", critic_width, 0, MAX_WIDTH),
            "call_clock": true_or_false("call_clock", call_clock),
        }
        self.any_players = not observation_width
        self._full = self._shape["features"] == "full"
        slot_inputs, seat_inputs, table_inputs = FULL_SIZES if self._full else BASIC_SIZES
        hand_width = slot_width + seat_inputs
        self.memory = SlotMemory(slot_inputs, memory_width) if memory_width else None
        self.slot = _layer(slot_inputs + memory_width, slot_width, 1.0)
        self.rival = _layer(hand_width, hand_width, 1.0)
        self.mix = _layer(3 * hand_width + table_inputs, width, 1.0)
        self.add_module(_TRUNK, _layer(width, width))
        # A query for own slots and one for the rivals'; draw, discard, end and call; the value.
        self.heads = _layer(width, 2 * slot_width + 5, 0.01)
        self.target = _layer(hand_width, 1, 0.01)
        floats = observation_space(self.rules).shape[0]
        self.raw = _zero_at_first(floats, observation_width, width) if observation_width else None
        self.referee = _zero_at_first(width + TRUTH_SIZE, critic_width, 1) if critic_width else None
        self.clock = _layer(CLOCK_SIZE, width, 0.0) if call_clock else None
        with torch.no_grad():
            seat_columns, table_columns = slice(slot_width, hand_width), slice(3 * hand_width, None)
            _zero_optional_inputs(self.rival.weight[:, seat_columns], SEAT_NAMES)
            _zero_optional_inputs(self.mix.weight[:, seat_columns], SEAT_NAMES)
            _zero_optional_inputs(self.mix.weight[:, table_columns], TABLE_NAMES)
            if self._full:
                self.slot.weight[:, SLOT_NAMES.index("face_up")] *= 0
        if type(self).__init__ is SlotNetwork.__init__:  # A subclass's constructor takes other options.
            self._options = dict(self._shape)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgrade_slot_network(state))

    @property
    def trunk(self) -> nn.Linear:
        """The last shared layer, which the heads read."""
        return getattr(self, _TRUNK)

    def initial_state(self, rules: Rules) -> Tensor | None:
        """Zeros for each card on the table, if `memory_width` is above 0."""
        return None if self.memory is None else torch.zeros(SLOTS * rules.players, self.memory.size)

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights between the slots' encoder and the heads."""
        return plain_weights([self.rival, self.mix, self.trunk])

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The logits and the values, as `Network.forward` describes them."""
        features, others = inputs.features(self._full), inputs.rules.players - 1
        described = features.slots
        if self.memory is not None:
            described = torch.cat([described, self.memory(features, inputs)], -1)
        slots = _rectified(self.slot, described)  # [slot, seat, batch, slot_width]
        first, second, third, fourth = slots.unbind()
        hands = torch.cat([first + second + third + fourth, features.seats], -1)  # [seat, batch, hand_width]
        own_hand, rival_hands = hands.split([1, others])
        rivals = _rectified(self.rival, rival_hands)  # [rival, batch, hand_width]
        mixed = self._mix(own_hand.squeeze(0), rivals, features.table, others)  # [batch, width]
        if self.raw is not None:
            mixed = mixed + self.raw(inputs.observations)
        if self.clock is not None:
            mixed = mixed + self.clock(_call_clock(features.table, inputs.rules))
        summary = self.trunk(mixed.relu_()).relu_()  # [batch, width]
        own_query, rival_query, plain = self.heads(summary).split([self.slot.out_features] * 2 + [5], -1)

        # Take, keep, Peek and Swap are never legal together, so one score per own slot serves them all.
        queries = torch.stack([own_query, *[rival_query] * others])  # [seat, batch, slot_width]
        own, theirs = (slots * queries).sum(-1).float().split([1, others], dim=1)
        own, theirs = own.squeeze(1), theirs.transpose(0, 1)  # [slot, batch] and [rival, slot, batch]
        if others > 1:
            theirs = theirs + self.target(rivals).float().transpose(1, 2)
        swaps = (own[None, :, None] + theirs[:, None]).flatten(0, 2)  # [rival * slot * slot, batch]
        draw, discard, end, call, value = plain.T.float().contiguous().split(1)  # Each [1, batch].
        logits = torch.cat([draw, own, own, discard, own, end, call, swaps])  # [action, batch]
        inputs.saved |= {"slots": slots, "summary": summary, "values": value.squeeze(0)}
        return logits.T, value.squeeze(0)

    def _mix(self, own_hand: Tensor, rivals: Tensor, table: Tensor, others: int) -> Tensor:
        if others > 1:
            return self.mix(torch.cat([own_hand, rivals.amax(0), rivals.mean(0), table], -1))
        # One rival is its own maximum and mean, so their two blocks of weights add up to one.
        of_own, of_most, of_mean, of_table = self.mix.weight.split(
            [self.rival.out_features] * 3 + [table.shape[1]], 1
        )
        weight = torch.cat([of_own, of_most + of_mean, of_table], 1)
        return nn.functional.linear(
            torch.cat([own_hand, rivals.squeeze(0), table], -1), weight, self.mix.bias
        )

    def critic(self, inputs: Inputs, hidden: Hidden) -> Tensor | None:
        """The seat's own estimate, corrected from the true cards, if `critic_width` is above 0."""
        if self.referee is None:
            return None
        seen = [inputs.saved["summary"].detach(), truth_of(inputs.knowledge, hidden)]
        return inputs.saved["values"].detach() + self.referee(torch.cat(seen, -1)).squeeze(-1)

    def _has_critic(self) -> bool:
        return self.referee is not None or type(self).critic is not SlotNetwork.critic


def shaping_options(kind: type[Network], shape: Mapping[str, Any]) -> dict[str, Any]:
    """The options for `build` that give this shape to a `SlotNetwork` or a subclass. Others get none."""
    if not issubclass(kind, SlotNetwork):
        return {}
    has_own_state = kind.initial_state is not SlotNetwork.initial_state  # A network has one state.
    shape = {name: value for name, value in shape.items() if not (name == "memory_width" and has_own_state)}
    return shape if kind.__init__ is SlotNetwork.__init__ else {BASE_OPTIONS: shape}
