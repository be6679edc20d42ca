"""What training takes off its rewards. Each term averages zero, so the gradient only loses noise."""

from typing import Any

import numpy as np

from tsap_agents._luck.equity import NONE, expected_rewards
from tsap_agents._luck.lucky_cards import LuckyCards, can_follow
from tsap_env import NUMBERS, Batch, Rules


class ControlVariates:
    """Follows one batch through its rollouts: `follow` once, then `begin`, `after_step` and `apply`."""

    def __init__(self, rules: Rules, reward: str, subtract_luck: bool, average_showdowns: bool) -> None:
        self._reward, self._average_showdowns = reward, average_showdowns
        self._subtract_luck = subtract_luck and can_follow(rules)

    def batch_options(self) -> dict[str, Any]:
        """What the batch must be opened with."""
        return {"history": self._subtract_luck, "autoreset": not self._subtract_luck}

    def follow(self, batch: Batch, has_opponents: bool) -> None:
        self._batch, self._has_opponents = batch, has_opponents
        self._cards = LuckyCards(batch, self._reward, has_opponents) if self._subtract_luck else None

    def begin(self) -> None:
        self._showdowns: list[Any] = []
        if self._cards:
            self._cards.begin()

    def after_step(self) -> None:
        """Afterwards every game is under way."""
        self._showdowns.append(self._batch.showdowns)
        if self._cards:
            self._cards.restart_finished_games()

    def apply(self, rewards: np.ndarray, dones: np.ndarray, seats: np.ndarray, seed: int) -> None:
        """Change the rollout's `rewards`, [step, game, seat], and `dones`, [step, game], in place."""
        luck, by_step = self._cards.finish() if self._cards else None, self._showdowns
        if self._average_showdowns:
            showdowns = by_step[0]._make(map(np.concatenate, zip(*by_step, strict=True)))
            if luck:  # The cards that nobody saw are averaged over too, as specials are.
                hands = np.where(luck.hands < 0, NUMBERS, luck.hands)
                showdowns = showdowns._replace(hands=hands, numbers=luck.numbers)
            steps = np.repeat(np.arange(len(by_step)), [len(some.rows) for some in by_step])
            at = steps, showdowns.rows
            learners = seats[at] if self._has_opponents else np.full(len(steps), NONE)
            rewards[at] = expected_rewards(self._batch.rules, self._reward, showdowns, learners, seed)
            if self._reward == "win":  # The match's equity stands for all that follows.
                dones[at] = True
        if luck:
            rewards -= luck.rewards
