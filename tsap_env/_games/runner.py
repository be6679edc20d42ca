"""Moving a batch's games on, with their bots and agents. `Batch` checks what users pass in."""

from typing import Any

import numpy as np

from tsap_env._actions import IllegalActionError, as_actions, illegal_action
from tsap_env._engine.setup import Memory, new_games, parse_memories
from tsap_env._engine.state import NONE
from tsap_env._games.logs import longer_logs, new_logs
from tsap_env._games.readings import Readings
from tsap_env._games.stepping import (
    GO_ON,
    LEARNER,
    LONGER_LOG,
    PLAYER,
    RESET,
    SKIP,
    STATUS,
    advance,
    advance_together,
    first_illegal,
    forget_results,
)
from tsap_env._observation.history import history_length
from tsap_env._observation.knowledge import KNOWLEDGE
from tsap_env._rules import Rules
from tsap_env._support.checks import true_or_false, whole_number
from tsap_env._support.jit import COMPILING
from tsap_env._support.workers import Workers
from tsap_env.bots import Agent, as_opponents, ask, needs_history
from tsap_env.bots._agent import reads_knowledge
from tsap_env.bots._compiled import CompiledBot

MAX_THREADS = 256


class Runner(Readings):
    _playing: np.ndarray  # The games in which `play` has seated an agent for the caller.

    def _set_up(
        self,
        rules: Rules,
        size: int,
        memory: Any = "perfect",
        reward: str = "win",
        threads: int = 1,
        opponents: Any = None,
        opponent_memory: str = "perfect",
        seat: int | None = None,
        history: bool | int = False,
        autoreset: bool = True,
    ) -> None:
        """Make games that are not yet dealt."""
        autoreset = true_or_false("autoreset", autoreset)
        others = Memory.parse(opponent_memory, "opponent_memory")
        if opponents is None and (seat is not None or others != Memory()):
            raise ValueError("seat and opponent_memory need opponents: without them you move for every seat")
        self.rules, players = rules, rules.players
        self._workers = Workers(whole_number("threads", threads, 1, MAX_THREADS))
        # Clockwise from the learner, whose None stands for the caller of `step`.
        self._agents: list[Agent | None] = [
            None,
            *([] if opponents is None else as_opponents(opponents, rules)),
        ]
        if opponents is None:
            self._memories = parse_memories(memory, players)
        else:
            self._memories = [Memory.parse(memory), *[others] * (players - 1)]
        self._games = new_games(rules, size, reward, self._memories)
        self.size = size = len(self._games)
        self._everywhere = np.arange(size)
        self._statuses = np.zeros(size, STATUS)
        self._statuses["waits_for"], self._statuses["autoresets"] = RESET, autoreset
        self._statuses["seat"] = NONE if opponents is None else 0
        self._statuses["chosen_seat"] = NONE if seat is None else whole_number("seat", seat, 0, players - 1)
        self._history_length = history_length(history)
        self._logs = new_logs(size, 0)
        if history or any(map(needs_history, self._agents[1:])):
            self._keep_history()
        self._knowledge = np.zeros(min(self._workers.parts, size), KNOWLEDGE)  # Scratch, until it is read.
        self._observations = np.zeros((0, 0), np.float32)
        self._masks, self._shown_masks = np.zeros((size, rules.num_actions), bool), None
        self._players, self._actions = np.zeros(size, np.int64), np.zeros(size, np.int64)
        # A plain tuple, which numba takes in faster than a `StepResult`.
        self._results = (
            np.zeros((size, players), np.float32),
            np.zeros(size, bool),
            np.zeros((size, players), np.int32),
            np.zeros((size, players)),
        )
        self._seat_agents(self._agents)

    def _keep_history(self) -> None:
        """Only before the games are dealt."""
        self._games["reports"], self._logs = True, new_logs(self.size)

    def _seat_agents(self, agents: list[Agent | None]) -> None:
        """Bots go into the lineups, which kernels read. The others are asked from Python, each once."""
        if any(agent is not None and needs_history(agent) for agent in agents):
            self._require_history()
        self._agents = agents
        outside: dict[int, tuple[Agent, list[int]]] = {}
        lineups = np.zeros((self._workers.parts, self.rules.players), PLAYER)
        lineups["memory"] = self._memories
        for offset, agent in enumerate(agents):
            if isinstance(agent, CompiledBot):
                lineups["bot"][:, offset] = agent._record[0]
            elif agent is not None:
                outside.setdefault(id(agent), (agent, []))[1].append(offset)
        self._lineups = None if len(agents) == 1 and agents[0] is None else lineups
        self._outside = list(outside.values())

    def _run(self, rows: np.ndarray, actions: np.ndarray | int) -> None:
        """Play actions known to be legal, and go on until the games wait for the caller."""
        forget_results(self._statuses, self._results)
        self._advance(rows, actions)
        self._let_agents_move()

    def _run_alone(self, action: int) -> tuple[float, bool]:
        """`_run` for one game with opponents, in far less time. Return the reward, and if it is over."""
        statuses = self._statuses
        self._actions[0] = action
        advance(
            0,
            1,
            self._lineups,
            self._games,
            statuses,
            self._actions,
            self._logs,
            self._knowledge,
            self._observations,
            self._masks,
            self._players,
            self._results,
        )
        waits_for, seat, _, _, _, has_scored = statuses.item()
        if waits_for not in (LEARNER, RESET):
            self._advance(self._everywhere, GO_ON)
            self._let_agents_move()
            waits_for, seat, _, _, _, has_scored = statuses.item()
        if has_scored:
            forget_results(statuses, self._results)
        return self._games["rewards"].item(seat) if has_scored else 0.0, waits_for == RESET

    def _let_agents_move(self) -> None:
        while any([self._let_move(*player) for player in self._outside]):  # noqa: C419 (each gets its turn)
            pass

    def _let_move(self, agent: Agent, offsets: list[int]) -> bool:
        """Let one agent move in all the games that wait for it. Say whether there were any."""
        waiting = (np.array(offsets, np.int8)[:, None] == self._statuses["waits_for"]).any(axis=0)
        rows = np.flatnonzero(waiting & self._playing if offsets[0] == LEARNER else waiting)
        if len(rows):
            self._advance(rows, self._ask(agent, rows))
        return len(rows) > 0

    def _advance(self, rows: np.ndarray, actions: np.ndarray | int) -> None:
        if rows is self._everywhere:
            self._actions[:] = actions
        else:
            self._actions[:] = SKIP
            self._actions[rows] = actions
        self._shown_masks = None
        arguments = self._lineups, self._games, self._statuses, self._actions, self._logs
        outputs = self._knowledge, self._observations, self._masks, self._players, self._results
        if self._workers.threads > 1 and COMPILING:
            self._workers.run(advance_together, *arguments, *outputs)
        else:
            advance(0, 1, *arguments, *outputs)
        if self._logs.shape[1] and len(full := np.flatnonzero(self._statuses["waits_for"] == LONGER_LOG)):
            self._logs = longer_logs(self._logs)
            self._advance(full, GO_ON)

    def _ask(self, agent: Agent, rows: np.ndarray, masks: np.ndarray | None = None) -> np.ndarray:
        if masks is None and reads_knowledge(agent, self.rules):  # A caller's masks need `act`'s checks.
            owners = self._ids_and_starts(rows) if agent.recurrent else ()  # type: ignore[attr-defined]
            actions = agent._act_on_knowledge(self.knowledge.take(rows), self._masks[rows], *owners)  # type: ignore[attr-defined]
        else:
            masks = self._masks[rows] if masks is None else masks
            histories = self._histories(rows) if needs_history(agent) else None
            actions = ask(agent, self.observations[rows], masks, *self._ids_and_starts(rows), histories)
        return self._checked_actions(actions, rows, f"the agent {agent!r}")

    def _checked_actions(self, actions: Any, rows: np.ndarray, who: str = "") -> np.ndarray:
        """The actions in the form that kernels take, or `IllegalActionError`."""
        try:
            actions = as_actions(actions, len(rows))
        except IllegalActionError as error:
            raise IllegalActionError(f"{who}: {error}" if who else str(error)) from None
        position = first_illegal(self._masks, rows, actions)
        if position != NONE:
            row = rows[position]
            if self.dones[row]:
                raise IllegalActionError(f"game {row} is over: reset it, or leave it out of `rows`")
            where = f"{who} in game {row}" if who else f"game {row}"
            raise illegal_action(int(actions[position]), self._masks[row], where)
        return actions
