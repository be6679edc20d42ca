"""A benchmark's results, as earlier releases stored them."""

from typing import Any

# Version 1 left these settings out of its protocol. They had these values.
_UNNAMED_IN_1 = {
    "players": 2,
    "open_cards": False,
    "wrong_call_penalty": 0,
    "max_turns": 50,
    "features": "full",
    "width": 80,
    "slot_width": 16,
    "correct_luck": False,
    "self_play": 0.0,
    "sample_opponents": False,
    "normalize_advantage": True,
    "curve_exploitability": False,
    "processes": 1,
    "threads": 1,
    "device": "cpu",
}
# Version 1 did not record which networks read `inputs.features()`. Of ours, these do.
_READING_FEATURES = ("auto", "feedforward", "recurrent")


def upgrade_benchmark(document: dict[str, Any]) -> dict[str, Any]:
    """A benchmark.json in today's form."""
    if document["format_version"] > 1:
        return document
    protocol = {task: _UNNAMED_IN_1 | settings for task, settings in document["protocol"].items()}
    results = [
        result
        | {
            "steps": protocol[result["task"]]["steps"],
            "tuned": {},
            "reads_features": result["network"].partition(" ")[0] in _READING_FEATURES,
            "code": "",
        }
        for result in document["results"]
    ]
    return document | {"protocol": protocol, "results": results}
