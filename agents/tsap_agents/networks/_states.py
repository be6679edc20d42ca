"""Recurrent states, kept apart for each game and seat."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class State(NamedTuple):
    """A recurrent network's state, for a batch of decisions that was flattened from [step, game].

    An owner is one seat of one game.
    """

    values: Tensor  # [owner, *shape], before the first step.
    owners: Tensor | None = None  # [step, game]: who decides. None for a single step, with one owner per row.
    starts: Tensor | None = None  # [step, game]: the owner's memory is blank before this decision.
    blank: Tensor | None = None

    @property
    def decisions(self) -> int:
        return len(self.values) if self.owners is None else self.owners.numel()


def as_array(state: Tensor) -> np.ndarray:
    """A state in NumPy, which has no bfloat16. Widening that to float32 loses nothing."""
    return (state.float() if state.dtype == torch.bfloat16 else state).numpy(force=True)


class StatesById:
    """A growing table of states, with a row for each id that has been seen."""

    def __init__(self, blank: np.ndarray) -> None:
        self._blank = blank
        self._row_of: dict[int, int] = {}
        self.values = np.empty((0, *blank.shape), blank.dtype)

    def rows(self, count: int, ids: np.ndarray | None, starts: np.ndarray | None) -> np.ndarray:
        """The rows of `values` for these ids, blanked where a game starts. Without ids, row i is id i."""
        names = list(range(count)) if ids is None else np.asarray(ids).tolist()
        if np.shape(names) != (count,) or len(set(names)) != count:
            raise ValueError(f"ids must be {count} different numbers, one for each observation")
        if starts is not None and np.shape(starts) != (count,):
            raise ValueError(f"starts must be {count} flags, one for each observation")
        rows = np.array([self._row_of.setdefault(name, len(self._row_of)) for name in names], np.int64)
        if len(self._row_of) > len(self.values):
            spare = np.broadcast_to(self._blank, (len(self._row_of), *self._blank.shape))
            self.values = np.concatenate([self.values, spare])
        if starts is not None:
            self.values[rows[np.asarray(starts, bool)]] = self._blank
        return rows
