"""The flags, which are also the keys of a config file."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from tsap_agents._training.config import TrainConfig
from tsap_agents._training.settings import (
    RULE_READERS,
    TRAIN_READERS,
    names,
    plain_key,
    read_config_file,
    read_value,
    switch,
    text,
    whole,
    wholes,
)
from tsap_env._support.checks import unknown

Settings = dict[str, Any]

RULE_OPTIONS = {
    "players": "2 to 6 (default: 2)",
    "deck": "13 counts with commas: 0 to 9, Swap, Peek, Take 2",
    "open_cards": "the children's variant: the outer cards lie face up",
    "rounds": "the most rounds in a game (default: 1, or 1000 with a target)",
    "target_points": "end the game when a total reaches this",
    "target_wins": "end the game when a player has won this many rounds",
    "wrong_call_penalty": "points added for a wrong call (default: 0)",
    "max_turns": "turns each after which a round with no call ends (default: 50)",
}
TRAIN_OPTIONS = {
    field.name: field.metadata["help"] + ("" if field.default is None else f" (default: {field.default})")
    for field in fields(TrainConfig)
    if field.metadata
}
JSON_OPTION = {"json": "print JSON, and nothing else, on standard output"}
EXECUTOR_OPTIONS = {
    "workers": "local processes (default: the cores)",
    "scheduler": "the address of a Dask scheduler, to use its workers",
}

_POSITIONAL = {"agent": "?", "agents": "*", "record": "?", "file": "?"}
_READERS = {
    **TRAIN_READERS,
    **RULE_READERS,
    **dict.fromkeys(("agent", "record", "out", "resume", "scheduler", "lang"), text),
    **dict.fromkeys(("agents", "against"), names),
    **dict.fromkeys(("games", "workers", "seat"), whole),
    **dict.fromkeys(("json", "assist", "sample", "trust_pickle"), switch),
    "seeds": wholes,
    "grid": lambda table: table,  # The sweep reads it.
}


def shared(*keys: str) -> dict[str, str]:
    return {key: TRAIN_OPTIONS[key] for key in keys}


def only(settings: Mapping[str, Any], *keys: str) -> Settings:
    return {key: settings[key] for key in keys if key in settings}


def required(settings: Mapping[str, Any], key: str, example: str) -> Any:
    if key not in settings:
        raise ValueError(f"name the {key}, as in: {example}")
    return settings[key]


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _respell(argument: str) -> str:
    name, equals, value = argument.partition("=")
    return _flag(plain_key(name[2:])) + equals + value if argument.startswith("--") else argument


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see `{self.prog} --help`)")


def parse(command: str, summary: str, options: Mapping[str, str], arguments: Sequence[str]) -> Settings:
    """The settings that were given: the config file's, overridden by the flags'.

    A file may serve several commands: each takes the keys that it has a use for.
    """
    parser = _Parser(prog=f"tsap {command}", description=summary, allow_abbrev=False)
    parser.add_argument(
        "--config", metavar="FILE.toml", help="settings, named as the flags are; flags override it"
    )
    flags = ["--config"]
    for key, meaning in options.items():
        if key in _POSITIONAL:
            parser.add_argument(key, nargs=_POSITIONAL[key], metavar=key.upper(), help=meaning)
        elif key != "grid":
            flags.append(_flag(key))
            action = argparse.BooleanOptionalAction if _READERS[key] is switch else "store"
            parser.add_argument(_flag(key), action=action, help=meaning)
    namespace, strays = parser.parse_known_intermixed_args([_respell(argument) for argument in arguments])
    if strays:
        stray = strays[0].partition("=")[0]
        parser.error(
            unknown("flag", stray, flags).partition(" Choose")[0]
            if stray.startswith("-")
            else f"unexpected {stray!r}"
        )
    given = {key: value for key, value in vars(namespace).items() if value is not None and value != []}
    paths = [given.pop(key) for key in ("file", "config") if key in given]
    if len(paths) > 1:
        parser.error("give the file once")
    from_file = only(read_config_file(Path(paths[0]), _READERS), *options) if paths else {}
    return from_file | {key: read_value(_flag(key), value, _READERS[key]) for key, value in given.items()}
