"""Many games, each seen from one seat, the hero's, with given players in the others.

The one-seat environments, evaluation and training against fixed opponents all stand on this.
"""

import copy
from collections.abc import Sequence

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, IllegalActionError, as_actions, illegal_action
from tsap_env._engine.deal import start_game
from tsap_env._engine.prefetch import prefetch_after
from tsap_env._engine.setup import Memory, copy_games, new_games
from tsap_env._engine.state import MEMORY, NONE, Phase
from tsap_env._engine.streams import Purpose, stream_start
from tsap_env._engine.turn import act
from tsap_env._games.batch import first_illegal
from tsap_env._observation.layout import observation_size
from tsap_env._observation.vector import observe, offset_of
from tsap_env._rules import Rules
from tsap_env._support.jit import kernel
from tsap_env.bots._agent import Agent, ask
from tsap_env.bots._compiled import BOT, CompiledBot, Kind, bot_action

HERO = 0  # Players are listed by their offset from the hero.


@kernel
def _start(
    games: np.ndarray, rows: np.ndarray, seats: np.ndarray, heroes: np.ndarray, memories: np.ndarray
) -> None:
    for row in rows:
        game = games[row]
        start_game(game)
        drawn = np.int64(stream_start(game.seed, 0, Purpose.SEAT.value) >> np.uint64(1)) % game.rules.players
        heroes[row] = drawn if seats[row] == NONE else seats[row]
        for seat in range(game.rules.players):
            game.memory[seat] = memories[offset_of(game, heroes[row], seat)]


@kernel
def _advance(
    games: np.ndarray,
    rows: np.ndarray,
    actions: np.ndarray,
    heroes: np.ndarray,
    bots: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    waiting_for: np.ndarray,
) -> None:
    """Play the actions (or NONE), then the bots, until each game is over or waits for a player outside."""
    for position, row in enumerate(rows):
        prefetch_after(games, row)
        game, action = games[row], actions[position]
        while True:
            if action != NONE:
                act(game, action)
            over = game.phase == Phase.OVER
            seat = heroes[row] if over else game.player
            observe(game, seat, observations[row], masks[row])
            offset = offset_of(game, heroes[row], seat)
            if over or bots[offset].kind == Kind.OUTSIDE:
                waiting_for[row] = NONE if over else offset
                break
            action = bot_action(bots[offset], observations[row], masks[row], game.bot_stream)


class Arena:
    """`lineup` holds the hero, then the others clockwise. A hero of None moves through `step`.

    Between calls, `observations` and `masks` are the hero's.
    """

    def __init__(
        self,
        rules: Rules,
        size: int,
        lineup: Sequence[Agent | None],
        memory: str = "perfect",
        opponent_memory: str = "perfect",
        reward: str = "win",
    ) -> None:
        self.rules = rules
        self.games = new_games(rules, size, reward)
        self.everywhere = np.arange(size)
        self.seats = np.full(size, NONE)  # For each game's next start; NONE draws one.
        self.heroes = np.zeros(size, np.int64)
        self.observations = np.zeros((size, observation_size(rules.players)), np.float32)
        self.masks = np.zeros((size, ACTIONS_PER_SEAT * rules.players), bool)
        self._waiting_for = np.full(size, NONE)
        others = [Memory.parse(opponent_memory, "opponent_memory")] * (rules.players - 1)
        self._memories = np.array([Memory.parse(memory), *others], MEMORY)
        self._bots = np.zeros(rules.players, BOT)
        outside: dict[int, tuple[Agent, list[int]]] = {}
        for offset, agent in enumerate(lineup):
            if isinstance(agent, CompiledBot):
                self._bots[offset] = agent._record[0]
            elif agent is not None:
                outside.setdefault(id(agent), (agent, []))[1].append(offset)
        self._outside = list(outside.values())

    @property
    def dones(self) -> np.ndarray:
        return self._waiting_for == NONE

    def seed(self, rows: np.ndarray, seeds: np.ndarray | int, indices: np.ndarray | int = 0) -> None:
        """Choose the series of deals that each of these games plays from its next start."""
        self.games["root_seed"][rows] = seeds
        self.games["index"][rows] = indices
        self.games["episode"][rows] = 0

    def start(self, rows: np.ndarray) -> None:
        _start(self.games, rows, self.seats, self.heroes, self._memories)
        self.step(rows, np.full(len(rows), NONE))

    def step(self, rows: np.ndarray, actions: np.ndarray) -> None:
        """Play actions known to be legal, and go on until the heroes must move again."""
        self._advance(rows, actions)
        while any([self._ask(*player) for player in self._outside]):  # noqa: C419 (each gets its turn)
            pass

    def check(self, rows: np.ndarray, actions: np.ndarray, who: object) -> np.ndarray:
        """The actions in the form that `step` takes, or `IllegalActionError`."""
        try:
            actions = as_actions(actions, len(rows))
        except IllegalActionError as error:
            raise IllegalActionError(f"{who}: {error}") from None
        position = first_illegal(self.masks[rows], actions)
        if position != NONE:
            row = rows[position]
            raise illegal_action(int(actions[position]), self.masks[row], f"{who} in game {row}")
        return actions

    def collect_rewards(self) -> np.ndarray:
        """What each hero has earned since the last collection."""
        rewards = self.games["rewards"]
        earned = rewards[self.everywhere, self.heroes]
        rewards[self.everywhere, self.heroes] = 0
        return earned

    def identify(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The `ids` and `starts` of the seats to move."""
        seats = self.games["player"][rows]
        return {"ids": rows * self.rules.players + seats, "starts": self.games["has_acted"][rows, seats] == 0}

    def fork(self, rows: np.ndarray) -> "Arena":
        """A copy, agents included, in which only these games go on."""
        twin = copy.deepcopy(self, {id(self.games): copy_games(self.games)})
        twin._waiting_for[np.setdiff1d(self.everywhere, rows)] = NONE
        return twin

    def _advance(self, rows: np.ndarray, actions: np.ndarray) -> None:
        _advance(
            self.games,
            rows,
            actions,
            self.heroes,
            self._bots,
            self.observations,
            self.masks,
            self._waiting_for,
        )

    def _ask(self, agent: Agent, offsets: list[int]) -> bool:
        """Let one agent move in all the games that wait for it. Say whether there were any."""
        rows = np.flatnonzero((self._waiting_for[:, None] == offsets).any(axis=1))
        if len(rows):
            actions = ask(agent, self.observations[rows], self.masks[rows], **self.identify(rows))
            self._advance(rows, self.check(rows, actions, f"the agent {agent!r}"))
        return len(rows) > 0
