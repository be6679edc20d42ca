"""The Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from tsap_env._actions import as_action
from tsap_env._games.game import Game
from tsap_env._games.stepping import RESTART
from tsap_env._rules import Rules
from tsap_env._show.render import RENDER_FPS, RENDER_MODES
from tsap_env.envs._one_seat import OneSeat


class TsapEnv(gymnasium.Env[np.ndarray, Any]):
    """One seat at the table, against given opponents: `gymnasium.make("TsapTsarapych-v0", ...)`.

    **Observation.** A float32 `Box`: what the learner's seat knows. `layout` names its parts.

    **Action.** `Discrete(16 * players)`: see `Action`. A step plays it, and then the opponents' actions until
    the learner is to move again.

    **Reward.** With `reward="win"`, (players × win share − 1) / (players − 1) when the game ends: +1 or −1
    with two players, and 0 for a tie. With "margin", after each round, the others' mean points less the
    learner's. An episode is a game. It always terminates, and only `max_episode_steps` truncates it.

    **Info.** "action_mask", "illegal_action", "seat" and, on request, "history".

    Args:
        rules: a `Rules`, or a dict of its fields. They may be given as keywords instead: `players=4`.
        memory: what the learner's observation recalls: "perfect" (the default), "forget:P" or "none".
        reward: "win" (the default) or "margin".
        opponents: a baseline's name ("counter" by default), an agent, or a function of (observation, mask);
            or a list of those, clockwise.
        opponent_memory: their memory; "perfect" by default.
        seat: the learner's. By default one is drawn for each game.
        history: True puts the seat's whole history in the info. A number N puts its last N rows there, padded
            to that length, which is what vector wrappers need.
        illegal: "replace" (the default) plays a legal action in place of an illegal one, and warns once.
            "raise" raises `IllegalActionError`.
        render_mode: None, "ansi", "human" or "rgb_array".
        render_view: "seat" (the default) draws what the learner knows, and "referee" every card.

    Attributes:
        rules: the rules.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    # The learner's row of the observations and masks, while a game goes on: the way round `OneSeat.step`.
    _shortcut: tuple[np.ndarray, np.ndarray] | None = None

    def __init__(self, rules: Rules | None = None, **options: Any) -> None:
        self._seat = OneSeat(1, rules, **options)
        self._seat.batch._keep_history()  # One game's log costs next to nothing, and gives `game` a record.
        self.rules = self._seat.rules
        self.observation_space = self._seat.observation_space
        self.action_space = self._seat.action_space
        self.render_mode = self._seat.renderer.mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Deal a game, and return the learner's first observation and info. It knows no `options`."""
        batch, self._shortcut = self._seat.batch, None
        if seed is not None:
            self._seat.seed(batch._everywhere, [seed])
            super().reset(seed=int(seed))
        rows = batch.observations[0], batch._masks[0]
        batch._run_alone(RESTART)
        self._seat.started[0], self._shortcut = True, rows
        return rows[0].copy(), self._info(rows[1], False)

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Play an action. Return the observation, the reward, terminated, truncated and the info."""
        action, batch = as_action(action), self._seat.batch
        rows, self._shortcut = self._shortcut, None
        if rows is not None and 0 <= action < len(rows[1]) and rows[1][action]:
            (reward, done), illegal = batch._run_alone(action), False
        else:
            # An action too large for an int64 is no more illegal than any other out of range.
            rewards, illegals = self._seat.step(batch._everywhere, [action if abs(action) < 2**63 else -1])
            reward, done, illegal = rewards.item(), batch.dones.item(), illegals.item()
            rows = batch.observations[0], batch._masks[0]
        self._shortcut = rows
        return rows[0].copy(), reward, done, False, self._info(rows[1], illegal)

    def action_masks(self) -> np.ndarray:
        """The learner's legal actions, as a fresh bool array. `MaskablePPO` calls this."""
        return self._seat.batch._masks[0].copy()

    @property
    def game(self) -> Game:
        """A copy of the game being played, with its history. Its hidden cards are the referee's to see."""
        return self._seat.game(0)

    def render(self) -> Any:
        """The table as text or a picture, by `render_mode`."""
        return self._seat.render(0)

    def _info(self, mask: np.ndarray, illegal: bool) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        batch = self._seat.batch
        info = {"action_mask": mask.copy(), "illegal_action": illegal, "seat": batch._players.item()}
        if self._seat.shows_history:
            info["history"] = batch.histories[0]
        return info

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_shortcut": None}  # A copy would detach the views.
