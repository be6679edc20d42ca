"""What a trained agent thinks of positions."""

from typing import Any, NamedTuple, Self

import numpy as np


class _Pair(NamedTuple):
    probabilities: np.ndarray
    values: np.ndarray


class Assessment(_Pair):
    """What `agent.assess` returns. It unpacks as `probabilities, values`.

    Attributes:
        probabilities: [batch, actions]. Each row sums to 1, and is 0 where the mask is.
        values: [batch]. The reward that the seat expects: under "win", 0 is a fair share and 1 a sure win.
        state: [batch, *shape], a recurrent network's state after these decisions, or None.
    """

    state: np.ndarray | None = None

    def __new__(cls, probabilities: np.ndarray, values: np.ndarray, state: np.ndarray | None = None) -> Self:
        assessment = super().__new__(cls, probabilities, values)
        assessment.state = state
        return assessment

    def _replace(self, **changes: Any) -> Self:
        fields: dict[str, Any] = self._asdict() | {"state": self.state} | changes
        return type(self)(**fields)
