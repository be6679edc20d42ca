"""One game at a time. `Batch` plays many at once."""

import copy
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tsap_env._actions import IllegalActionError, as_action, as_actions, illegal_action
from tsap_env._engine.deal import start_game
from tsap_env._engine.setup import Memory, copy_games, new_games, parse_memories
from tsap_env._engine.state import NONE, Phase
from tsap_env._engine.turn import decide, write_mask
from tsap_env._games.logs import deal_and_log, longer_logs, new_logs
from tsap_env._games.past import read_past
from tsap_env._games.position import lay_position
from tsap_env._games.rebuild import as_histories, rebuild_games
from tsap_env._games.redeal import redeal
from tsap_env._games.stepping import GO_ON, RESTART
from tsap_env._migrations.pickles import restore_game
from tsap_env._migrations.records import upgrade_games
from tsap_env._observation.history import REFEREE, Witnessed, describe_history, histories_of, witnessed_events
from tsap_env._observation.knowledge import KNOWLEDGE, gather_knowledge
from tsap_env._observation.layout import observation_size
from tsap_env._observation.vector import encode
from tsap_env._observation.view import View, read_view
from tsap_env._rules import CODES, Rules
from tsap_env._support.checks import check_seed, is_whole, whole_number
from tsap_env._support.jit import kernel
from tsap_env._support.sealing import sealed, unseal
from tsap_env.bots import ask, needs_history
from tsap_env.bots._names import agent_itself

_LOG_IS_FULL = -2  # In place of a player.
_NO_STACK = np.zeros(0, np.int8)
_NO_VECTOR = np.zeros(0, np.float32)
_ONLY_ROW = np.zeros(1, np.int64)
_OWN_ATTRIBUTES = "_rules", "_games", "_log", "_mask"


class _Scratch(threading.local):
    """Making a record array takes longer than filling it, so each thread keeps one."""

    def __init__(self) -> None:
        self.knowledge = np.zeros(1, KNOWLEDGE)


_SCRATCH = _Scratch()

# These take the one-record array: passing the record alone costs numba several microseconds a call.


@kernel
def _advance(
    games: np.ndarray, action: int, stack: np.ndarray, logs: np.ndarray, mask: np.ndarray
) -> tuple[int, int]:
    game = games[0]
    if action == RESTART:
        start_game(game)
        for position in range(len(stack)):
            game.deck[len(stack) - 1 - position] = stack[position]
    elif action != GO_ON:
        decide(game, action)
    if not deal_and_log(game, logs[0]):
        return _LOG_IS_FULL, game.rounds_scored
    write_mask(game, game.player, mask)
    return NONE if game.phase == Phase.OVER else game.player, game.rounds_scored


@kernel
def _observe(games: np.ndarray, seat: int, knowledge: np.ndarray, observation: np.ndarray) -> None:
    gather_knowledge(games[0], seat, knowledge[0])
    if len(observation):
        encode(knowledge[0], observation)


def _checked_stack(stack: Any, rules: Rules) -> tuple[int, ...]:
    cards: list[Any] = list(stack) if isinstance(stack, Sequence | np.ndarray) else [None]
    if not all(is_whole(card) and 0 <= card < CODES for card in cards):
        raise ValueError(f"stack must be a list of card codes from 0 to {CODES - 1}, not {stack!r}")
    counts = tuple(cards.count(card) for card in range(CODES))
    if counts != rules.copies:
        raise ValueError(f"stack must hold the whole deck, whose counts are {rules.copies}, not {counts}")
    return tuple(map(int, cards))


def _or_none(value: int) -> int | None:
    return None if value == NONE else int(value)


