"""One small encoder for all slots, and logits read off each slot's own embedding.

Hands are summed and rivals pooled, so the same weights serve 2 to 6 players.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from tsap_agents.networks._features import OPTIONAL_INPUTS, SEAT_INPUTS, SLOT_INPUTS, TABLE_INPUTS, Features
from tsap_agents.networks._slot_memory import SlotMemory
from tsap_env import SLOTS

ILLEGAL_LOGIT = -1e8  # Not -inf, which makes the entropy NaN.
_GENERATOR_LOCK = threading.Lock()


class Shape(NamedTuple):
    width: int = 128
    slot_width: int = 32
    memory_width: int = 0  # 0 for a feed-forward network.


class Output(NamedTuple):
    logits: Tensor  # [action, batch]
    values: Tensor


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Layers draw their first weights from torch's global generator: borrow it, one thread at a time."""
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def _layer(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def _rectified(layer: nn.Linear, inputs: Tensor) -> Tensor:
    # Flat, because autograd copies the whole tensor to undo an in-place change to a view.
    return layer(inputs.flatten(0, -2)).relu_().unflatten(0, inputs.shape[:-1])


class SlotNetwork(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        width, slot_width, memory_width = shape
        hand_width = slot_width + SEAT_INPUTS
        self.memory = SlotMemory(memory_width) if memory_width else None
        self.slot = _layer(SLOT_INPUTS + memory_width, slot_width, 1.0)
        self.rival = _layer(hand_width, hand_width, 1.0)
        self.mix = _layer(3 * hand_width + TABLE_INPUTS, width, 1.0)
        self.think = _layer(width, width)
        # A query for own slots and one for the rivals'; draw, discard, end and call; the value.
        self.heads = _layer(width, 2 * slot_width + 5, 0.01)
        self.target = _layer(hand_width, 1, 0.01)
        with torch.no_grad():
            # An input that training never saw then has no effect, in place of a random one.
            self.rival.weight[:, -OPTIONAL_INPUTS:] = 0
            self.mix.weight[:, hand_width - OPTIONAL_INPUTS : hand_width] = 0
            self.mix.weight[:, -OPTIONAL_INPUTS:] = 0

    def forward(
        self, features: Features, state: Tensor | None = None, owners: Tensor | None = None
    ) -> tuple[Output, Tensor | None]:
        """`state` and `owners` are those of `SlotMemory`. By default each row has its own, blank at first."""
        inputs = features.slots
        if self.memory is not None:
            _, players, size, _ = inputs.shape
            state = self.memory.blank(size, players) if state is None else state
            owners = torch.arange(size, device=inputs.device)[None] if owners is None else owners
            recalled, state = self.memory(features, state, owners)
            inputs = torch.cat([inputs, recalled.to(inputs.dtype)], -1)
        slots = _rectified(self.slot, inputs)
        first, second, third, fourth = slots
        hands = torch.cat([first + second + third + fourth, features.seats], -1)
        own_hand, rival_hands = hands.split([1, len(hands) - 1])
        rivals = _rectified(self.rival, rival_hands)
        pooled = [rivals.squeeze(0)] * 2 if len(rivals) == 1 else [rivals.amax(0), rivals.mean(0)]
        summary = self.mix(torch.cat([own_hand.squeeze(0), *pooled, features.table], -1)).relu_()
        summary = self.think(summary).relu_()
        own_query, rival_query, plain = self.heads(summary).split([self.shape.slot_width] * 2 + [5], -1)

        # Take, keep, Peek and Swap are never legal together, so one score per own slot serves them all.
        queries = torch.stack([own_query, *[rival_query] * len(rivals)])
        own, theirs = (slots * queries).sum(-1).float().split([1, len(rivals)], dim=1)
        own, theirs = own.squeeze(1), theirs.transpose(0, 1)
        if len(rivals) > 1:
            theirs = theirs + self.target(rivals).float().transpose(1, 2)
        swaps = (own[None, :, None] + theirs[:, None]).reshape(len(rivals) * SLOTS * SLOTS, -1)
        draw, discard, end, call, value = plain.T.float().contiguous().split(1)
        logits = torch.cat([draw, own, own, discard, own, end, call, swaps])
        return Output(logits, value.squeeze(0)), state


def masked(logits: Tensor, masks: Tensor) -> Tensor:
    """`masks` holds 1 or 0 in the logits' number type: arithmetic is several times as fast as `where`."""
    return torch.add(logits, 1 - masks, alpha=ILLEGAL_LOGIT)
