"""Any agent, with a search on top of it."""

import functools
import hashlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from scipy.special import softmax

from tsap_agents._players.conditions import choose_conditions
from tsap_agents._players.loading import to_agent
from tsap_agents._players.names import label_of
from tsap_agents._players.policies import uses_chance
from tsap_agents._search.belief import Belief
from tsap_agents._search.position import (
    FORGOTTEN,
    Model,
    Position,
    RefereesPosition,
    Simulator,
    observation_under,
)
from tsap_agents._search.race import Prior, race
from tsap_agents._search.tables import legal_probabilities
from tsap_agents.networks._assessment import Assessment
from tsap_env import Agent, Column, Event, Memory, Record, Rules
from tsap_env._support.checks import check_seed, whole_number
from tsap_env._support.language import Message
from tsap_env._support.progress import can_redraw, tqdm
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import checked_batch

PLAYOUTS = {2: 1_536, 3: 768, 4: 576, 5: 384, 6: 288}  # By table size. A playout is longer at a larger one.
_PLAYOUTS_FOR_A_VALUE, _PLAYOUTS_FOR_A_GAIN = 512, 128
_MOST_CACHED_MOVES = 2**17  # In a small game most positions come again.
_AGENTS_OWN_MOVE = -1


class SearchAgent:
    """What `with_search` returns. Its move depends only on its seed and on what it is passed."""

    reward = "win"  # What its values estimate.

    def __init__(self, model: Model, seed: int, rollouts: int | None, threads: int) -> None:
        self._model, self._seed, self._rollouts, self._threads = model, seed, rollouts, threads
        self._answers: dict[int, int] = {}

    @property
    def rules(self) -> Rules:
        """The rules that it plays under."""
        return self._model.rules

    @property
    def rollouts(self) -> int:
        """The most playouts that it spends on one move."""
        return PLAYOUTS[self.rules.players] if self._rollouts is None else self._rollouts

    @property
    def recurrent(self) -> bool:
        """Whether the agent under it has a memory, which each call of `act` or `assess` moves on."""
        return self._model.remembers

    @property
    def agent_under_search(self) -> Any:
        """The agent that ranks the moves and plays the playouts."""
        return self._model.agent

    def require_perfect(self, memory: Memory) -> None:
        """Raise a `ValueError` unless this is a memory setting that a search can play under."""
        if memory != Memory():
            raise ValueError(Message(FORGOTTEN))

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
        histories: np.ndarray | None = None,
    ) -> np.ndarray:
        """Choose a legal action for each row, as `tsap_env.Agent` describes. It needs `histories`."""
        prior, pasts = self._prior(observations, masks, ids, starts, histories)
        actions = prior.means.argmax(axis=1)
        contested = np.flatnonzero(prior.contenders().sum(axis=1) > 1)
        keys = [self._digest(pasts[row], prior.means[row].tobytes()) for row in contested]
        if len(self._answers) >= _MOST_CACHED_MOVES:
            self._answers = {}
        known = self._answers
        new = {key: int(row) for key, row in zip(keys, contested, strict=True) if key not in known}

        def choose(simulator: Simulator, row: int) -> int:
            return int(self._search(simulator, observations[row], pasts[row], prior.of_row(row))[0].argmax())

        known.update(zip(new, self._each(choose, list(new.values())), strict=True))
        actions[contested] = [known[key] for key in keys]
        return actions

    def assess(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
        histories: np.ndarray | None = None,
    ) -> Assessment:
        """The agent's probabilities as the playouts have changed them, and the value of the likeliest move.

        That move is the one that `act` makes, and its value is the mean of fresh playouts.
        """
        prior, pasts = self._prior(observations, masks, ids, starts, histories)
        worths, shares, players = prior.means.copy(), np.zeros(len(pasts)), self.rules.players

        def weigh(simulator: Simulator, row: int) -> None:
            worths[row], position = self._search(simulator, observations[row], pasts[row], prior.of_row(row))
            shares[row] = position.play_out(worths[row].argmax(keepdims=True), _PLAYOUTS_FOR_A_VALUE).mean()

        self._each(weigh, range(len(pasts)))
        probabilities, values = softmax(worths, axis=1), (players * shares - 1) / (players - 1)
        return Assessment(probabilities.astype(np.float32), values.astype(np.float32))

    def gain_in(self, record: Record, seat: int) -> float:
        """The win share that a seat gained in a one-round game by departing from the agent under the search.

        Each such move is played out beside the agent's own, with the rivals' true cards. If that very agent
        has all the other seats, the mean gain is the seat's win share less the fair share (the performance
        difference lemma), and it has little variance. Against any other rivals the gain means nothing.
        """
        if record.rules != self.rules or self.rules.round_limit > 1:
            raise ValueError(f"{self!r} measures gains only in single rounds under its own rules")
        seat = whole_number("seat", seat, 0, self.rules.players - 1)
        simulator, game, gain = Simulator(self._model), record.replay(0), 0.0
        # If the agent can be asked here and picks the same move, there is nothing to play out.
        can_ask = not (self.recurrent or uses_chance(self._model.agent)) and self._model.memory == Memory()
        for number, action in enumerate(record.actions):
            if game.player == seat:
                own = game.ask(self._model.agent) if can_ask else _AGENTS_OWN_MOVE
                if own != action:
                    now = RefereesPosition(simulator, game, derive_seed(record.seed, "gain", seat, number))
                    shares = now.play_out(np.array([action, own]), _PLAYOUTS_FOR_A_GAIN).mean(axis=0)
                    gain += shares[0] - shares[1]
            game.step(action)
        return float(gain)

    def _prior(
        self, observations: Any, masks: Any, ids: Any, starts: Any, histories: Any
    ) -> tuple[Prior, np.ndarray]:
        observations, masks = checked_batch(observations, masks, self.rules.players)
        shape = np.shape(histories)
        if len(shape) != 3 or shape[::2] != (len(masks), len(Column)):
            raise ValueError(
                f"{self!r} needs each seat's history, as `Game.ask` and a batch with history=True pass it: "
                f"histories of shape ({len(masks)}, events, {len(Column)}), not {shape or histories}"
            )
        pasts = np.asarray(histories, np.int16)
        if self._model.memory != Memory() and len(pasts):
            seen = [observation_under(self._model, _unpadded(past), self._digest(past)) for past in pasts]
            observations = np.array(seen)
        return prior_of(self._model.agent, observations, masks, ids, starts, histories), pasts

    def _search(
        self, simulator: Simulator, observation: Any, history: np.ndarray, prior: Prior
    ) -> tuple[np.ndarray, Position]:
        # The seed comes from the history, so that a move depends neither on its batch nor on the threads.
        position = Position(simulator, _unpadded(history), self._digest(history), np.float32(observation))
        return race(position.play_out, prior, self.rollouts), position

    def _digest(self, history: np.ndarray, more: bytes = b"") -> int:
        text = f"{self._seed}/".encode() + _unpadded(history).tobytes() + more
        return int.from_bytes(hashlib.blake2b(text, digest_size=16).digest())

    def _each(self, work: Callable[[Simulator, int], Any], rows: Sequence[int]) -> list[Any]:
        """Do the rows on the threads, each with a simulator of its own."""
        simulator_of = functools.cache(lambda thread: Simulator(self._model))
        with ThreadPoolExecutor(self._threads, "tsap-search") as pool:  # An interrupt cancels the rest.
            mapping: Any = pool.map if self._threads > 1 and len(rows) > 1 else map
            results = mapping(lambda row: work(simulator_of(threading.get_ident()), row), rows)
            if len(rows) > 1 and can_redraw():
                results = tqdm(results, "searching", len(rows), leave=False, unit=" moves", delay=3)
            return list(results)

    def _seated(self, rules: Rules) -> "SearchAgent":
        """A twin whose agent has a memory of its own, and plays by these rules."""
        rules = rules if rules.players == self.rules.players else self.rules  # `act` refuses the former.
        agent = to_agent(self._model.agent, rules, self._seed)
        return SearchAgent(
            self._model._replace(agent=agent, rules=rules), self._seed, self._rollouts, self._threads
        )

    def _with_own_memory(self) -> "SearchAgent":
        return self._seated(self.rules)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_answers": {}}

    def __repr__(self) -> str:
        return f"{label_of(self._model.agent)}-search"


