"""What the Gymnasium and Stable-Baselines3 environments share: a learner's seat in each of some games."""

import secrets
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tsap_env._actions import ACTIONS_PER_SEAT, Action, as_actions
from tsap_env._games.arena import Arena
from tsap_env._games.game import Game
from tsap_env._observation.layout import observation_space
from tsap_env._rules import Rules
from tsap_env._show.render import Renderer
from tsap_env._support.checks import check_seed, one_of, whole_number
from tsap_env._support.jit import kernel
from tsap_env.bots._names import as_opponents


@kernel
def _replace_illegal(masks: np.ndarray, rows: np.ndarray, actions: np.ndarray, illegal: np.ndarray) -> int:
    """End the turn, else discard, else draw: a player that does only these finishes every game."""
    count = 0
    for position, row in enumerate(rows):
        mask, action = masks[row], actions[position]
        if not (0 <= action < len(mask) and mask[action]):
            illegal[row] = True
            count += 1
            if mask[Action.END.value]:
                actions[position] = Action.END.value
            else:
                actions[position] = Action.DISCARD.value if mask[Action.DISCARD.value] else Action.DRAW.value
    return count


class OneSeat:
    """The keywords here are those of every one-seat environment."""

    def __init__(
        self,
        size: int,
        rules: Rules | None = None,
        *,
        memory: str = "perfect",
        reward: str = "win",
        opponents: Any = "counter",
        opponent_memory: str = "perfect",
        seat: int | None = None,
        illegal: str = "replace",
        render_mode: str | None = None,
        render_view: str = "seat",
        **rule_fields: Any,
    ) -> None:
        self.rules = rules = Rules.resolve(rules, **rule_fields)
        self.arena = Arena(
            rules, size, [None, *as_opponents(opponents, rules)], memory, opponent_memory, reward
        )
        if seat is not None:
            self.arena.seats[:] = whole_number("seat", seat, 0, rules.players - 1)
        self.arena.seed(self.arena.everywhere, secrets.randbits(64), self.arena.everywhere)
        self.observation_space = observation_space(rules)
        self.action_space: spaces.Discrete = spaces.Discrete(ACTIONS_PER_SEAT * rules.players)
        self.renderer = Renderer(render_mode, render_view)
        self.started = np.zeros(size, bool)
        self._raises = one_of("setting of illegal", illegal, ("replace", "raise")) == "raise"
        self._warned = False

    def reset(self, rows: np.ndarray, seeds: Sequence[int | None] = ()) -> None:
        """`seeds` has one entry per game, or none. A game without a seed plays on through its series."""
        chosen = (
            {row: check_seed(seeds[row]) for row in rows.tolist() if seeds[row] is not None} if seeds else {}
        )
        if chosen:
            self.arena.seed(np.array(list(chosen)), np.array(list(chosen.values()), np.uint64))
        self.arena.start(rows)
        self.started[rows] = True

    def step(self, rows: np.ndarray, actions: Any) -> tuple[np.ndarray, np.ndarray]:
        """Play one action in each of these games. Return the rewards and the illegal flags of all games."""
        arena = self.arena
        if not self.started.all():
            raise RuntimeError("call reset() before step()")
        if arena.dones[rows].any():
            raise RuntimeError("the game is over: call reset() before the next step()")
        actions = (
            arena.check(rows, actions, "the learner") if self._raises else as_actions(actions, len(rows))
        )
        illegal = np.zeros(len(self.started), bool)
        if _replace_illegal(arena.masks, rows, actions, illegal) and not self._warned:
            self._warned = True
            warnings.warn(
                "an illegal action was replaced by a legal one (end the turn, else discard, else draw). "
                'Choose among info["action_mask"], as MaskablePPO does, or pass illegal="raise". '
                'This is said once; info["illegal_action"] marks each case.',
                stacklevel=3,
            )
        arena.step(rows, actions)
        return arena.collect_rewards(), illegal

    def render(self, row: int) -> Any:
        if not self.started[row]:
            raise RuntimeError("call reset() before render()")
        return self.renderer(
            Game._of_record(self.rules, self.arena.games[row : row + 1]), int(self.arena.heroes[row])
        )
