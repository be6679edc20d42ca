"""What a trained agent thinks of a decision in one game, for hints and for watching."""

from typing import Any, NamedTuple

import numpy as np

from tsap_env import Game
from tsap_env.bots import needs_history


class Advice(NamedTuple):
    probabilities: dict[int, float]  # By legal action.
    chance: float | None  # The mover's expected win share; None if the agent's values are not about winning.


class Adviser:
    """Wraps an agent that has `assess`. A recurrent agent must be asked at every decision of its seat."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self._started: set[int] = set()

    def advise(self, game: Game) -> Advice:
        """The agent's opinion of the current decision, from what the seat to move knows."""
        seat, players = game.player, game.rules.players
        assert seat is not None
        (probabilities,), (value,) = self._agent.assess(
            game.observe(seat)[None],
            game.action_mask(seat)[None],
            ids=np.array([seat]),
            starts=np.array([seat not in self._started]),
            histories=game.history(seat)[None] if needs_history(self._agent) else None,
        )
        self._started.add(seat)
        chance = float(np.clip((value * (players - 1) + 1) / players, 0, 1))
        return Advice(
            {action: float(probabilities[action]) for action in game.legal_actions()},
            chance if getattr(self._agent, "reward", None) == "win" else None,
        )
