"""A rollout's decisions, regrouped into sequences: those of one seat in one game, in order.

A seat's game is much shorter than a rollout, so a memory that runs along all the sequences side by side
takes fewer and wider steps than one that follows the rollout, and never has to be reset.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from tsap_agents.networks._states import State

_GROUPS = 4  # Sequences are padded in groups of similar length. One group would be about half padding.


def recur(cell: Callable[..., Tensor], tensors: Sequence[Tensor], state: State) -> tuple[Tensor, Tensor]:
    """The state after each decision, and each owner's after its last: for one step, or along a rollout."""
    if state.owners is not None:
        return Sequences(state).recur(cell, tensors)
    after = cell(*tensors, state.values)
    return after, after


class Sequences:
    """The sequences of a rollout, longest first."""

    def __init__(self, state: State) -> None:
        states, owners, starts, blank = state
        assert owners is not None and starts is not None and blank is not None
        owners, self._rows = owners.flatten().sort(stable=True)  # Now each sequence lies in one piece.
        starts, new_owners = starts.flatten()[self._rows], owners.diff(prepend=owners[:1] - 1) != 0
        firsts = (starts | new_owners).nonzero().squeeze(1)
        lengths = firsts.diff(append=firsts.new_tensor([len(owners)]))
        self._lengths, order = lengths.sort(descending=True, stable=True)
        self._firsts = firsts[order]
        self._before = states.index_select(0, owners[self._firsts])
        self._before[starts[self._firsts]] = blank
        lasts = new_owners.roll(-1)
        self._states, self._last_owners, self._last_rows = states, owners[lasts], self._rows[lasts]

    def recur(self, cell: Callable[..., Tensor], tensors: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The state after each decision, and each owner's after the rollout."""
        rows, is_real = self._padded(slice(None))
        rows, counts = rows.T[is_real.T], is_real.sum(0).tolist()
        by_step = [tensor.index_select(0, rows).split(counts) for tensor in tensors]
        state, states = self._before, []
        for count, *given in zip(counts, *by_step, strict=True):
            state = cell(*given, state if count == len(state) else state[:count])
            states.append(state)
        after = torch.cat(states).index_select(0, rows.argsort())
        return after, self._states.index_copy(0, self._last_owners, after[self._last_rows])

    def unroll(self, layer: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]], tensor: Tensor) -> Tensor:
        """The layer's output for each decision."""
        groups = torch.arange(len(self._lengths), device=tensor.device).chunk(_GROUPS)
        padded = [self._padded(group) for group in groups]
        rows, is_real = (
            torch.cat([tensor.flatten() for tensor in part]) for part in zip(*padded, strict=True)
        )
        pieces = tensor.index_select(0, rows).split([grid.numel() for grid, _ in padded])
        outputs = [
            layer(piece.unflatten(0, grid.shape), self._before[group])[0].flatten(0, 1)
            for piece, (grid, _), group in zip(pieces, padded, groups, strict=True)
        ]
        return torch.cat(outputs).index_select(0, is_real.nonzero().squeeze(1)[rows[is_real].argsort()])

    def _padded(self, chosen: Tensor | slice) -> tuple[Tensor, Tensor]:
        """The rows of some sequences, [sequence, time], each padded with its last; and which are real."""
        firsts, lengths = self._firsts[chosen, None], self._lengths[chosen, None]
        times = torch.arange(int(lengths[0]), device=lengths.device)
        return self._rows[firsts + times.minimum(lengths - 1)], times < lengths
