"""What the Gymnasium environments share: a learner's seat in each of some games."""

import secrets
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from tsap_env._actions import as_actions
from tsap_env._games.batch import Batch
from tsap_env._games.game import Game
from tsap_env._games.stepping import forget_results
from tsap_env._migrations.pickles import upgrade_one_seat
from tsap_env._observation.layout import observation_size, observation_space
from tsap_env._rules import Rules
from tsap_env._show.render import Renderer
from tsap_env._support.checks import check_seed, one_of
from tsap_env._support.jit import kernel
from tsap_env._support.sealing import sealed, unseal
from tsap_env.bots._simple import plainest_action


@kernel
def _replace_illegal(masks: np.ndarray, rows: np.ndarray, actions: np.ndarray, illegal: np.ndarray) -> int:
    count = 0
    for position, row in enumerate(rows):
        mask, action = masks[row], actions[position]
        if not (0 <= action < len(mask) and mask[action]):
            illegal[row], actions[position] = True, plainest_action(mask)
            count += 1
    return count


class OneSeat:
    """`TsapEnv` describes the keywords."""

    max_steps: int | None = None  # A vector environment's. A single one gets Gymnasium's `TimeLimit`.
    _steps: np.ndarray

    def __init__(
        self,
        size: int,
        rules: Rules | Mapping[str, Any] | None = None,
        *,
        memory: str = "perfect",
        reward: str = "win",
        opponents: Any = "counter",
        opponent_memory: str = "perfect",
        seat: int | None = None,
        history: bool | int = False,
        illegal: str = "replace",
        render_mode: str | None = None,
        render_view: str = "seat",
        **rule_fields: Any,
    ) -> None:
        if isinstance(rules, Mapping):  # As a spec that went through JSON has them.
            rules = Rules.resolve(**rules)
        self.rules = rules = Rules.resolve(rules, **rule_fields)
        # Nothing is dealt before the first reset, so that no opponent is asked. A list holds even a None.
        opponents = opponents if isinstance(opponents, list | tuple) else [opponents]
        self.batch = batch = object.__new__(Batch)
        batch._set_up(rules, size, memory, reward, 1, opponents, opponent_memory, seat, history, False)
        batch._games["root_seed"], batch._games["index"] = secrets.randbits(64), batch._everywhere
        batch._observations = np.zeros((batch.size, observation_size(rules.players)), np.float32)
        self.shows_history = bool(history)
        self.observation_space = observation_space(rules)
        self.action_space: spaces.Discrete = spaces.Discrete(rules.num_actions)
        self.renderer = Renderer(render_mode, render_view)
        self.started = np.zeros(size, bool)
        self._raises = one_of("setting of illegal", illegal, ("replace", "raise")) == "raise"
        self._warned = False

    def limit_steps(self, most: int) -> None:
        self.max_steps, self._steps = most, np.zeros(self.batch.size, np.int64)

    @property
    def truncated(self) -> np.ndarray:
        return self._steps >= self.max_steps if self.max_steps else np.zeros(self.batch.size, bool)

    def seed(self, rows: np.ndarray, seeds: Sequence[int | None]) -> dict[int, int]:
        """`seeds` has an entry for every game. A game without a seed plays on through its series."""
        chosen = {row: check_seed(seeds[row]) for row in rows.tolist() if seeds[row] is not None}
        games, seeded = self.batch._games, list(chosen)
        games["root_seed"][seeded] = np.array(list(chosen.values()), np.uint64)
        games["index"][seeded] = games["episode"][seeded] = 0
        return chosen

    def reset(self, rows: np.ndarray) -> None:
        self.batch.reset(rows)
        self.started[rows] = True
        if self.max_steps:
            self._steps[rows] = 0

    def step(self, rows: np.ndarray, actions: Any) -> tuple[np.ndarray, np.ndarray]:
        """Play one action in each of these games. Return the rewards and the illegal flags of all games."""
        batch = self.batch
        if not self.started[rows].all():
            raise RuntimeError("call reset() before step()")
        if batch.dones[rows].any():
            raise RuntimeError("the game is over: call reset() before the next step()")
        batch._waiting_rows(rows)
        if self._raises:
            batch._checked_actions(actions, rows, "the learner")
        actions, illegal = as_actions(actions, len(rows)), np.zeros(batch.size, bool)
        if _replace_illegal(batch._masks, rows, actions, illegal) and not self._warned:
            self._warned = True
            warnings.warn(
                "an illegal action was replaced by a legal one (end the turn, else discard, else draw). "
                'Choose among info["action_mask"], as MaskablePPO does, or pass illegal="raise". '
                "A learner that has no masks, such as RecurrentPPO, can train on as it is. "
                "Stable-Baselines3's EvalCallback and evaluate_policy drop the masks: use "
                "MaskableEvalCallback and evaluate_policy from sb3_contrib.common.maskable. "
                'This is said once; info["illegal_action"] marks each case.',
                stacklevel=3,
            )
        batch._run(rows, actions)
        if self.max_steps:
            self._steps[rows] += 1
        scored, rewards = np.flatnonzero(batch._statuses["has_scored"]), np.zeros(batch.size)
        rewards[scored] = batch._games["rewards"][scored, batch.players[scored]]
        forget_results(batch._statuses, batch._results)
        return rewards, illegal

    def game(self, row: int) -> Game:
        if not self.started[row]:  # An AttributeError, as wrappers probe for attributes with hasattr.
            raise AttributeError("the environment has no game yet: call reset() first")
        return self.batch.game(row)

    def render(self, row: int) -> Any:
        if not self.started[row]:
            raise RuntimeError("call reset() before render()")
        return self.renderer(self.game(row), int(self.batch.players[row]))

    def __getstate__(self) -> dict[str, Any]:
        return sealed(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if unseal(state, "environment") == 1:
            upgrade_one_seat(state, object.__new__(Batch))
        vars(self).update(state)
