"""What a trained agent thinks of positions."""

from typing import NamedTuple

import numpy as np


class Assessment(NamedTuple):
    """What `agent.assess` returns.

    Attributes:
        probabilities: [batch, actions]. Each row sums to 1, and is 0 where the mask is.
        values: [batch]. The reward that the seat expects: under "win", 0 is a fair share and 1 a sure win.
    """

    probabilities: np.ndarray
    values: np.ndarray
