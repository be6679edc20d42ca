"""A seat's review. The grading runs only while a request is waiting for it."""

import select
import socket
import threading
from dataclasses import asdict

from tsap_agents._evaluation.review import Reviewer
from tsap_agents._players.loading import OtherRulesWarning
from tsap_agents._web.offer import recording_warnings
from tsap_agents._web.refusal import Refusal
from tsap_agents._web.timeline import Json, describe_move
from tsap_env import Record
from tsap_env._support.checks import whole_number


class SeatReview:
    def __init__(self, record: Record, seat: int) -> None:
        with recording_warnings() as caught:
            self._reviewer = Reviewer(record, seat)
        self._is_untrained = any(warning.category is OtherRulesWarning for warning in caught)
        self._seat, self._players = seat, record.rules.players
        self._lock = threading.Lock()
        self.progress: Json = {"done": 0, "total": None}

    def grade_round(self, number: int | None, client: socket.socket | None) -> Json:
        """Grade one round. The last round also gets the summary. If the client leaves, the work is kept."""
        reviewer = self._reviewer
        number = whole_number("round", number, 0, reviewer.rounds - 1)

        def note(done: int, total: int) -> None:
            self.progress = {"done": done, "total": total}
            if client is not None and _has_closed(client):
                raise Refusal(408, "left", "nobody waits for this review")

        with self._lock:
            grades = reviewer.grade_round(number, note)
            review = reviewer.review(note) if number == reviewer.rounds - 1 else None
        figures = "expected", "luck", "decisions", "result"
        return {
            "grades": [
                asdict(grade) | {"played": self._move(grade.action), "better": self._move(grade.better)}
                for grade in grades
            ],
            "other_rules": ["champion"] if self._is_untrained else [],
            "summary": None if review is None else {name: getattr(review, name) for name in figures},
        }

    def _move(self, action: int | None) -> Json | None:
        return None if action is None else describe_move(action, self._seat, self._players)


def _has_closed(client: socket.socket) -> bool:
    try:
        return bool(select.select([client], [], [], 0)[0]) and not client.recv(1, socket.MSG_PEEK)
    except ConnectionError:
        return True
