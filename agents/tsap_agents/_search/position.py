"""One decision, as its seat sees it: deals that fit its history, and what each move wins in them."""

import copy
import functools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tsap_agents._luck.equity import MatchEquity
from tsap_agents._players.names import baseline_name
from tsap_agents._search.belief import Belief
from tsap_agents._search.exact import Deals, ExactDeals, redealt
from tsap_agents._search.playouts import CompiledPlayouts
from tsap_agents._search.tables import Tables
from tsap_env import Column, Event, Game, Memory, Rules, layout
from tsap_env._engine.setup import copy_games
from tsap_env._engine.state import NONE
from tsap_env._games.rebuild import rebuild_games
from tsap_env._games.showdowns import average_showdowns
from tsap_env._support.language import Message
from tsap_env.bots import needs_history
from tsap_env.bots._agent import _extras

_SHOWDOWNS = 16  # A playout's last cards are averaged over so many trials.
_CHAINS_TIMES_PLAYERS = 256
_HORIZON = 30  # A longer match is valued as if it ended this many rounds from now.
_MOST_PLAYOUTS, _MOST_EVENTS = 2**11, 2**20  # In memory at once.
# Parts of the observation that are the same under every memory setting, and parts that a seat can forget.
_PUBLIC_PARTS = "caller", "totals", "wins", "held", "top_discard", "deck_size", "phase", "extra_moves", "turn"
_REMEMBERED_PARTS = (
    "cards",
    "owner_has_seen",
    "origin",
    "replaced",
    "swapped",
    "thrown",
    "passed",
    "unaccounted",
)
FORGOTTEN = "a search reads its seat's whole history, so it can play only with a perfect memory"
_NO_PAST = (
    "a search needs all that its seat has witnessed, and this game has no such history, as when it was made "
    "by Game.from_position in mid-game. Give the game's past with Game.from_transcript(lines, rules) or "
    'Game.from_history(history, rules), or ask an agent without a search, such as "champion"'
)


class Model(NamedTuple):
    """How everybody is taken to play: as one agent, under one memory setting.

    With `is_exact` the rivals' past moves are read by that agent's policy, and `belief` starts the chains.
    """

    agent: Any
    rules: Rules
    belief: Belief
    memory: Memory = Memory()
    is_exact: bool = False

    @property
    def remembers(self) -> bool:
        """A user's agent that asks whose decision it is may well keep a memory."""
        is_users = not type(self.agent).__module__.startswith("tsap_env.")
        return bool(getattr(self.agent, "recurrent", is_users and _extras(self.agent) & {"ids", "starts"}))


class Simulator:
    """A model with the scratch space of one thread, and a copy of the agent if playing would change it."""

    def __init__(self, model: Model) -> None:
        self.model, self.compiled = model, CompiledPlayouts.of(model.agent, model.rules)
        is_changed = model.remembers or baseline_name(model.agent)
        self._agent = copy.deepcopy(model.agent) if is_changed else model.agent

    def tables(self, games: np.ndarray, logs: np.ndarray) -> Tables:
        return Tables(games, logs, self._agent, self.model.rules)


