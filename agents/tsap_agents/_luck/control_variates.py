"""What training takes off its rewards. Each term averages zero, so the gradient only loses noise."""

import numpy as np

from tsap_agents._luck.equity import MatchEquity
from tsap_agents._luck.luck import Luck
from tsap_agents._luck.luck_model import LuckModel
from tsap_env import Batch, Rules
from tsap_env._games.recorder import Recorder
from tsap_env._games.showdowns import average_showdowns

_OTHER_SHOWDOWNS = 24


class ControlVariates:
    """Follows one batch through its rollouts: `follow` once, then `begin`, `after_step` and `apply`."""

    def __init__(self, rules: Rules, reward: str, subtract_luck: bool, average_showdowns: bool) -> None:
        self._reward, self._subtract_luck, self._average_showdowns = reward, subtract_luck, average_showdowns
        self._is_on = subtract_luck or average_showdowns
        self._model = LuckModel.shipped(rules.players)

    def batch_options(self, has_opponents: bool = True) -> dict[str, bool]:
        """What the batch must be opened with."""
        return Recorder.batch_options(has_opponents and self._is_on)

    def follow(self, batch: Batch, has_opponents: bool) -> None:
        self._batch, self._has_opponents = batch, has_opponents

    def begin(self) -> None:
        self._recorder = Recorder(self._batch) if self._is_on else None

    def after_step(self) -> None:
        """Afterwards every game is under way."""
        if self._recorder:
            self._recorder.after_step()

    def apply(self, rewards: np.ndarray, dones: np.ndarray, seats: np.ndarray, seed: int) -> None:
        """Change the rollout's `rewards`, [step, game, seat], and `dones`, [step, game], in place."""
        if not self._recorder:
            return
        rules, players = self._batch.rules, self._batch.rules.players
        (cards, rounds), self._recorder = self._recorder.finish(), None
        luck = Luck(rules, self._model, self._reward)
        unit = players / (players - 1) if self._reward == "win" else 1  # The reward for a win share.
        if self._average_showdowns:
            at = np.unravel_index(rounds["game"], dones.shape)
            seeds = np.random.default_rng(seed).integers(2**64, size=len(rounds), dtype=np.uint64)
            if luck.in_match:  # Its equity stands for all that follows the round.
                learners = seats[at] if self._has_opponents else None
                shares = MatchEquity(rules, rounds, learners).after(rounds, seeds, learners)
                rewards[at], dones[at] = unit * (shares - 1 / players), True
            else:
                average_showdowns(rules, rounds, seeds, _OTHER_SHOWDOWNS)
                rewards[at] -= unit * np.einsum("rso,ro->rs", luck.weights(rounds), luck.of_showdowns(rounds))
        if self._subtract_luck:
            # What comes before the learner's first turn of a round is not its doing, and would be noise.
            is_charged = cards["turn"] >= (cards["player"] - seats.ravel()[cards["game"]]) % players
            terms = np.einsum("cso,co->sc", luck.weights(cards), luck.of_cards(cards)) * (unit * is_charged)
            for seat, of_seat in enumerate(terms):
                rewards[..., seat] -= np.bincount(cards["game"], of_seat, dones.size).reshape(dones.shape)
