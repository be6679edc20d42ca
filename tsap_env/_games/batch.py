"""Every seat of many games, stepped together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, as_actions, illegal_action
from tsap_env._engine.deal import start_game
from tsap_env._engine.prefetch import prefetch_after
from tsap_env._engine.setup import new_games, parse_memories
from tsap_env._engine.state import NONE, Phase
from tsap_env._engine.turn import act
from tsap_env._observation.layout import observation_size
from tsap_env._observation.vector import observe
from tsap_env._rules import Rules
from tsap_env._support import workers as sharing
from tsap_env._support.checks import check_seed, whole_number
from tsap_env._support.jit import kernel

MAX_THREADS = 256


class StepResult(NamedTuple):
    """Fresh arrays, a row per game. `totals` and `win_shares` are zero where the game goes on."""

    rewards: np.ndarray
    dones: np.ndarray
    totals: np.ndarray
    win_shares: np.ndarray


@kernel
def first_illegal(masks: np.ndarray, actions: np.ndarray) -> int:
    for row in range(len(actions)):
        if not (0 <= actions[row] < masks.shape[1] and masks[row, actions[row]]):
            return row
    return NONE


@kernel
def _start(games: np.ndarray, observations: np.ndarray, masks: np.ndarray, players: np.ndarray) -> None:
    for row in range(len(games)):
        start_game(games[row])
        players[row] = games[row].player
        observe(games[row], games[row].player, observations[row], masks[row])


@kernel
def _step_games(
    first: int,
    stop: int,
    games: np.ndarray,
    actions: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    players: np.ndarray,
    rewards: np.ndarray,
    dones: np.ndarray,
    totals: np.ndarray,
    win_shares: np.ndarray,
) -> None:
    rewards[first:stop] = totals[first:stop] = win_shares[first:stop] = dones[first:stop] = 0
    for row in range(first, stop):
        prefetch_after(games, row)
        game = games[row]
        rounds_scored = game.rounds_scored
        act(game, actions[row])
        if game.rounds_scored != rounds_scored:
            for seat in range(game.rules.players):
                rewards[row, seat], game.rewards[seat] = game.rewards[seat], 0.0
        if game.phase == Phase.OVER:
            dones[row] = True
            for seat in range(game.rules.players):
                totals[row, seat] = game.totals[seat]
                win_shares[row, seat] = game.win_shares[seat]
            start_game(game)
        players[row] = game.player
        observe(game, game.player, observations[row], masks[row])


@kernel
def _step(tickets: np.ndarray, first_part: int, games: np.ndarray, *arrays: np.ndarray) -> None:
    """The caller's thread offers one step and sees it done. A helper stays while steps keep coming."""
    is_caller, parts = first_part == 0, len(tickets)
    if is_caller:
        sharing.offer_all(tickets)
    while is_caller or sharing.wait_for_offer(tickets, first_part):
        for offset in range(parts):
            part = (first_part + offset) % parts
            if sharing.claim(tickets, part):
                _step_games(len(games) * part // parts, len(games) * (part + 1) // parts, games, *arrays)
                sharing.finish(tickets, part)
        if is_caller:
            sharing.wait_until_done(tickets)
            return


class Batch:
    """Many games at once, each seen from its seat to move. A finished game restarts in the same step.

    `observations`, `masks` and `players` are overwritten by the next step: copy what you keep.
    Game 0 begins as `Game(rules, seed)` does. The results do not depend on `threads`.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        size: int = 1024,
        seed: int = 0,
        memory: str | Sequence[str] = "perfect",
        reward: str = "win",
        threads: int = 1,
    ) -> None:
        self.rules = Rules.resolve(rules)
        self._crew = sharing.Crew(whole_number("threads", threads, 1, MAX_THREADS))
        self._games = new_games(self.rules, size, reward, parse_memories(memory, self.rules.players))
        self.size = len(self._games)
        self._games["root_seed"] = check_seed(seed)
        self._games["index"] = np.arange(size)
        self._observations = np.zeros((size, observation_size(self.rules.players)), np.float32)
        self._masks = np.zeros((size, ACTIONS_PER_SEAT * self.rules.players), bool)
        self._players = np.zeros(size, np.int64)
        self._actions = np.zeros(size, np.int64)
        by_seat = size, self.rules.players
        self._result = StepResult(
            np.zeros(by_seat, np.float32),
            np.zeros(size, bool),
            np.zeros(by_seat, np.int32),
            np.zeros(by_seat),
        )
        _start(self._games, self._observations, self._masks, self._players)
        self.masks = self._masks.copy()  # Actions are checked against ours, which nobody else may change.

    @property
    def observations(self) -> np.ndarray:
        return self._observations

    @property
    def players(self) -> np.ndarray:
        return self._players

    def step(self, actions: np.ndarray | Sequence[int]) -> StepResult:
        """Play one action in each game. If any is illegal, raise `IllegalActionError` and play none."""
        actions = as_actions(actions, self.size)
        row = first_illegal(self._masks, actions)
        if row != NONE:
            raise illegal_action(int(actions[row]), self._masks[row], f"game {row}")
        self._actions[:] = actions
        outputs = self._observations, self._masks, self._players, *self._result
        self._crew.run(_step, self._games, self._actions, *outputs)
        self.masks = self._masks.copy()
        return StepResult._make(map(np.ndarray.copy, self._result))
