"""A seat's knowledge, in the terms that a person at the table would use."""

import numpy as np

from tsap_env import NUMBERS, Rules, layout
from tsap_env._observation.layout import TURN_UNIT
from tsap_env.bots._simple import UNKNOWN_WORTH


def summarise(observations: np.ndarray, rules: Rules) -> dict[str, np.ndarray]:
    """The seat's own turn from 1, and expected sums, in which a special or an unknown card counts 4.5."""
    parts = layout(rules)
    numbers = parts["cards"].read(observations)[..., :NUMBERS]
    unknown = 1 - numbers.sum(axis=-1)
    sums = (numbers @ np.arange(NUMBERS) + UNKNOWN_WORTH * unknown).sum(axis=-1)
    return {
        "turn": np.rint(parts["turn"].read(observations)[:, 0] * TURN_UNIT).astype(int) + 1,
        "has_extra_move": parts["extra_moves"].read(observations)[:, 0] > 0,
        "own_sum": sums[:, 0],
        "own_unknown": unknown[:, 0].sum(axis=-1).astype(int),
        "rival_sum": sums[:, 1:].min(axis=1),
    }
