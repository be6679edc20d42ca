"""Replaying deals from the start of their round, and playing them to its end, with an agent in Python."""

from typing import Any

import numpy as np

from tsap_agents._players.policies import choice_probabilities
from tsap_agents._search.playouts import play
from tsap_env import Event, IllegalActionError, Memory, Rules, encode_observations
from tsap_env._engine.chance import is_waiting, take_card
from tsap_env._engine.deal import start_round
from tsap_env._engine.events import keep_events
from tsap_env._engine.state import NONE
from tsap_env._engine.turn import deal_card, decide, write_mask
from tsap_env._games.logs import longer_logs
from tsap_env._games.showdowns import ROUND
from tsap_env._observation.history import histories_of
from tsap_env._observation.knowledge import KNOWLEDGE, gather_knowledge
from tsap_env._support.jit import kernel
from tsap_env.bots import needs_history

# A move that the agent would not make is taken to be this likely, so that some deal always fits.
_LEAST_CHANCE = 1e-3
_EVENTS_OF_A_MOVE = 2  # A reshuffle, and the draw.


@kernel
def _replay_to(games: np.ndarray, logs: np.ndarray, rows: np.ndarray, first: int, stop: int) -> None:
    """Follow each game's own log up to the event `stop`: from where it is, or from `first`, its round's."""
    for row in rows:
        game, log = games[row], logs[row]
        if first != NONE:
            game.logged = first
            start_round(game)
        while keep_events(game, log) and game.logged < stop:
            event = log[game.logged]
            if is_waiting(game):
                deal_card(game, take_card(game, event.card))
            else:  # A reshuffle is told before the draw that calls for it.
                decide(game, log[game.logged + (event.kind == Event.RESHUFFLE)].action)


@kernel
def _look(games: np.ndarray, rows: np.ndarray, knowledge: np.ndarray, masks: np.ndarray) -> None:
    for place, row in enumerate(rows):
        gather_knowledge(games[row], games[row].player, knowledge[place])
        write_mask(games[row], games[row].player, masks[place])


@kernel
def _step(
    games: np.ndarray, logs: np.ndarray, rows: np.ndarray, actions: np.ndarray, showdowns: np.ndarray
) -> int:
    """Move the rows whose rounds go on to the front, and count them."""
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        if not play(games[row], actions[place], showdowns[row]):
            keep_events(games[row], logs[row])
            rows[count], count = row, count + 1
    return count


class Tables:
    """Games with one public past, and their logs, which it changes. The agent plays every seat."""

    def __init__(self, games: np.ndarray, logs: np.ndarray, agent: Any, rules: Rules) -> None:
        self.games, self._logs, self._agent, self._rules = games, logs, agent, rules
        self._has_acted = np.zeros((len(games), rules.players), bool)

    def replay(self, memory: Memory, seats: list[int], floors: Any = -np.inf) -> np.ndarray:
        """Play the round again, and show the agent the decisions of these seats.

        Returns the log-likelihoods of their moves, [games, players]. A game is left half played once their
        sum is below its floor.
        """
        events, rows = self._logs[0, : self.games["logged"][0]].copy(), np.arange(len(self.games))
        first = np.flatnonzero(events["kind"] == Event.ROUND)[-1]
        self.games["memory"] = tuple(memory)
        likelihoods = np.zeros((len(rows), self._rules.players))
        for position in first + np.flatnonzero((events["action"] != NONE)[first:]):
            if (seat := events["seat"][position]) in seats and len(rows):
                stop = position - (events["kind"][position - 1] == Event.RESHUFFLE)
                _replay_to(self.games, self._logs, rows, first, stop)
                chances = self._probabilities(rows)[:, events["action"][position]]
                likelihoods[rows, seat] += np.log(np.maximum(chances, _LEAST_CHANCE))
                first, rows = NONE, np.flatnonzero(likelihoods.sum(axis=1) >= floors)
        _replay_to(self.games, self._logs, rows, first, len(events))
        return likelihoods

    def play_out(self, actions: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The showdown of each game after its first action. NONE leaves it to the agent."""
        rows, showdowns = np.arange(len(self.games)), np.zeros(len(self.games), ROUND)
        while len(rows):
            chances = self._probabilities(rows)  # Even for a given action, as a memory must move on.
            drawn = (chances / random.exponential(size=chances.shape)).argmax(axis=1)
            actions = np.where(actions == NONE, drawn, actions)
            if self.games["logged"].max() + _EVENTS_OF_A_MOVE > self._logs.shape[1]:
                self._logs = longer_logs(self._logs)
            rows = rows[: _step(self.games, self._logs, rows, actions, showdowns)]
            actions = np.full(len(rows), NONE)
        return showdowns

    def _probabilities(self, rows: np.ndarray) -> np.ndarray:
        """The chances of the agent's next actions. An illegal one is refused, as kernels check nothing."""
        knowledge = np.zeros(len(rows), KNOWLEDGE)
        masks = np.zeros((len(rows), self._rules.num_actions), bool)
        _look(self.games, rows, knowledge, masks)
        seats = knowledge["seat"].astype(np.int64)
        histories = histories_of(self.games, self._logs, rows, seats) if needs_history(self._agent) else None
        context = rows * self._rules.players + seats, ~self._has_acted[rows, seats], histories
        self._has_acted[rows, seats] = True
        return legal_probabilities(self._agent, encode_observations(knowledge), masks, *context)


def legal_probabilities(
    agent: Any, observations: np.ndarray, masks: np.ndarray, *context: Any, soft: bool = False
) -> np.ndarray:
    """As `choice_probabilities`, with none on an illegal action."""
    chances = choice_probabilities(agent, observations, masks.copy(), *context, soft=soft).probabilities
    chances = np.where(masks, chances, 0)
    if not (chances.sum(axis=1) > 0).all():
        raise IllegalActionError(f"the agent {agent!r} chose an illegal action in a search")
    return chances
