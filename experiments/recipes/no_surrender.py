"""The shaped reward of the two-player champion's last stage: a seat that is far behind should play on.

There the match is all but lost whatever the seat does, so its equity cannot tell a call from anything else.
"""

from typing import Any

import numpy as np

FAR_BEHIND = 20  # Points, before the round.
PENALTY = 0.1  # A win pays 1.


def penalty(step: Any) -> np.ndarray:
    """[games, players]: what a seat pays if it calls from far behind, and so loses a match to points."""
    rules, penalties = step.rules, np.zeros_like(step.rewards)
    if rules.target_points:
        games = np.flatnonzero(step.dones & (step.knowledge["caller"] >= 0))
        known = step.knowledge[games]  # Its seats are counted from the one that moved.
        totals = np.rint(known["totals"][:, : rules.players] * rules.target_points)
        behind = totals[np.arange(len(games)), known["caller"]] - totals.min(axis=1)
        callers = (step.seats[games] + known["caller"]) % rules.players
        penalties[games, callers] = -PENALTY * ((behind >= FAR_BEHIND) & (step.rewards[games, callers] < 0))
    return penalties
