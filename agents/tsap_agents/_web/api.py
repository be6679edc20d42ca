"""What the page may ask for, under /api."""

import json
import secrets
import warnings
from dataclasses import asdict
from itertools import count
from typing import Any

from flask import Blueprint, Response, request

from tsap_agents._evaluation.review import Reviewer
from tsap_agents._players.loading import OtherRulesWarning
from tsap_agents._web.games import MAX_ACTIONS, LiveGame, OpenGame, OpenGames
from tsap_agents._web.names import CATS
from tsap_agents._web.offer import PLAYERS, Offer
from tsap_agents._web.positions import positions_of
from tsap_agents._web.refusal import Refusal
from tsap_agents._web.timeline import Json, describe_move
from tsap_env import Record, Rules
from tsap_env._support.checks import one_of, unknown, whole_number
from tsap_env._support.seeds import derive_seed

MAX_REQUEST_BYTES = 2**18
_MEMORIES = "perfect", "forget:0.1", "forget:0.3", "none"
_LONGEST = {"rounds": 20, "target_points": 200, "target_wins": 10}


class Api:
    """The routes, and the games that they share. With a `seed`, each start deals the same games."""

    def __init__(self, offer: Offer, seed: int | None = None) -> None:
        self.offer, self.games = offer, OpenGames()
        self._seeds = (secrets.randbits(64) if seed is None else derive_seed(seed, "web", n) for n in count())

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
        return routes

    def describe_offer(self) -> Json:
        last_game = request.args.get("game", "")
        return {
            "agents": self.offer.describe(),
            "names": CATS,
            "players": list(PLAYERS),
            "memories": _MEMORIES,
            "rules": asdict(self.offer.rules),
            "max_record_bytes": MAX_REQUEST_BYTES,
            "resumable": last_game if self.games.is_being_played(last_game) else None,
        }

    def deal(self) -> Json:
        """With a `seat`, the agents sit clockwise from the person. With none, they fill every seat."""
        body = _fields(_body(), "agents", "seat", "rules", "memory")
        if not isinstance(body.get("agents"), list):
            raise ValueError("agents must be a list of ids from /api/offer")
        agents: list[int | None] = [self.offer.check(number) for number in body["agents"]]
        rules = self._rules(body.get("rules", {}), len(agents) + ("seat" in body))
        if "seat" in body:
            before = len(agents) - whole_number("seat", body["seat"], 0, len(agents))
            agents = [*agents[before:], None, *agents[:before]]
        memory = one_of("memory", body.get("memory", "perfect"), _MEMORIES)
        return self.games.add(LiveGame(self.offer, rules, agents, next(self._seeds), memory))

    def open_record(self) -> Json:
        data = request.get_data()
        try:
            record = Record.from_json(data.decode(json.detect_encoding(data), "replace"))
        except ValueError as error:
            raise Refusal(400, "record", str(error)) from None
        if len(record.actions) > MAX_ACTIONS:
            message = (
                f"the page shows at most {MAX_ACTIONS:,} actions, and this record has {len(record.actions):,}"
            )
            raise Refusal(400, "record", message)
        return self.games.add(OpenGame(self.offer, record.replay(), [None] * record.rules.players))

    def state(self, name: str) -> Json:
        return self.games.find_live(name).state()

    def move(self, name: str) -> Json:
        game, body = self.games.find_live(name), _fields(_body(), "action", "step")
        action = whole_number("action", body.get("action"), 0, game.game.rules.num_actions - 1)
        return game.move(action, whole_number("step", body.get("step"), 0, MAX_ACTIONS))

    def hint(self, name: str) -> Json:
        return self.games.find_live(name).hint()

    def leave(self, name: str) -> Json:
        self.games.find_live(name).is_over = True
        return {"is_over": True}

    def record(self, name: str) -> Response:
        headers = {"Content-Disposition": 'attachment; filename="tsap-game.json"'}
        return Response(self.games.find(name).record.to_json(), mimetype="application/json", headers=headers)

    def positions(self, name: str) -> Json:
        return positions_of(self.games.find(name), _number("seat"), _number("adviser"))

    def review(self, name: str) -> Json:
        """One round's grades. With the last round comes the summary of them all."""
        opened = self.games.find(name)
        record, players = opened.record, len(opened.agents)
        seat = whole_number("seat", _number("seat"), 0, players - 1)
        with warnings.catch_warnings(action="ignore", category=OtherRulesWarning):  # The page has said so.
            reviewer = opened.reviewers[seat] = opened.reviewers.get(seat) or Reviewer(record, seat)
        number = whole_number("round", _number("round"), 0, reviewer.rounds - 1)
        grades = [
            asdict(grade)
            | {"played": describe_move(grade.action, seat, players)}
            | {"better": None if grade.better is None else describe_move(grade.better, seat, players)}
            for grade in reviewer.grade_round(number)
        ]
        if number < reviewer.rounds - 1:
            return {"grades": grades, "summary": None}
        review = reviewer.review()
        summary = {name: getattr(review, name) for name in ("expected", "luck", "decisions", "result")}
        return {"grades": grades, "summary": summary}

    def _rules(self, given: Any, players: int) -> Rules:
        fields = _fields(given, "open_cards", "earliest_call", *_LONGEST)
        for name in fields.keys() & _LONGEST:
            whole_number(name, fields[name], 1, _LONGEST[name])
        return Rules.resolve(self.offer.rules, players=players, **fields)


def _body() -> Any:
    try:
        return json.loads(request.get_data())
    except (ValueError, RecursionError):
        raise ValueError("the request's body is not JSON") from None


def _fields(given: Any, *names: str) -> Json:
    if not isinstance(given, dict):
        raise ValueError(f"expected a JSON object with some of: {', '.join(names)}")
    if strays := given.keys() - names:
        raise ValueError(unknown("field", min(strays)[:40], names))
    return given


def _number(name: str) -> int | None:
    if name not in request.args:
        return None
    if (number := request.args.get(name, type=int)) is None:
        raise ValueError(f"{name} must be a whole number, not {request.args[name][:40]!r}")
    return number