def _unpadded(history: np.ndarray) -> np.ndarray:
    return history[history[:, Column.EVENT] != Event.PADDING]


def prior_of(agent: Any, observations: np.ndarray, masks: np.ndarray, *context: Any) -> Prior:
    probabilities = legal_probabilities(agent, observations, masks, *context, soft=True)
    return Prior.of(probabilities, masks, is_policy=hasattr(agent, "assess"))


def without_search(agent: Any) -> Any:
    """A search in every move of a playout would never end."""
    return agent.agent_under_search if isinstance(agent, SearchAgent) else agent


def with_search(
    agent: Any,
    rules: Rules | None = None,
    seed: int = 0,
    *,
    rollouts: int | None = None,
    belief: Belief | str | None = None,
    memory: str | None = None,
    threads: int = 1,
    **rule_fields: Any,
) -> Agent:
    """Make an agent stronger by playing out its likelier moves before it chooses.

    The cards that its seat has not seen are dealt many times from a belief. A playout plays one move on one
    such deal to the end of the round, with the agent in every seat.

    The search reads its seat's whole history and nothing else. So its seat must have a perfect memory, and
    the game must have a past: one from `Game.from_position` in mid-game is refused.

    Args:
        agent: anything that `evaluate` takes. A baseline or the built-in network plays its playouts in
            compiled code, unless it is recurrent. Any other is asked from Python, many rows at a time.
        rules: the rules that it will play under. By default, those that the agent was trained for.
        seed: the source of the deals. With one seed, one history always gets one move.
        rollouts: the most playouts for one move. It stops sooner once the choice is clear, and a move that
            the agent is sure of takes none. By default from 1,536 with two players to 288 with six.
        belief: a `Belief`; by default `Belief.shipped`. With "exact", the rivals are taken to be this very
            agent, and deals are weighed by its policy: that is slower, and wrong for any other rival.
        memory: the setting under which the agent ranks the moves and plays the playouts. By default, the one
            that it was trained for. It does not limit what the search itself recalls.
        threads: how many share a batch of moves. The moves do not depend on it. An agent in Python is then
            called from several threads.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        An `Agent` that needs histories. Its `assess` gives the moves' probabilities after the search, and
        its `gain_in(record, seat)` measures what the search gained in a game against the agent itself.

    Raises:
        ValueError: the agent cannot be loaded, or a setting is out of range.

    Example:
        >>> evaluate(with_search("counter", rollouts=256), "counter", games=20).win_share
    """
    agent, seed = without_search(agent), check_seed(seed)
    rules, memory, _ = choose_conditions([agent], (), rules, rule_fields, memory)
    rollouts = None if rollouts is None else whole_number("rollouts", rollouts, 0, 10**9)
    threads, setting = whole_number("threads", threads, 1, 256), Memory.parse(memory)
    is_exact = isinstance(belief, str) and belief.strip().lower() == "exact"
    if not (belief is None or is_exact or isinstance(belief, Belief)):
        raise ValueError(f'belief must be a Belief, "exact" or None, not {belief!r}')
    agent = without_search(to_agent(agent, rules, seed, memory))
    learned = belief if isinstance(belief, Belief) else Belief.shipped(rules)
    return SearchAgent(Model(agent, rules, learned, setting, is_exact), seed, rollouts, threads)
