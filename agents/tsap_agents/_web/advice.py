"""The routes of the advice screen. The page keeps the transcript and sends it with each request."""

from dataclasses import asdict

from flask import Blueprint, request

from tsap_agents._text.advice import advise
from tsap_agents._web.games import OpenGame
from tsap_agents._web.offer import CHAMPION, Offer
from tsap_agents._web.records import Seating
from tsap_agents._web.refusal import refusing
from tsap_agents._web.requests import body_with, rules_from
from tsap_agents._web.timeline import Json, Timeline, describe_move
from tsap_env import Game, text
from tsap_env._support.checks import whole_number
from tsap_env._support.files import decode_text
from tsap_env._support.language import Message


class AdviceApi:
    def __init__(self, offer: Offer) -> None:
        self._offer = offer

    def blueprint(self) -> Blueprint:
        routes = Blueprint("advice", __name__, url_prefix="/api/advice")
        routes.post("/new")(self.start)
        routes.post("/open")(self.open_file)
        routes.post("/question")(self.question)
        routes.post("/enter")(self.enter)
        routes.post("/undo")(self.undo)
        routes.post("/moves")(self.rank_moves)
        return routes

    def start(self) -> Json:
        body = body_with("players", "rules")
        players = whole_number("players", body.get("players"), 2, max(self._offer.players))
        rules = rules_from(body.get("rules", {}), self._offer.rules, players)
        return {"transcript": text.new_transcript(rules)}

    def open_file(self) -> Json:
        with refusing("record"):
            transcript = decode_text(request.get_data(), Message("the file"))
            if not transcript.strip():
                raise ValueError(Message("it has no text"))
            text.question(transcript)
        return {"transcript": transcript}

    def question(self) -> Json:
        return self._state(*_texts("transcript", "language"))

    def enter(self) -> Json:
        transcript, answer, language = _texts("transcript", "answer", "language")
        with refusing("entry"):
            return self._state(text.enter(transcript, answer, language=language), language)

    def undo(self) -> Json:
        transcript, language = _texts("transcript", "language")
        return self._state(text.undo(transcript), language)

    def rank_moves(self) -> Json:
        transcript, language = _texts("transcript", "language")
        asked = text.question(transcript)
        champion, untrained = self._offer.load(CHAMPION, asked.rules)
        moves = [
            describe_move(move.action, asked.seat or 0, asked.rules.players)
            | {"answer": move.name, "chance": move.chance}
            for move in advise(transcript, adviser=champion, language=language)
        ]
        return {"moves": moves, "other_rules": [self._offer.names[CHAMPION]] if untrained else []}

    def _state(self, transcript: str, language: str) -> Json:
        """What to ask next, and the table as the person knows it."""
        asked = text.question(transcript, language=language)
        game, seat = asked.game or Game(asked.rules), asked.seat or 0
        board = asdict(Timeline(game, seat, keeps_frames=False).board) | {"turn": game.view(seat).turn}
        return {
            "transcript": transcript,
            "can_undo": asked.seat is not None,
            "question": asked.text,
            "kind": asked.kind,
            "answers": [answer._asdict() for answer in asked.answers],
            "your_move": asked.your_move,
            "game": OpenGame(self._offer, game, Seating(seat, [None] * asked.rules.players)).describe(),
            "board": board if asked.game else None,
            "mover": game.player,
        }


def _texts(*names: str) -> list[str]:
    body = body_with(*names)
    for name in names:
        if not isinstance(body.get(name), str):
            raise ValueError(f"{name} must be text")
    return [body[name] for name in names]
