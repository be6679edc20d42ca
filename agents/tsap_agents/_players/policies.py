"""The probabilities with which an agent chooses."""

from typing import Any

import numpy as np

from tsap_agents._players.names import baseline_name
from tsap_agents.networks._assessment import Assessment
from tsap_env.bots import ask


def one_hot(actions: Any, masks: np.ndarray) -> np.ndarray:
    return np.eye(masks.shape[1], dtype=np.float32)[np.asarray(actions, np.int64)]


def uses_chance(agent: Any) -> bool:
    """Whether it is known to draw its actions from probabilities that we can read."""
    return baseline_name(agent) == "random" or (
        getattr(agent, "sample", None) is True and hasattr(agent, "assess")
    )


class _Assessor:
    """Lets `ask` call `assess`, with the arguments that it names."""

    def __init__(self, agent: Any) -> None:
        self.act = agent.assess


def choice_probabilities(
    agent: Any, observations: np.ndarray, masks: np.ndarray, *context: Any, soft: bool = False
) -> Assessment:
    """The chance of each action. It counts as the agent's decision. `context` is ids, starts and histories.

    With `soft`, an agent that takes its likeliest action gives its policy and not that action alone.
    """
    no_values = np.full(len(masks), np.nan, np.float32)
    if hasattr(agent, "assess") and (soft or uses_chance(agent)):
        result: Any = ask(_Assessor(agent), observations, masks, *context)
        values, state = getattr(result, "values", no_values), getattr(result, "state", None)
        return Assessment(np.array(result.probabilities, np.float32), np.asarray(values), state)
    if baseline_name(agent) == "random":
        return Assessment(masks / masks.sum(axis=1, keepdims=True, dtype=np.float32), no_values)
    return Assessment(one_hot(ask(agent, observations, masks, *context), masks), no_values)
