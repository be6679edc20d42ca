"""The PettingZoo environment."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from tsap_env._engine.setup import REWARDS
from tsap_env._games.game import Game
from tsap_env._observation.history import history_length
from tsap_env._observation.layout import observation_space
from tsap_env._rules import CODES, SLOTS, Rules
from tsap_env._show.render import RENDER_FPS, RENDER_MODES, Renderer
from tsap_env._support.checks import one_of, true_or_false, unknown, whole_number


class _SeatActions(spaces.Discrete):
    """With no mask, `sample` draws a legal action: PettingZoo's `state_test` steps what it draws."""

    game: Game | None = None  # A copy of the space has none, unless the environment was copied with it.

    def __init__(self, game: Game, seat: int) -> None:
        super().__init__(game.rules.num_actions)
        self.game, self._seat = game, seat

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if mask is None and probability is None and self.game and self.game.player == self._seat:
            mask = self.game.action_mask(self._seat).view(np.int8)
        return super().sample(mask, probability)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"game": None}


class TsapAECEnv(AECEnv):
    """Every seat of one game, as a PettingZoo AEC environment. `tsap_env.env` makes it, and describes it.

    Attributes:
        rules: the rules.
        game: the `Game` under it. Read it or clone it, but step through the environment.
    """

    metadata = {  # noqa: RUF012
        "name": "tsap_tsarapych_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }
    _is_flat = False
    _history: bool | int = False
    _max_turns: int | None = None  # By all seats together.

    def __init__(
        self,
        rules: Rules | None = None,
        memory: str | Sequence[str] = "perfect",
        reward: str = "win",
        *,
        flat: bool = False,
        history: bool | int = False,
        render_mode: str | None = None,
        render_view: str = "seat",
        max_cycles: int | None = None,
        **rule_fields: Any,
    ) -> None:
        super().__init__()
        self.rules = rules = Rules.resolve(rules, **rule_fields)
        self.game = Game(rules, secrets.randbits(64), memory)
        self.game._games["rules"]["margin_reward"] = one_of("reward", reward, REWARDS) == "margin"
        self._is_flat, self._history = true_or_false("flat", flat), history_length(history) or bool(history)
        if max_cycles is not None:
            self._max_turns = whole_number("max_cycles", max_cycles, 1, 2**62) * rules.players
        self._renderer = Renderer(render_mode, render_view)
        self.render_mode = self._renderer.mode
        self.possible_agents = [f"player_{seat}" for seat in range(rules.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: _SeatActions(self.game, seat) for agent, seat in self._seats.items()}
        self.observation_spaces = {agent: self._new_observation_space() for agent in self.possible_agents}
        hidden = np.ones((SLOTS * rules.players + 1) * CODES, np.float32)
        high = np.concatenate([hidden, *[observation_space(rules).high] * rules.players])
        self.state_space = spaces.Box(np.zeros_like(high), high)

    def __getattr__(self, name: str) -> Any:
        advice = ": call reset() first" if name == "agent_selection" else ""
        raise AttributeError(f"the environment has no {name!r}{advice}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for space in self.action_spaces.values():
            space.game = self.game

    def observation_space(self, agent: str) -> spaces.Space:
        """An agent's observation space: the same object at every call."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        """An agent's action space. For the agent to move, `sample()` draws a legal action."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal the game of `seed`, or else the next of the series. It knows no `options`."""
        self.game._restart(seed)
        self._turns = 0
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._pass_the_move()

    def step(self, action: int | None) -> None:
        """Play an action of `agent_selection`, or None once it is finished. An illegal one raises."""
        game = self.game
        if not self.agents:
            raise RuntimeError("no game is in progress: call reset() before step()")
        if game.done or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        rounds_scored, seat = game._rounds_scored, game.player
        game.step(action)  # type: ignore[arg-type]
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = dict.fromkeys(self.agents, 0.0)
        if game._rounds_scored != rounds_scored:
            self.rewards = dict(zip(self.agents, game._by_seat("rewards"), strict=True))
            self._accumulate_rewards()
            self.terminations = dict.fromkeys(self.agents, game.done)
        if self._max_turns and (game.player != seat or game._rounds_scored != rounds_scored):
            self._turns += 1
            self.truncations = dict.fromkeys(self.agents, self._turns == self._max_turns and not game.done)
        self._pass_the_move()

    def observe(self, agent: str) -> Any:
        """What an agent's seat knows, with its mask unless the environment is flat."""
        if agent not in self._seats:
            raise ValueError(unknown("agent", agent, self._seats))
        seat = self._seats[agent]
        if self._is_flat:
            return self.game.observe(seat)
        return {"observation": self.game.observe(seat), "action_mask": self._mask(seat)}

    def state(self) -> np.ndarray:
        """For a centralised critic: each slot's card and the held one, one-hot, then all observations."""
        game = self.game
        cards = np.array([*np.ravel(game.hands), -1 if game.held is None else game.held])
        hidden = (cards[:, None] == np.arange(CODES)).ravel()
        return np.concatenate([hidden, *map(game.observe, range(self.rules.players))], dtype=np.float32)

    def render(self) -> Any:
        """With `render_view="seat"`, as the agent to move knows the table."""
        return self._renderer(self.game, self.game.player or 0)

    def close(self) -> None:
        """There is nothing to release."""

    def _new_observation_space(self) -> spaces.Space:
        floats, mask = observation_space(self.rules), spaces.Box(0, 1, (self.rules.num_actions,), np.int8)
        if self._is_flat:  # SuperSuit's agent_indicator leaves its own space unless all the bounds are equal.
            return spaces.Box(0, float(floats.high.max()), floats.shape)
        return spaces.Dict(observation=floats, action_mask=mask)

    def _mask(self, seat: int) -> np.ndarray:
        return self.game.action_mask(seat).view(np.int8)

    def _info(self, seat: int) -> dict[str, np.ndarray]:
        info = {"action_mask": self._mask(seat)} if self._is_flat else {}
        if self._history:
            info["history"] = self.game._history(seat, history_length(self._history))
        return info

    def _pass_the_move(self) -> None:
        self.agent_selection = self.possible_agents[self.game.player or 0]
        if self._is_flat or self._history:
            self.infos = {agent: self._info(seat) for agent, seat in self._seats.items()}
        if self.render_mode == "human":
            self.render()


def env(
    rules: Rules | None = None, memory: str | Sequence[str] = "perfect", reward: str = "win", **options: Any
) -> TsapAECEnv:
    """The multi-agent environment, for PettingZoo's AEC interface. Its agents are "player_0", "player_1"...

    **Observation.** A dict of "observation", a float32 `Box` whose parts `layout` names, and "action_mask",
    an int8 `Box`. `state()` adds the hidden cards, for a critic.

    **Action.** `Discrete(16 * players)`: see `Action`. One agent often takes several in a row. An illegal
    one raises `IllegalActionError`.

    **Reward.** With "win", (players × win share − 1) / (players − 1) when the game ends. With "margin",
    after each round, the others' mean points less the seat's own. Both sum to zero.

    Args:
        rules: the game's options. Their fields may be given as keywords instead: `env(players=4)`.
        memory: what observations recall: "perfect", "forget:P" or "none", for all seats or as a list by seat.
        reward: "win" or "margin".
        flat: True makes the observation the `Box` alone, and puts the mask in `info["action_mask"]`, as
            SuperSuit's wrappers need.
        history: True puts each seat's history in `info["history"]`. A number N puts its last N rows there,
            padded to that length.
        render_mode: None, "ansi", "human" or "rgb_array".
        render_view: "seat" (the default) draws what the agent to move knows, and "referee" every card.
        max_cycles: truncate the game when every seat has had so many turns. By default none is truncated.
    """
    return TsapAECEnv(rules, memory, reward, **options)
