"""The baselines, and what an agent is. A baseline reads only what its seat knows, so it cannot cheat.

Attributes:
    NAMES: the baselines that `make` knows.
"""

from tsap_env.bots._agent import Agent, ask, checked_batch, identify, needs_history, with_own_memory
from tsap_env.bots._names import NAMES, as_agent, as_opponents, make
from tsap_env.bots._tuning import Tuning

__all__ = [
    "NAMES",
    "Agent",
    "Tuning",
    "as_agent",
    "as_opponents",
    "ask",
    "checked_batch",
    "identify",
    "make",
    "needs_history",
    "with_own_memory",
]