class Game:
    """One game, dealt and ready for its first action.

        game = Game(players=3, seed=7)
        while not game.done:
            game.step(game.legal_actions()[-1])
        game.win_shares

    `observe`, `view`, `history` and `events` give what one seat knows. `hands`, `held`, `deck` and `discards`
    are the referee's view, which no player may be shown. A notebook shows a game as the seat to move sees it.

    Args:
        rules: the game's options. Their fields may be given as keywords instead: `Game(players=4)`.
        seed: the source of every shuffle.
        memory: what observations recall: "perfect", "forget:P" or "none", for all seats or as a list by seat.
        stack: the first round's whole deck, top first, in place of the shuffle. Seat 0 is dealt the first
            four cards, seat 1 the next four, and so on; then a card is turned up. `from_position` is easier.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int = 0,
        memory: str | Sequence[str] = "perfect",
        stack: Sequence[int] | None = None,
        **rule_fields: Any,
    ) -> None:
        self._rules = rules = Rules.resolve(rules, **rule_fields)
        self._stack = None if stack is None else _checked_stack(stack, rules)
        self._games = new_games(rules, 1, memories=parse_memories(memory, rules.players))
        self._games["reports"] = True
        self._log = new_logs(1)
        self._mask = np.zeros(rules.num_actions, bool)
        self._restart(check_seed(seed))

    @classmethod
    def from_position(
        cls,
        hands: Any = None,
        discards: Any = None,
        *,
        player: int = 0,
        held: Any = None,
        caller: int | None = None,
        phase: str | None = None,
        extra_moves: int = 0,
        turn: int | None = None,
        deck: Any = None,
        totals: Sequence[int] | None = None,
        wins: Sequence[int] | None = None,
        round: int | None = None,
        rules: Rules | None = None,
        seed: int = 0,
        memory: str | Sequence[str] = "perfect",
        **rule_fields: Any,
    ) -> "Game":
        """A game in a described position. What is not given is dealt from `seed`.

            Game.from_position("1 ? ? 5", discards=3, caller=1)

        Cards are a list of codes, or a string such as "1 ? swap 5"; the specials are "swap", "peek" and
        "take2". The game's history begins with the position, and it has no record.

        Args:
            hands: the hand of `player`, or a list or dict of hands by seat. A card is known to its owner,
                "7!" is known to all, and "(7)" to nobody. "?" or None is dealt, and its owner does not know
                it. A seat whose hand is left out knows its outer cards, as after a deal.
            discards: the pile, top last, or its only card.
            player: the seat to move.
            held: the card that it has drawn.
            caller: the seat that has called.
            phase: "start" of a turn, "holding" a card, or the "pause" after a move, in which a seat may call.
                By default "holding" with `held`, "pause" with `extra_moves`, and else "start".
            extra_moves: those left from a Take 2, which `discards`, if given, must show.
            turn: the times that play has gone round the table; by default as few as can be.
            deck: the next cards to be drawn, top first.
            totals: the points so far in a match, by seat.
            wins: the rounds won so far, by seat. Left out, they are 0 unless `totals` tell them.
            round: the round, from 0; by default the earliest that fits the score.
            rules: as for `Game`, like `seed` and `memory`.

        Raises:
            ValueError: the position is impossible. The message says why.
        """
        game = cls(rules, seed, memory, **rule_fields)
        turn_so_far = player, held, caller, phase, extra_moves, turn
        game._log = lay_position(
            game._games, game.rules, hands, discards, deck, turn_so_far, (totals, wins, round)
        )
        game._advance(GO_ON)
        return game

    @classmethod
    def from_history(
        cls,
        history: Any,
        rules: Rules | None = None,
        seed: int = 0,
        memory: str | Sequence[str] = "perfect",
        **rule_fields: Any,
    ) -> "Game":
        """A game that fits all that one seat has witnessed. What it has not seen is dealt from `seed`.

            imagined = Game.from_history(game.history(seat), game.rules, seed=1)

        The seat keeps its number, and its history and observation are exactly the true ones. All deals that
        fit are equally likely: `tsap_agents.Belief` also reads the others' choices. The game has no record.

        Args:
            history: a seat's whole history, from the first deal to a decision or the end. It may be padded.
            rules: as for `Game`, like `memory`. What a "forget:P" memory has lost is drawn from `seed` too.
            seed: the source of the hidden cards and of later deals.

        Raises:
            ValueError: no game under these rules has this history. The message names its first impossible
                event. The history of a game from `from_position` is not a whole one.
        """
        rules, seeds = Rules.resolve(rules, **rule_fields), np.array([check_seed(seed)], np.uint64)
        memories = parse_memories(memory, rules.players)
        games, logs, _ = rebuild_games(as_histories(history), rules, seeds, memories)
        return cls._of_record(rules, games, logs)

    @classmethod
    def from_transcript(
        cls,
        lines: str | Iterable[str],
        rules: Rules | None = None,
        seed: int = 0,
        memory: str | Sequence[str] = "perfect",
        **rule_fields: Any,
    ) -> "Game":
        """A game that fits one seat's transcript, as `from_history` makes one. The seat keeps its number.

            Game.from_transcript(["you: first", "you: see 3 7", "pile 5", "you: draw 1"])

        Args:
            lines: what `text.transcript` gives or a person has typed, as one string or line by line.
            rules: as for `Game`, like `memory`. By default they are those that the transcript states.
            seed: the source of the hidden cards and of later deals.

        Raises:
            ValueError: a line cannot be read or is impossible, or the transcript stops in the middle of a
                move, a deal or a showdown. The message gives the line and the reason.
        """
        past = read_past(lines, rules, rule_fields)
        return cls.from_history(past.whole_history(), past.rules, seed, memory)

    @classmethod
    def _of_record(cls, rules: Rules, games: np.ndarray, logs: np.ndarray) -> "Game":
        """A copy of a game that is being played elsewhere, from its one-record array and its log."""
        game = object.__new__(cls)
        game._rules, game._stack, game._games, game._log = rules, None, copy_games(games), copy_games(logs)
        game._mask = np.zeros(rules.num_actions, bool)
        game._advance(GO_ON)
        return game

    def step(self, action: int) -> None:
        """Play an action of the seat to move.

        Raises:
            IllegalActionError: it is not among `legal_actions()`. Nothing is changed.
        """
        action = as_action(action)
        if self._player == NONE:
            raise IllegalActionError(f"action {action} is illegal: the game is over")
        if not (0 <= action < len(self._mask) and self._mask[action]):
            raise illegal_action(action, self._mask, f"seat {self._player}")
        self._advance(action)

    def ask(self, agent: Any) -> int:
        """The action that an agent chooses for the seat to move. It is not played.

        `agent` is a baseline's name, a function of (observation, mask), or an object with `act`, which is
        passed the ids, starts and histories that it names.
        """
        if self.done:
            raise ValueError("the game is over: no seat is to move")
        seat, agent = self._player, agent_itself(agent, self._rules)
        histories = self.history(seat)[None] if needs_history(agent) else None
        extras = np.array([seat]), self._games["has_acted"][:, seat] == 0, histories
        return int(as_actions(ask(agent, self.observe(seat)[None], self._mask[None].copy(), *extras), 1)[0])

    def legal_actions(self) -> list[int]:
        """The actions open to the seat to move, in order. `decode_action` says what each means."""
        return np.flatnonzero(self._mask).tolist()

    def observe(self, seat: int) -> np.ndarray:
        """What a seat knows, as a fresh float32 vector. `layout` names its parts."""
        observation = np.empty(observation_size(self._rules.players), np.float32)
        _observe(self._games, self._checked_seat(seat), _SCRATCH.knowledge, observation)
        return observation

    def action_mask(self, seat: int) -> np.ndarray:
        """A fresh bool array that marks a seat's legal actions: all False unless it is to move."""
        return (
            self._mask.copy() if self._checked_seat(seat) == self._player else np.zeros(len(self._mask), bool)
        )

    def view(self, observer: int) -> View:
        """What a seat knows, as named fields: the same as its observation holds."""
        knowledge = _SCRATCH.knowledge
        _observe(self._games, self._checked_seat(observer), knowledge, _NO_VECTOR)
        return read_view(knowledge, self._rules)

    def history(self, seat: int | None) -> np.ndarray:
        """All that a seat has witnessed in this game, and nothing else, whatever its `memory`.

        Args:
            seat: the observer. None is the referee, who sees every card and counts seats from seat 0.

        Returns:
            int16, [events, columns]. `Column` names the columns, and `Event` the kinds of row.
        """
        return self._history(seat, None)

    def events(self, seat: int | None, start: int = 0) -> list[Witnessed]:
        """The rows of `history(seat)` from number `start` on, as named tuples with absolute seats.

        Their fields are the columns in lower case, None for what is absent or hidden, and for a SCORE the
        seat's `total` so far.
        """
        length = max(int(self._games["logged"][0]) - whole_number("start", start, 0, 2**62), 0)
        return witnessed_events(self._history(seat, length), int(seat or 0), self.totals)

    def information_state(self, seat: int) -> str:
        """A seat's history as text. Two are equal exactly when the seat has witnessed the same things."""
        return f"seat {self._checked_seat(seat)}: {describe_history(self.history(seat))}"

    def clone(self) -> "Game":
        """A copy with the same future, which shares nothing."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        twin._games, twin._log, twin._mask = copy_games(self._games), copy_games(self._log), self._mask.copy()
        return twin

    __copy__ = clone

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        twin = memo[id(self)] = self.clone()  # Far faster than NumPy's copies of records.
        added = {name: one for name, one in vars(self).items() if name not in _OWN_ATTRIBUTES}
        vars(twin).update(copy.deepcopy(added, memo))
        return twin

    def resample(self, seat: int, seed: int, *, fit_history: bool = False, weights: Any = None) -> "Game":
        """A clone in which all that `seat` does not know, future deals included, is dealt afresh.

        The seat's observation and history stay as they are. This is not a posterior: it infers nothing from
        the other players' choices.

        Args:
            seat: whose knowledge to keep.
            seed: the source of the new cards.
            fit_history: keep all that the seat has witnessed, and not only what its observation holds: the
                cards that it has forgotten, the places of the specials put back at the deal, and what each
                reshuffle made the deck of. The result is then a game that could have been played.
            weights: with `fit_history`, positive numbers by [seat, slot, card] that scale the odds of each
                card for each hidden slot, to express a belief.
        """
        twin = self.clone()
        seats, seeds = np.array([self._checked_seat(seat)]), np.array([check_seed(seed)], np.uint64)
        redeal(twin._games, twin._log, _ONLY_ROW, seats, seeds, fit_history, weights)
        twin._advance(GO_ON)
        return twin

    @property
    def rules(self) -> Rules:
        """The game's options."""
        return self._rules

    @property
    def player(self) -> int | None:
        """The seat to move; None once the game is over."""
        return _or_none(self._player)

    @property
    def done(self) -> bool:
        """Whether the game is over."""
        return self._player == NONE

    @property
    def round(self) -> int:
        """The round being played, or the last one, from 0."""
        return int(self._games["round"][0])

    @property
    def caller(self) -> int | None:
        """The seat that has called in that round, if any."""
        return _or_none(self._games["caller"][0])

    @property
    def totals(self) -> tuple[int, ...]:
        """Each seat's points so far."""
        return self._by_seat("totals")

    @property
    def wins(self) -> tuple[int, ...]:
        """The rounds that each seat has won, ties included."""
        return self._by_seat("wins")

    @property
    def round_scores(self) -> tuple[int, ...] | None:
        """Each seat's points in the last finished round; None before there is one."""
        return (
            self._by_seat("round_scores")
            if self._games["showdown"]["round"][0] != NONE and self._rounds_scored
            else None
        )

    @property
    def win_shares(self) -> tuple[float, ...] | None:
        """Each seat's share of the win, which ties split; None until the game is over."""
        return self._by_seat("win_shares") if self.done else None

    @property
    def hands(self) -> tuple[tuple[int, ...], ...]:
        """Every card on the table, by seat and slot. This is the referee's view."""
        return tuple(map(tuple, self._by_seat("hands")))

    @property
    def deck(self) -> tuple[int, ...]:
        """The deck, top first. This is the referee's view."""
        return tuple(self._games["deck"][0, : self._games["deck_size"][0]][::-1].tolist())

    @property
    def discards(self) -> tuple[int, ...]:
        """The discard pile, top last. This is the referee's view."""
        return tuple(self._games["discards"][0, : self._games["discard_count"][0]].tolist())

    @property
    def held(self) -> int | None:
        """The card that the seat to move has drawn, if any. This is the referee's view."""
        return _or_none(self._games["held"][0])

    def _restart(self, seed: int | None) -> None:
        """Deal a new game: with no seed, the next of the series."""
        if seed is not None:
            self._games["root_seed"], self._games["episode"] = check_seed(seed), 0
        if not self._log.shape[1]:
            self._games["reports"], self._log = True, new_logs(1)
        self._advance(RESTART, _NO_STACK if self._stack is None else np.array(self._stack, np.int8))

    def _advance(self, action: int, stack: np.ndarray = _NO_STACK) -> None:
        self._player, self._rounds_scored = _advance(self._games, action, stack, self._log, self._mask)
        if self._player == _LOG_IS_FULL:
            self._log = longer_logs(self._log)
            self._advance(GO_ON)

    def _kept_log(self) -> np.ndarray:
        if not self._log.shape[1]:
            raise ValueError(
                "this game has no history: make the batch or environment that it comes from with history=True"
            )
        return self._log

    def _history(self, seat: int | None, length: int | None) -> np.ndarray:
        observers = np.array([REFEREE if seat is None else self._checked_seat(seat)])
        return histories_of(self._games, self._kept_log(), _ONLY_ROW, observers, length)[0]

    def _recipe(self) -> tuple[tuple[str, ...], int, tuple[int, ...], tuple[int, ...] | None]:
        """The memories, seed, actions and stack from which this game can be replayed."""
        if self._games["is_redealt"][0]:
            raise ValueError(
                "a resampled game, or one from a position, history or transcript, has no record: "
                "no seed deals its cards"
            )
        actions = self._kept_log()["action"][0, : self._games["logged"][0]]
        return (
            self._memories(),
            int(self._games["seed"][0]),
            tuple(actions[actions != NONE].tolist()),
            self._stack,
        )

    def _memories(self) -> tuple[str, ...]:
        return tuple(str(Memory(*memory)) for memory in self._by_seat("memory"))

    def _by_seat(self, field: str) -> tuple[Any, ...]:
        return tuple(self._games[field][0, : self._rules.players].tolist())

    def _checked_seat(self, seat: int) -> int:
        if type(seat) is int and 0 <= seat < self._rules.players:  # The full check costs as much as a step.
            return seat
        return whole_number("seat", seat, 0, self._rules.players - 1)

    def __getstate__(self) -> dict[str, Any]:
        return sealed(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if unseal(state, "game") == 1:
            restore_game(self, state)
        else:
            vars(self).update(state, _games=upgrade_games(state["_games"]))
