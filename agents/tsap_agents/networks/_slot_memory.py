"""The recurrent part: a state for each card on the table, which moves with the card."""

import torch
from torch import Tensor, nn

from tsap_agents.networks._features import SLOT_INPUTS, Features
from tsap_env import SLOTS


class SlotMemory(nn.Module):
    """A gated cell whose gates read the inputs alone, so that only a blend is left to do step by step.

    A new card starts from zero. A deal makes every card new, so nothing needs resetting between games.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.content = nn.Sequential(nn.Linear(SLOT_INPUTS, size), nn.Tanh())
        gate = nn.Linear(SLOT_INPUTS, size)
        nn.init.constant_(gate.bias, -2.0)  # At first, mostly keep.
        self.gate = nn.Sequential(gate, nn.Sigmoid())

    def blank(self, owners: int, players: int) -> Tensor:
        return torch.zeros(owners, SLOTS * players, self.size, device=next(self.parameters()).device)

    def forward(self, features: Features, state: Tensor, owners: Tensor) -> tuple[Tensor, Tensor]:
        """Run over time. `owners[time, game]` is the row of `state` that belongs to the seat deciding.

        The features' batch axis is (time, game), flattened. Returns what is recalled of each slot, in
        the shape of `features.slots`, and the last state.
        """
        places, steps = state.shape[1], len(owners)

        def by_time(values: Tensor) -> Tensor:
            return values.reshape(places, steps, owners.shape[1], -1).transpose(0, 1).flatten(1, 2)

        # The states form one table of rows, with a last row of zeros for the new cards.
        rows = torch.cat([state.flatten(0, 1), state.new_zeros(1, self.size)])
        first_row = (owners * places).repeat(1, places)
        writes = first_row + torch.arange(places, device=state.device).repeat_interleave(owners.shape[1])
        sources = by_time(features.sources).squeeze(-1)
        reads = torch.where(sources < 0, len(rows) - 1, first_row + sources)
        inputs = by_time(features.slots)
        recalled = []
        for read, write, content, gate in zip(
            reads, writes, self.content(inputs).float(), self.gate(inputs).float(), strict=True
        ):
            recalled.append(torch.lerp(rows.index_select(0, read), content, gate))
            rows = rows.index_copy(0, write, recalled[-1])
        by_place = torch.stack(recalled).unflatten(1, (places, -1)).transpose(0, 1)
        return by_place.reshape(*features.slots.shape[:-1], self.size), rows[:-1].view_as(state)
