"""Agents for Stable-Baselines3 models, as earlier releases pickled them."""

from typing import Any

import numpy as np


def restore_model_agent(agent: Any, state: dict[str, Any]) -> None:
    """Fill in an unpickled `ModelAgent` of any release."""
    if (inner := state.get("_ours")) is not None:  # Release 1 wrapped our own networks too.
        agent.__class__ = type(inner)
        vars(agent).update(vars(inner), _name=state["_name"])
        return
    vars(agent).update({"_transforms": [], "_random": None, "_value_scale": 1.0} | state)
    states = state.get("_states")
    if states is not None and len(states._blank) == 2:  # Release 1 kept no LSTM state for the critic.
        states._blank = np.concatenate([states._blank, states._blank])
        states.values = np.concatenate([states.values, np.zeros_like(states.values)], axis=1)
