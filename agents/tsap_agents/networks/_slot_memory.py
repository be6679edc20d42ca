"""The recurrent part: a state for each card on the table, which moves with the card."""

import torch
from torch import Tensor, nn

from tsap_agents.networks._features import Features
from tsap_agents.networks._inputs import Inputs


def _blend(sources: Tensor, content: Tensor, gate: Tensor, state: Tensor) -> Tensor:
    """All are [batch, place, unit]. A card's state comes from where it lay, and a new card's is zero."""
    carried = state.gather(1, sources.clamp(min=0).expand_as(state)) * (sources >= 0)
    return torch.lerp(carried, content, gate)


class SlotMemory(nn.Module):
    """A gated cell whose gates read the inputs alone, so that only a blend is left to do step by step."""

    def __init__(self, slot_inputs: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.content = nn.Sequential(nn.Linear(slot_inputs, size), nn.Tanh())
        gate = nn.Linear(slot_inputs, size)
        nn.init.constant_(gate.bias, -2.0)  # At first, mostly keep.
        self.gate = nn.Sequential(gate, nn.Sigmoid())

    def forward(self, features: Features, inputs: Inputs) -> Tensor:
        """What is recalled of each card, [slot, seat, batch, unit]."""
        slots = features.slots.flatten(0, 1).transpose(0, 1).contiguous()  # [batch, place, input]
        sources = features.sources.flatten(0, 1).transpose(0, 1).long()
        recalled = inputs.recur(_blend, sources, self.content(slots).float(), self.gate(slots).float())
        return recalled.transpose(0, 1).view(*features.slots.shape[:3], self.size)
