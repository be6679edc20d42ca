"""Who sat where. A record's file holds this under "table", beside the fields that `Record` reads."""

import json
from typing import NamedTuple

from tsap_env import Record
from tsap_env._support.checks import is_whole
from tsap_env._support.language import Message


class Seating(NamedTuple):
    you: int | None  # The person's seat, if one played.
    agents: list[str | None]  # Each seat's agent by name, where known. The name is only ever shown.


def record_text(record: Record, seating: Seating) -> str:
    return json.dumps(json.loads(record.to_json()) | {"table": seating._asdict()}) + "\n"


def seating_in(text: str, players: int) -> Seating:
    """Read the seating from a file that `Record` has accepted."""
    match json.loads(text.removeprefix("\ufeff")).get("table", {"you": None, "agents": [None] * players}):
        case {"you": you, "agents": list(agents)} if (
            (you is None or (is_whole(you) and 0 <= you < players))
            and len(agents) == players
            and all(isinstance(name, str | None) for name in agents)
        ):
            return Seating(you, agents)
    raise ValueError(Message('the record is damaged: its "table" does not fit its players'))