class Position:
    """A decision, rebuilt from the seat's history alone, so that nothing here can know a hidden card.

    Raises:
        ValueError: no game has that history, or `observation` is not what a perfect memory makes of it.
    """

    def __init__(self, simulator: Simulator, history: np.ndarray, seed: int, observation: Any = None) -> None:
        self._simulator, self._model, self._random = simulator, simulator.model, np.random.default_rng(seed)
        rules = self._model.rules
        self._game, self._log, self._seat = _rebuilt(history, rules, self._seeds(1))
        game = Game._of_record(rules, self._game, self._log)
        self._mask = game.action_mask(self._seat)
        if observation is not None:
            differs = observation != game.observe(self._seat)
            if differs[_places_of(_PUBLIC_PARTS, rules)].any():
                raise ValueError(_NO_PAST)
            if differs[_places_of(_REMEMBERED_PARTS, rules)].any():
                raise ValueError(Message(FORGOTTEN))
        if not needs_history(self._model.agent):  # Earlier rounds then matter only by their scores.
            first = np.flatnonzero(history[:, Column.EVENT] == Event.ROUND)[-1]
            self._log = self._log[:, first : len(history)]
            self._game["logged"] -= first

    def play_out(self, actions: np.ndarray, count: int) -> np.ndarray:
        """The seat's win shares [count, actions] on fresh deals. An action of NONE is left to the agent."""
        if not self._mask[actions[actions != NONE]].all():  # Kernels check nothing.
            raise ValueError("a mask allows a move that the history does not: they must be of one decision")
        playouts = min(_MOST_PLAYOUTS, _MOST_EVENTS // self._log.size)
        at_once = max(playouts // len(actions), 1)
        shares = []
        while count:
            deals = self._deals(min(count, at_once))
            shares.append(self._win_shares(self._showdowns(deals, actions)))
            count -= len(deals[0])
        return np.concatenate(shares)

    def _deals(self, count: int) -> Deals:
        """At most `count` deals."""
        return self._exact.draw(count) if self._model.is_exact else self._believed(count)

    def _believed(self, count: int) -> Deals:
        return self._model.belief._deal(self._game, self._log, self._seat, self._seeds(count), True)

    @functools.cached_property
    def _exact(self) -> ExactDeals:
        def weigh(deals: Deals, seats: list[int], floors: Any) -> np.ndarray:
            tables = self._simulator.tables(copy_games(deals[0]), deals[1])
            return tables.replay(self._model.memory, seats, floors)

        chains = _CHAINS_TIMES_PLAYERS // self._model.rules.players
        return ExactDeals(self._believed(chains), self._seat, weigh, self._random)

    def _showdowns(self, deals: Deals, actions: np.ndarray) -> np.ndarray:
        model, compiled = self._model, self._simulator.compiled
        tables = self._simulator.tables(
            *(deals if compiled else (part.repeat(len(actions), 0) for part in deals))
        )
        if model.remembers or model.memory != Memory():  # What a seat recalls depends on the deal's past.
            tables.replay(model.memory, list(range(model.rules.players)) if model.remembers else [])
        if compiled:
            return compiled.play_out(tables.games, actions)
        (random,) = self._random.spawn(1)  # The deals stay those of compiled playouts.
        return tables.play_out(np.tile(actions, len(deals[0])), random).reshape(-1, len(actions))

    def _win_shares(self, showdowns: np.ndarray) -> np.ndarray:
        """The moves of one deal meet the same last cards, and the same later rounds."""
        rules, rounds = self._model.rules, showdowns.ravel()
        seeds = self._seeds(len(showdowns)).repeat(showdowns.shape[1])
        if rules.round_limit > 1:
            shares = equity_in(rules, int(rounds["round"][0])).after(rounds, seeds)
        else:
            average_showdowns(rules, rounds, seeds, _SHOWDOWNS)
            shares = rounds["expected"]["shares"]
        return shares[:, self._seat].reshape(showdowns.shape).astype(float)

    def _seeds(self, count: int) -> np.ndarray:
        return self._random.integers(2**64, size=count, dtype=np.uint64)


class RefereesPosition(Position):
    """A position that keeps every card that any seat has seen. It scores moves, and never chooses one."""

    def __init__(self, simulator: Simulator, game: Game, seed: int) -> None:
        super().__init__(simulator, game.history(game.player), seed)
        self._game, self._log = game._games, game._log

    def _deals(self, count: int) -> Deals:
        deals = self._game.repeat(count), self._log.repeat(count, axis=0)
        return redealt(deals, self._seat, self._game["seen_by"] != 0, self._random)


def observation_under(model: Model, history: np.ndarray, seed: int) -> np.ndarray:
    """What the seat with this history would observe under the model's memory setting."""
    games, logs, seat = _rebuilt(history, model.rules, np.array([seed % 2**64], np.uint64))
    Tables(games, logs, None, model.rules).replay(model.memory, [])
    return Game._of_record(model.rules, games, logs).observe(seat)


def _rebuilt(history: np.ndarray, rules: Rules, seeds: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """A game that fits the history, its log, and the seat whose history it is."""
    try:
        games, logs, seats = rebuild_games(history[None], rules, seeds)
    except ValueError as error:
        raise ValueError(_NO_PAST) from error
    return games, logs, int(seats[0])


@functools.lru_cache(64)
def _places_of(parts: tuple[str, ...], rules: Rules) -> np.ndarray:
    return np.r_[*(layout(rules)[name][0] for name in parts)]


@functools.lru_cache(64)
def equity_in(rules: Rules, round_index: int) -> MatchEquity:
    """To play a match out would be slow and noisy, so a playout ends with its round."""
    return MatchEquity.of_counter(replace(rules, rounds=min(rules.round_limit, round_index + _HORIZON)))
