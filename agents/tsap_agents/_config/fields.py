"""How a setting is declared, and how its value is checked."""

import functools
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, field
from typing import Annotated, Any

import pydantic

from tsap_agents._players.names import spelling
from tsap_agents._support.readers import Reader, reader_of
from tsap_env import Memory
from tsap_env._support.checks import one_of, whole_number

Check = Callable[[str, Any], Any]  # From a setting's name and a given value, to the value that is kept.


def setting(
    default: Any, meaning: str, *, check: Check | None = None, read: Reader | None = None, **limits: float
) -> Any:
    """A field of `TrainConfig`, which is also a flag and a key of config files.

    Args:
        default: its value if none is given.
        meaning: its line in `--help`.
        check: for a value that its type and `limits` do not describe. It is not called for a None default.
        read: turns the text of a flag into a value, where the field's type does not say how.
        **limits: pydantic's bounds, such as `ge` and `le` for the lowest and the highest value.
    """
    metadata = {"help": meaning, "check": check, "read": read, "limits": limits}
    return field(default=default, hash=read is None, metadata=metadata)  # Dicts and agents have no hash.


def reader(declared: Field) -> Reader:
    return declared.metadata["read"] or reader_of(declared.type)


def checked(declared: Field, value: Any) -> Any:
    """The value as the config keeps it, or a `ValueError` that names the setting."""
    if value is None and declared.default is None:
        return None
    if check := declared.metadata["check"]:
        return check(declared.name, value)
    if isinstance(value, bool) and declared.type is not bool:  # pydantic would take it for 0 or 1.
        raise ValueError(f"{declared.name} cannot be {value}")
    try:
        return _validator(declared).validate_python(value)
    except pydantic.ValidationError as error:
        rule = error.errors()[0]["msg"].removeprefix("Input should ")
        raise ValueError(f"{declared.name} must {rule}, not {value!r}") from None


@functools.cache
def _validator(declared: Field) -> pydantic.TypeAdapter:
    limited: Any = Annotated[declared.type, pydantic.Field(**declared.metadata["limits"])]
    return pydantic.TypeAdapter(limited)


def listed(value: Any) -> list[Any]:
    """A setting that holds none, one or several values, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def choice(*valid: str) -> Check:
    return lambda name, value: one_of(name, value, valid)


def code(yours: str, *ours: str) -> Check:
    """For a setting that takes the user's code, as an object or as "module:name", or one of `ours`."""

    def check(name: str, value: Any) -> Any:
        if name == "network" and hasattr(value, "forward") and not isinstance(value, type):
            raise ValueError(f"network must be the class {type(value).__name__}, not an instance of it")
        if callable(value):
            return value
        if isinstance(value, str) and ":" in value:
            return value.strip()
        if not ours:
            raise ValueError(f"{name} must be {yours}, or its module:name, not {value!r}")
        try:
            return one_of(name, value, ours)
        except ValueError as error:
            raise ValueError(f"{error}, {yours}, or its module:name") from None

    return check


def memory_setting(name: str, value: Any) -> str:
    return str(Memory.parse(value, name))


def agent_name(name: str, value: Any) -> str:
    return spelling(value)


def agents(name: str, value: Any) -> Any:
    """One agent, or a tuple of them."""
    given = [spelling(agent) if isinstance(agent, os.PathLike) else agent for agent in listed(value)]
    if not given or not all(map(_can_play, given)):
        raise ValueError(f"{name} must be names, paths or agents, not {value!r}")
    return given[0] if len(given) == 1 else tuple(given)


def _can_play(agent: Any) -> bool:
    return isinstance(agent, str) or callable(agent) or hasattr(agent, "act") or hasattr(agent, "predict")


def player_counts(name: str, value: Sequence[int]) -> tuple[int, ...] | None:
    return tuple(whole_number("a table size", size, 2, 6) for size in value) or None


def json_options(name: str, value: Any) -> dict[str, Any] | None:
    """The options as a checkpoint will give them back, so that they build the same network then."""
    try:
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return json.loads(json.dumps(dict(value), allow_nan=False)) or None
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be a dict of numbers, text, flags and lists, not {value!r}")
