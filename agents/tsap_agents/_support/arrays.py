"""Arrays of several widths."""

from collections.abc import Sequence

import numpy as np


def side_by_side(arrays: Sequence[np.ndarray], axis: int = 0, fill: int = 0) -> np.ndarray:
    """Join arrays whose last axes differ, as at several table sizes, with `fill` after the shorter ones."""
    width = max(array.shape[-1] for array in arrays)
    padded = [
        np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, width - array.shape[-1])], constant_values=fill)
        for array in arrays
    ]
    return np.concatenate(padded, axis)
