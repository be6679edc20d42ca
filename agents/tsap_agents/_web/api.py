"""The routes of the Play, Watch and Review screens, under /api."""

import json
import secrets
from dataclasses import asdict
from itertools import count

from flask import Blueprint, Response, request

from tsap_agents._web.games import LiveGame, OpenGame, OpenGames
from tsap_agents._web.names import CATS
from tsap_agents._web.offer import Offer
from tsap_agents._web.positions import positions_of
from tsap_agents._web.records import record_text, seating_in
from tsap_agents._web.refusal import Refusal, refusing
from tsap_agents._web.requests import body_with, rules_from
from tsap_agents._web.reviews import SeatReview
from tsap_agents._web.timeline import Json
from tsap_env import Record
from tsap_env._support.checks import one_of, whole_number
from tsap_env._support.language import Message
from tsap_env._support.seeds import derive_seed

MAX_REQUEST_BYTES = 2**18
MAX_RECORD_ACTIONS = 70_000  # About all that a request holds, and more than a match on offer takes.
_MEMORIES = "perfect", "forget:0.1", "forget:0.3", "none"


class Api:
    """The routes, and the games that they share. With a `seed`, each start deals the same games."""

    def __init__(self, offer: Offer, seed: int | None = None) -> None:
        self.offer, self.games = offer, OpenGames()
        self._seed, self._deals = seed, count()

    def blueprint(self) -> Blueprint:
        routes = Blueprint("api", __name__, url_prefix="/api")
        routes.get("/offer")(self.describe_offer)
        routes.post("/games")(self.deal)
        routes.post("/records")(self.open_record)
        routes.get("/games/<name>")(self.state)
        routes.post("/games/<name>/moves")(self.move)
        routes.get("/games/<name>/hint")(self.hint)
        routes.post("/games/<name>/leave")(self.leave)
        routes.get("/games/<name>/record")(self.record)
        routes.get("/games/<name>/positions")(self.positions)
        routes.get("/games/<name>/review")(self.review)
        routes.get("/games/<name>/review/progress")(self.review_progress)
        return routes

    def describe_offer(self) -> Json:
        return {
            "agents": [{"id": number, "name": name} for number, name in enumerate(self.offer.names)],
            "names": CATS,
            "players": self.offer.players,
            "memories": _MEMORIES,
            "rules": asdict(self.offer.rules),
            "max_record_bytes": MAX_REQUEST_BYTES,
            "is_open": self.games.get(request.args.get("game", "")) is not None,
        }

    def deal(self) -> Json:
        """Start a game. The agents sit clockwise from the person's `seat`, or fill every seat."""
        body = body_with("agents", "seat", "rules", "memory")
        if not isinstance(body.get("agents"), list):
            raise ValueError("agents must be a list of ids from /api/offer")
        agents: list[int | None] = [self.offer.check(number) for number in body["agents"]]
        rules = rules_from(body.get("rules", {}), self.offer.rules, len(agents) + ("seat" in body))
        if "seat" in body:
            before = len(agents) - whole_number("seat", body["seat"], 0, len(agents))
            agents = [*agents[before:], None, *agents[:before]]
        memory = one_of("memory", body.get("memory", "perfect"), _MEMORIES)
        seed = (
            secrets.randbits(64) if self._seed is None else derive_seed(self._seed, "web", next(self._deals))
        )
        return self.games.add(LiveGame(self.offer, rules, agents, seed, memory))

    def open_record(self) -> Json:
        data = request.get_data()
        text = data.decode(json.detect_encoding(data), "replace")
        if "tsap-record" not in text:
            raise Refusal(400, "record", Message("it is not the record of a game"))
        with refusing("record"):
            record = Record.from_json(text)
            seating = seating_in(text, record.rules.players)
        if len(record.actions) > MAX_RECORD_ACTIONS:
            too_long = "{what} at most {most:,} actions, and this record has {count:,}"
            counts = {"most": MAX_RECORD_ACTIONS, "count": len(record.actions)}
            raise Refusal(400, "record", Message(too_long, what="the page shows", **counts))
        return self.games.add(OpenGame(self.offer, record.replay(), seating))

    def state(self, name: str) -> Json:
        with self.games.playing(name) as game:
            return game.state()

    def move(self, name: str) -> Json:
        with self.games.playing(name) as game:
            body = body_with("action", "step")
            action = whole_number("action", body.get("action"), 0, game.game.rules.num_actions - 1)
            return game.move(action, whole_number("step", body.get("step"), 0, 10**9))

    def hint(self, name: str) -> Json:
        with self.games.playing(name) as game:
            return game.hint()

    def leave(self, name: str) -> Json:
        with self.games.playing(name) as game:
            game.is_over = True
        return {"is_over": True}

    def record(self, name: str) -> Response:
        opened = self.games.find(name)
        headers = {"Content-Disposition": 'attachment; filename="tsap-game.json"'}
        text = record_text(opened.record, opened.seating)
        return Response(text, mimetype="application/json", headers=headers)

    def positions(self, name: str) -> Json:
        opened = self.games.find(name)
        seat, adviser = _number("seat", len(opened.agents)), _number("adviser", len(self.offer.names))
        return positions_of(opened, seat, adviser)

    def review(self, name: str) -> Json:
        number = request.args.get("round", type=int)
        return self._review(name).grade_round(number, request.environ.get("werkzeug.socket"))

    def review_progress(self, name: str) -> Json:
        return self._review(name).progress

    def _review(self, name: str) -> SeatReview:
        opened = self.games.find(name)
        record, seat = opened.record, _number("seat", len(opened.agents)) or 0
        return opened.reviews.get(seat) or opened.reviews.setdefault(seat, SeatReview(record, seat))


def _number(name: str, count: int) -> int | None:
    """A query parameter that is an index below `count`, or None if it is absent."""
    if name not in request.args:
        return None
    text = request.args[name][:40]
    return whole_number(name, int(text) if text.isdecimal() else text, 0, count - 1)
