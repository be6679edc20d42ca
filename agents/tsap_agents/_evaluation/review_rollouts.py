"""Comparing a seat's moves by playing each out on the same deals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsap_agents._evaluation.review_models import Beliefs
from tsap_agents._luck.equity import MatchEquity
from tsap_env import Agent, Batch, Game, bots, decode_observations
from tsap_env._support.seeds import derive_seed

_MAX_ROWS = 2**14


class Trial(NamedTuple):
    """Moves to try in a position. With no moves, the game goes on as it stands."""

    position: int  # How many actions have been played.
    game: Game
    actions: Sequence[int]
    deals: int


class Rollouts:
    """Plays one round's positions out with an agent, from what one seat knew."""

    def __init__(
        self, agent: Agent, beliefs: Beliefs, equity: MatchEquity | None, seat: int, seed: int
    ) -> None:
        self._agent, self._beliefs, self._equity, self._seat, self._seed = agent, beliefs, equity, seat, seed

    def run(self, trials: Sequence[Trial], stage: str) -> list[np.ndarray]:
        """The seat's win shares in each trial, as [moves, deals]. Each `stage` has deals of its own."""
        if not trials:
            return []
        widths = [max(len(trial.actions), 1) for trial in trials]
        # A row for each rollout, deal by deal: its trial, its move and its deal's seed.
        owners = np.repeat(np.arange(len(trials)), [t.deals * w for t, w in zip(trials, widths, strict=True)])
        actions = np.concatenate([np.tile(trial.actions or [-1], trial.deals) for trial in trials])
        seeds = np.concatenate([self._seeds(t, stage).repeat(w) for t, w in zip(trials, widths, strict=True)])
        parts = np.array_split(np.arange(len(owners)), -(-len(owners) // _MAX_ROWS))
        shares = np.concatenate(
            [self._play(trials, owners[part], actions[part], seeds[part]) for part in parts]
        )
        return [shares[owners == number].reshape(-1, width).T for number, width in enumerate(widths)]

    def _seeds(self, trial: Trial, stage: str) -> np.ndarray:
        random = np.random.default_rng(derive_seed(self._seed, "review", stage, trial.position))
        return random.integers(2**63, size=trial.deals)

    def _play(
        self, trials: Sequence[Trial], owners: np.ndarray, actions: np.ndarray, seeds: np.ndarray
    ) -> np.ndarray:
        # A network in each of six seats is too slow. But a batch's opponents move at once, before the cards
        # are redealt, so it may have them only where the seat itself is to move.
        has_bots = trials[0].game.rules.players > 2 and all(trial.actions for trial in trials)
        games, history = [trials[owner].game for owner in owners], bots.needs_history(self._agent)
        batch = Batch.of(games, opponents="counter" if has_bots else None, history=history)
        for owner in np.unique(owners):
            game, rows = trials[owner].game, np.flatnonzero(owners == owner)
            weights = self._beliefs.weights(decode_observations(game.observe(self._seat)[None], game.rules))
            batch.resample(self._seat, seeds[rows], rows, fit_history=True, weights=weights)
        batch.step(actions[actions >= 0], actions >= 0)
        rows = np.arange(batch.size)
        while len(rows := rows[batch.scores.rounds[rows] <= trials[0].game.round]):
            batch.step(batch.ask(self._agent, rows), rows)
        scores = batch.scores
        if self._equity is None:
            return scores.win_shares[:, self._seat]
        # To play a match out would be slow and noisy. The moves of one deal meet the same later rounds.
        return self._equity.win_shares(scores.rounds, scores.totals, scores.wins, seeds)[:, self._seat]
