"""The games that the server has open."""

import secrets
from collections import OrderedDict
from dataclasses import asdict
from typing import Any

from tsap_agents._web.adviser import Adviser
from tsap_agents._web.names import cats_by_seat, names_by_seat
from tsap_agents._web.offer import CHAMPION, Offer
from tsap_agents._web.refusal import Refusal
from tsap_agents._web.timeline import Json, Timeline, describe_move
from tsap_env import SLOTS, Agent, Game, Record, Rules
from tsap_env._support.seeds import derive_seed

MAX_OPEN_GAMES = 32
MAX_ACTIONS = 3_000


class OpenGame:
    """A game that is being played or can be looked at.

    Args:
        offer: where its agents come from.
        game: the game itself.
        agents: each seat's number in the offer; None for the person, and for the seats of an opened record.
        you: the person's seat, if one plays.
    """

    def __init__(self, offer: Offer, game: Game, agents: list[int | None], you: int | None = None) -> None:
        self.id = secrets.token_hex(12)
        self.offer, self.game, self.agents, self.you = offer, game, agents, you
        self.is_over = True
        self.other_rules: list[str] = []
        self.reviewers: dict[int, Any] = {}

    @property
    def record(self) -> Record:
        """It holds the seed, and so every card: nothing is made from it while the person plays."""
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
                {"name": name, "cat": cat, "agent": None if agent is None else self.offer.names[agent]}
                for name, cat, agent in zip(names, cats, self.agents, strict=True)
            ],
            "slots": SLOTS,
            "rules": asdict(rules),
            "is_match": rules.round_limit > 1,
            "other_rules": self.other_rules,
        }


class LiveGame(OpenGame):
    """A game that is dealt here. Its agents play until the person is to move, or to the end if none plays."""

    def __init__(self, offer: Offer, rules: Rules, agents: list[int | None], seed: int, memory: str) -> None:
        you = agents.index(None) if None in agents else None
        memories = ["perfect" if agent is None else memory for agent in agents]
        super().__init__(offer, Game(rules, seed, memories), agents, you)
        self.is_over, self.step = False, 0
        self._timeline = None if you is None else Timeline(self.game, you)
        self._players: dict[int | None, Agent] = {}
        for number in dict.fromkeys(agent for agent in agents if agent is not None):
            with offer.noting_other_rules(number, self.other_rules):
                self._players[number] = offer.load(number, rules, derive_seed(seed, "agents"), memory)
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
        with self.offer.noting_other_rules(CHAMPION, self.other_rules):
            advice = Adviser(self.offer.load(CHAMPION, self.game.rules)).advise(self.game)
        return {"moves": describe_odds(advice.probabilities, seat, len(self.agents)), "chance": advice.chance}

    def _require_turn(self) -> int:
        if self.is_over or self.you is None:
            raise Refusal(409, "over", "this game is over")
        return self.you

    def _play(self, action: int) -> None:
        self.game.step(action)
        self.step += 1
        self.is_over = self.game.done or self.step >= MAX_ACTIONS
        if self._timeline is not None:
            self._timeline.follow()

    def _let_agents_play(self) -> None:
        while not self.is_over and (seat := self.game.player) not in (self.you, None):
            number = self.agents[seat or 0]
            try:
                self._play(self.game.ask(self._players[number]))
            except Exception as error:  # A user's agent can raise anything. The game so far stays open.
                self.is_over = True
                raise Refusal(500, "agent", f"{self.offer.names[number or 0]} failed: {error}") from error


def describe_odds(probabilities: dict[int, float], seat: int, players: int) -> list[Json]:
    return [
        describe_move(action, seat, players) | {"probability": round(probability, 4)}
        for action, probability in probabilities.items()
    ]


class OpenGames:
    """At most `MAX_OPEN_GAMES`. The one unused for longest makes room, a finished one if there is any."""

    def __init__(self) -> None:
        self._games: OrderedDict[str, OpenGame] = OrderedDict()

    def add(self, game: OpenGame) -> Json:
        if len(self._games) == MAX_OPEN_GAMES:
            del self._games[max(self._games.values(), key=lambda one: one.is_over).id]
        self._games[game.id] = game
        return {"id": game.id}

    def find(self, name: str) -> OpenGame:
        if name not in self._games:
            raise Refusal(404, "no_game", f"no such game is open: the server keeps the last {MAX_OPEN_GAMES}")
        self._games.move_to_end(name)
        return self._games[name]

    def find_live(self, name: str) -> LiveGame:
        if not isinstance(game := self.find(name), LiveGame):
            raise Refusal(400, "nobody_plays", "this is an opened record: it can only be watched")
        return game

    def is_being_played(self, name: str) -> bool:
        return name in self._games and not self._games[name].is_over
