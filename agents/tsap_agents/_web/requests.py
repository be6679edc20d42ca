"""Reading what a request holds."""

import json
from typing import Any

from flask import request

from tsap_agents._web.timeline import Json
from tsap_env import Rules
from tsap_env._support.checks import unknown, whole_number

_LONGEST = {"rounds": 20, "target_points": 200, "target_wins": 10}


def body_with(*names: str) -> Json:
    """The request's JSON object, which may have only these fields."""
    try:
        body = json.loads(request.get_data())
    except (ValueError, RecursionError):
        raise ValueError("the request's body is not JSON") from None
    return _fields(body, *names)


def rules_from(given: Any, house_rules: Rules, players: int) -> Rules:
    """The server's house rules, with the choices that the page's form offers."""
    fields = _fields(given, "open_cards", "earliest_call", *_LONGEST)
    for name in fields.keys() & _LONGEST:
        whole_number(name, fields[name], 1, _LONGEST[name])
    return Rules.resolve(house_rules, players=players, **fields)


def _fields(given: Any, *names: str) -> Json:
    if not isinstance(given, dict):
        raise ValueError(f"expected a JSON object with some of: {', '.join(names)}")
    if strays := given.keys() - names:
        raise ValueError(unknown("field", min(strays)[:40], names))
    return given
