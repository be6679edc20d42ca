"""Many games, stepped together."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tsap_env._engine.setup import copy_games
from tsap_env._engine.state import GAME
from tsap_env._games.game import Game
from tsap_env._games.logs import new_logs
from tsap_env._games.redeal import redeal
from tsap_env._games.results import StepResult
from tsap_env._games.runner import Runner
from tsap_env._games.stepping import GO_ON, RESET, RESTART
from tsap_env._migrations.pickles import restore_batch
from tsap_env._migrations.records import upgrade_games
from tsap_env._rules import Rules
from tsap_env._support.checks import MAX_SEED, check_seed, is_whole
from tsap_env._support.sealing import sealed, unseal
from tsap_env.bots import as_opponents
from tsap_env.bots._names import agent_itself


class Batch(Runner):
    """Many games at once, each seen from the seat that you are to move for.

    Without `opponents` you move for every seat. With them you have one seat in each game, and a step returns
    when that seat is to move again. Game 0 begins as `Game(rules, seed)` does.

        batch = Batch(size=256, opponents="counter")
        agent = bots.make("threshold")
        rewards, dones, totals, win_shares = batch.step(batch.ask(agent))

    Args:
        rules: those of every game. Their fields may be given as keywords instead: `Batch(players=4)`.
        size: the number of games.
        seed: the source of all the deals.
        memory: "perfect", "forget:P" or "none". Without opponents it may be a list, by seat.
        reward: "win" pays (players × win share − 1) / (players − 1) when a game ends. "margin" pays, after
            each round, the others' mean points less the seat's own.
        threads: how many share a step. The results do not depend on it.
        opponents: a baseline's name, an agent or a function of (observation, mask); or a list, clockwise.
        opponent_memory: their memory.
        seat: yours, with opponents. None draws one for each game.
        history: keep the games' events, for `histories`, `actions` and records. With a number N, `histories`
            has the last N rows alone. An opponent that needs histories switches this on.
        autoreset: a finished game restarts in the same step. Otherwise it stays until `reset`.

    Attributes:
        rules: the rules.
        size: the number of games.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        size: int = 1024,
        seed: int = 0,
        memory: str | Sequence[str] = "perfect",
        reward: str = "win",
        threads: int = 1,
        *,
        opponents: Any = None,
        opponent_memory: str = "perfect",
        seat: int | None = None,
        history: bool | int = False,
        autoreset: bool = True,
        **rule_fields: Any,
    ) -> None:
        rules, seed = Rules.resolve(rules, **rule_fields), check_seed(seed)
        self._set_up(
            rules, size, memory, reward, threads, opponents, opponent_memory, seat, history, autoreset
        )
        self.reset(seed=seed)

    @classmethod
    def of(cls, games: Sequence[Game], *, seat: Any = None, **options: Any) -> "Batch":
        """A batch of copies of these games, as they stand, which stay when they are over.

        Args:
            games: games under the same rules. One may be listed many times.
            seat: with `opponents`, yours: one, or one for each game. None is each game's seat to move.
            options: `opponents`, `reward`, `history` and `threads`, as for `Batch`. Seats keep their memory.
        """
        games = list(games) if isinstance(games, Iterable) else []
        if not games or not all(isinstance(game, Game) for game in games):
            raise ValueError("Batch.of takes a list of one or more Game objects")
        if any(game.rules is not games[0].rules and game.rules != games[0].rules for game in games):
            raise ValueError("the games of one batch must have the same rules")
        if extra := options.keys() - {"opponents", "reward", "history", "threads"}:
            raise TypeError(f"Batch.of got an unexpected keyword argument {min(extra)!r}")
        batch = object.__new__(cls)
        batch._set_up(
            games[0].rules, len(games), seat=None if seat is None else 0, autoreset=False, **options
        )
        fresh = batch._games
        batch._games = np.frombuffer(bytearray().join(game._games.tobytes() for game in games), GAME)
        batch._games["rules"], batch._games["reports"] = fresh["rules"], fresh["reports"]
        batch._games["is_redealt"] |= np.array([game._stack is not None for game in games])
        if batch._logs.shape[1]:
            batch._logs = new_logs(len(games), max(game._kept_log().shape[1] for game in games))
            for log, game in zip(batch._logs.view(np.uint8), games, strict=True):
                log[: game._log.nbytes] = game._log[0].view(np.uint8)
        else:
            batch._games["logged"] = 0
        if len(batch._agents) > 1:
            seats = batch._games["player"] if seat is None else batch._seats_for("seat", seat, len(games))
            batch._statuses["seat"] = batch._statuses["chosen_seat"] = seats
        batch._run(batch._everywhere, GO_ON)
        return batch

    def step(self, actions: np.ndarray | Sequence[int], rows: Any = None) -> StepResult:
        """Play one action in each game.

        Args:
            actions: one for each game, or for each of `rows`.
            rows: the games to step, as their numbers or as flags. None is all.

        Returns:
            `(rewards, dones, totals, win_shares)`, for all the games. Rewards are by absolute seat, so with
            opponents read `seats` before the step: a game that restarts may seat you elsewhere.

        Raises:
            IllegalActionError: an action is illegal. Then none is played.
        """
        rows = self._waiting_rows(rows)
        self._run(rows, self._checked_actions(actions, rows))
        return StepResult._make(map(np.ndarray.copy, self._results))

    def reset(self, rows: Any = None, *, seed: Any = None, deals: Any = None, seats: Any = None) -> None:
        """Deal new games. With neither `seed` nor `deals`, each game plays the next of its series.

        Args:
            rows: the games to restart, as their numbers or as flags. None is all.
            seed: the source of the deals from now on: one, or one for each of `rows`.
            deals: which deal of that seed each game plays; by default its row. Equal numbers, equal cards.
            seats: with opponents, your seat from now on: one, or one for each of `rows`.
        """
        rows = self._rows(rows)
        self._choose_deals(rows, seed, deals, seats)
        self._run(rows, RESTART)

    def ask(self, agent: Any, rows: Any = None, masks: np.ndarray | None = None) -> np.ndarray:
        """An agent's actions for the seats to move. It is passed the ids, starts and histories that it names.

        Args:
            agent: a baseline's name, a function of (observation, mask), or an object with `act`.
            rows: the games to ask about, as their numbers or as flags. None is all.
            masks: narrower masks to show it, one for each of `rows`.

        Raises:
            IllegalActionError: the agent chose an illegal action.
        """
        agent = agent_itself(agent, self.rules)
        rows = self._waiting_rows(rows)
        return self._ask(agent, rows, masks)

    def play(
        self, agent: Any, rows: Any = None, *, seed: Any = None, deals: Any = None, seats: Any = None
    ) -> None:
        """Play games to their end, with `agent` moving for you; then read `scores`. Needs `autoreset=False`.

        Args:
            agent: a baseline's name, a function of (observation, mask), or an object with `act`, which goes
                on with the memory that it has.
            rows: the games to play, as their numbers or as flags. None is all that are not over.
            seed: with any of `seed`, `deals` and `seats`, the games are first dealt anew, as by `reset`.
        """
        if self._statuses["autoresets"][0]:
            raise ValueError("play needs a batch with autoreset=False, or its games would never end")
        restarts, agents = any(choice is not None for choice in (seed, deals, seats)), self._agents
        rows = self._rows(rows) if restarts else self._waiting_rows(rows)
        self._choose_deals(rows, seed, deals, seats)
        self._playing = np.isin(self._everywhere, rows) & (restarts | ~self.dones)
        self._seat_agents([agent_itself(agent, self.rules), *agents[1:]])
        try:
            self._run(np.flatnonzero(self._playing), RESTART if restarts else GO_ON)
        finally:
            self._seat_agents(agents)

    def set_opponents(self, opponents: Any) -> None:
        """Seat other opponents, who take the games over as they stand. The batch must have had some."""
        if len(self._agents) == 1:
            raise ValueError("this batch has no opponents to replace: make it with opponents=...")
        self._seat_agents([None, *as_opponents(opponents, self.rules)])

    def fork(self, rows: Any = None) -> "Batch":
        """A copy, opponents and their memories included, in which only these games go on.

        It has the same size and ids. The other games count as done, and none restarts by itself.
        """
        others = np.setdiff1d(self._everywhere, self._rows(rows))
        twin = copy.deepcopy(self)
        twin._statuses["waits_for"][others], twin._statuses["autoresets"] = RESET, False
        twin._masks[others], twin._shown_masks = False, None
        return twin

    def resample(
        self, seats: Any, seeds: Any, rows: Any = None, *, fit_history: bool = False, weights: Any = None
    ) -> None:
        """Deal afresh, in place, all that a seat does not know: see `Game.resample`.

        Args:
            seats: whose knowledge to keep: one seat, or one for each of `rows`.
            seeds: one, or one for each of `rows`. Equal games with equal seeds get equal cards.
            rows: the games to redeal, as their numbers or as flags. None is all.
            fit_history: as for `Game.resample`.
            weights: as for `Game.resample`: [seat, slot, card], or [row, seat, slot, card] for `rows`.
        """
        rows = self._waiting_rows(rows)
        seats, seeds = (
            self._seats_for("seats", seats, len(rows)),
            _numbers("seeds", seeds, len(rows), MAX_SEED),
        )
        redeal(self._games, self._logs, rows, seats, seeds, fit_history, weights)
        self._run(rows[~self.dones[rows]], GO_ON)

    def _choose_deals(self, rows: np.ndarray, seed: Any, deals: Any, seats: Any) -> None:
        if seats is not None and len(self._agents) == 1:
            raise ValueError("seats needs opponents: without them you move for every seat")
        seeds = None if seed is None else _numbers("seed", seed, len(rows), MAX_SEED)
        deals = None if deals is None else _numbers("deals", deals, len(rows), 2**63 - 1)
        if seats is not None:
            self._statuses["chosen_seat"][rows] = self._seats_for("seats", seats, len(rows))
        if seeds is not None:
            self._games["root_seed"][rows] = seeds
        if seeds is not None or deals is not None:
            self._games["index"][rows], self._games["episode"][rows] = rows if deals is None else deals, 0

    def _rows(self, rows: Any) -> np.ndarray:
        if rows is None or rows is self._everywhere:
            return self._everywhere
        chosen = np.asarray(rows)
        if chosen.dtype == bool and chosen.shape == (self.size,):
            return np.flatnonzero(chosen)
        if chosen.shape == (0,):
            return self._everywhere[:0]
        if chosen.ndim == 1 and chosen.dtype.kind in "iu" and 0 <= chosen.min() <= chosen.max() < self.size:
            chosen = chosen.astype(np.int64)
            if np.bincount(chosen).max() == 1:
                return chosen
        raise ValueError(
            f"rows must be different numbers below {self.size}, or {self.size} flags, not {rows!r}"
        )

    def _waiting_rows(self, rows: Any) -> np.ndarray:
        """After an opponent has raised, its games show its view, and are not the caller's to move in."""
        rows = self._rows(rows)
        if self._outside and (self._statuses["waits_for"][rows] > 0).any():
            raise RuntimeError("an opponent failed in the middle of a step: reset these games")
        return rows

    def _seats_for(self, name: str, seats: Any, count: int) -> np.ndarray:
        return _numbers(name, seats, count, self.rules.players - 1).astype(np.int64)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Batch":
        twin = memo[id(self)] = object.__new__(type(self))
        memo |= {id(one): copy_games(one) for one in (self._games, self._knowledge)}
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return sealed(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if unseal(state, "batch") == 1:
            restore_batch(self, state)
        else:
            vars(self).update(state, _games=upgrade_games(state["_games"]))


def _numbers(name: str, values: Any, count: int, most: int) -> np.ndarray:
    """One uint64 for each of `count` games, from one number or so many."""
    # As objects, as NumPy would make floats of a list that mixes small and large seeds.
    array = values if isinstance(values, np.ndarray) else np.array(values, object)
    are_whole = array.dtype.kind in "iu" or all(map(is_whole, array.flat))
    if (
        array.shape not in ((), (count,))
        or not are_whole
        or (count and not 0 <= array.min() <= array.max() <= most)
    ):
        raise ValueError(
            f"{name} must be one whole number from 0 to {most:,}, or {count} of them, not {values!r}"
        )
    return np.broadcast_to(array, count).astype(np.uint64)
