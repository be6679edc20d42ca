"""The games that the server has open."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from tsap_agents._web.adviser import Adviser
from tsap_agents._web.names import cats_by_seat, names_by_seat
from tsap_agents._web.offer import CHAMPION, Offer
from tsap_agents._web.records import Seating
from tsap_agents._web.refusal import Refusal
from tsap_agents._web.reviews import SeatReview
from tsap_agents._web.timeline import Json, Timeline, describe_move
from tsap_env import SLOTS, Agent, Game, Record, Rules
from tsap_env._support.language import Message
from tsap_env._support.seeds import derive_seed

MAX_OPEN_GAMES = 32


class OpenGame:
    """A game that is being played or can be looked at."""

    def __init__(self, offer: Offer, game: Game, seating: Seating) -> None:
        self.id = secrets.token_hex(12)
        self.offer, self.game, self.seating, self.you = offer, game, seating, seating.you
        # Each seat's number in the offer. A record's agent may be another of the same name, and has none.
        self.agents: list[int | None] = [None] * game.rules.players
        self.is_over = True
        self.other_rules: list[str] = []
        self.reviews: dict[int, SeatReview] = {}

    @property
    def record(self) -> Record:
        """The game's record. Its seed reveals every card, so it is refused while the person plays."""
        if not self.is_over:
            raise Refusal(403, "playing", "this game is still being played: finish it or leave it first")
        return Record.of(self.game)

    def describe(self) -> Json:
        rules = self.game.rules
        cats, names = cats_by_seat(rules.players, self.you), names_by_seat(rules.players, self.you)
        return {
            "id": self.id,
            "you": self.you,
            "seats": [
                {"name": name, "cat": cat, "agent": agent}
                for name, cat, agent in zip(names, cats, self.seating.agents, strict=True)
            ],
            "slots": SLOTS,
            "rules": asdict(rules),
            "is_match": rules.round_limit > 1,
            "other_rules": self.other_rules,
        }


class LiveGame(OpenGame):
    """A game that is dealt here. Its agents play until the person is to move, or to the end if none plays.

    Hold its `lock` to call it. Once it is over nothing changes, and any thread may read it.
    """

    def __init__(self, offer: Offer, rules: Rules, agents: list[int | None], seed: int, memory: str) -> None:
        you = agents.index(None) if None in agents else None
        memories = ["perfect" if agent is None else memory for agent in agents]
        names = [None if agent is None else offer.names[agent] for agent in agents]
        super().__init__(offer, Game(rules, seed, memories), Seating(you, names))
        self.agents, self.is_over, self.step, self.lock = agents, False, 0, threading.Lock()
        self._timeline = None if you is None else Timeline(self.game, you)
        self._players: dict[int | None, Agent] = {}
        for number in dict.fromkeys(agent for agent in agents if agent is not None):
            self._players[number], untrained = offer.load(number, rules, derive_seed(seed, "agents"), memory)
            self.other_rules += [offer.names[number]] if untrained else []
        self._let_agents_play()

    def state(self, first_frame: int = 0) -> Json:
        """What the person's page needs, with the frames from `first_frame` on."""
        if self._timeline is None or self.you is None:
            raise Refusal(400, "nobody_plays", "no person plays in this game: it can only be watched")
        legal = self.game.legal_actions() if self.game.player == self.you and not self.is_over else []
        return {
            "game": self.describe(),
            "step": self.step,
            "frames": self._timeline.frames[first_frame:],
            "moves": [describe_move(action, self.you, len(self.agents)) for action in legal],
            "extra_moves": self.game.view(self.you).extra_moves,
            "is_over": self.is_over,
        }

    def move(self, action: int, step: int) -> Json:
        """Play the person's action, which was chosen when `step` actions had been played."""
        self._require_turn()
        if step != self.step:
            raise Refusal(409, "stale", f"the move is for step {step}, and the game is at step {self.step}")
        assert self._timeline is not None
        known = len(self._timeline.frames)
        self._play(action)
        self._let_agents_play()
        return self.state(known)

    def hint(self) -> Json:
        seat = self._require_turn()
        agent, untrained = self.offer.load(self.offer.searcher, self.game.rules)
        if untrained and self.offer.names[CHAMPION] not in self.other_rules:
            self.other_rules.append(self.offer.names[CHAMPION])
        advice = Adviser(agent).advise(self.game)
        moves = describe_odds(advice.probabilities, seat, len(self.agents))
        return {"moves": moves, "chance": advice.chance, "other_rules": self.other_rules}

    def _require_turn(self) -> int:
        if self.is_over or self.you is None:
            raise Refusal(409, "over", "this game is over")
        return self.you

    def _play(self, action: int) -> None:
        self.game.step(action)
        self.step += 1
        self.is_over = self.game.done
        if self._timeline is not None:
            self._timeline.follow()

    def _let_agents_play(self) -> None:
        while not self.is_over and (seat := self.game.player) not in (self.you, None):
            number = self.agents[seat or 0]
            try:
                self._play(self.game.ask(self._players[number]))
            except Exception as error:  # A user's agent can raise anything. The game so far stays open.
                self.is_over = True
                values = {"agent": self.offer.names[number or 0], "error": str(error)}
                raise Refusal(500, "agent", Message("{agent} failed: {error}", **values)) from error


def describe_odds(probabilities: dict[int, float], seat: int, players: int) -> list[Json]:
    return [
        describe_move(action, seat, players) | {"probability": round(probability, 4)}
        for action, probability in probabilities.items()
    ]


class OpenGames:
    """The open games. When there are too many, the longest unused is closed, a finished one first."""

    def __init__(self) -> None:
        self._games: OrderedDict[str, OpenGame] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, game: OpenGame) -> Json:
        with self._lock:
            if len(self._games) == MAX_OPEN_GAMES:
                del self._games[max(self._games.values(), key=lambda game: game.is_over).id]
            self._games[game.id] = game
        return {"id": game.id, "you": game.you}

    def get(self, name: str) -> OpenGame | None:
        with self._lock:
            if name in self._games:
                self._games.move_to_end(name)
            return self._games.get(name)

    def find(self, name: str) -> OpenGame:
        if (game := self.get(name)) is None:
            raise Refusal(404, "no_game", f"no such game is open: the server keeps the last {MAX_OPEN_GAMES}")
        return game

    @contextmanager
    def playing(self, name: str) -> Iterator[LiveGame]:
        """Find a game that was dealt here, and lock it for one request."""
        if not isinstance(game := self.find(name), LiveGame):
            raise Refusal(400, "nobody_plays", "this is an opened record: it can only be watched")
        with game.lock:
            yield game
