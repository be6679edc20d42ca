"""The flags, which are also the keys of a config file."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.settings import RULE_READERS, TRAIN_READERS
from tsap_agents._players.trust import Trust
from tsap_agents._support.readers import Reader, names, path, switch, text, whole
from tsap_env._support.language import Message

Settings = dict[str, Any]


class Given(dict[str, Any]):
    """A command's settings. `flags` names those that came from its flags, and not from a config file."""

    flags: frozenset[str] = frozenset()


class Option(NamedTuple):
    """An entry of a command module's `OPTIONS`: a flag, and a key of a config file.

    Attributes:
        help: its line in `--help`. With None it is a key of the file alone.
        read: one of `_support.readers`. `switch` makes the pair --name and --no-name.
        positional: "?" for one argument without a flag, "*" for any number of them.
    """

    help: str | None
    read: Reader = text
    positional: str | None = None


_RULE_HELP = {
    "players": "2 to 6 (default: 2)",
    "deck": "13 counts with commas: 0 to 9, Swap, Peek, Take 2",
    "open_cards": "the children's variant: the outer cards lie face up",
    "rounds": "the most rounds in a game (default: 1, or 1000 with a target)",
    "target_points": "end the game when a total reaches this",
    "target_wins": "end the game when a player has won this many rounds",
    "wrong_call_penalty": "points added for a wrong call (default: 0)",
    "max_turns": "a round with no call ends after this many turns of each player (default: 50)",
    "earliest_call": "nobody may call before their own turn of this number in a round (default: 1)",
}
RULE_OPTIONS = {key: Option(_RULE_HELP[key], reader) for key, reader in RULE_READERS.items()} | {
    "small_game": Option("a small game by name: tiny, specials or call; the other rule flags change it")
}
TRAIN_OPTIONS = {
    field.name: Option(
        field.metadata["help"]
        + (f" (default: {field.default})" if isinstance(field.default, str | int | float) else ""),
        TRAIN_READERS[field.name],
    )
    for field in fields(TrainConfig)
    if field.name in TRAIN_READERS
}
JSON_OPTION = {"json": Option("print JSON, and nothing else, on standard output", switch)}
EXECUTOR_OPTIONS = {
    "workers": Option("local processes (default: the CPUs that this process may use)", whole),
    "scheduler": Option("the address of a Dask scheduler, to use its workers"),
}
TRUST_OPTIONS = {
    "trust_pickle": Option("open Stable-Baselines3 .zip files, which can run any code", switch),
    "trust": Option("import the code that a run or checkpoint names, and open .zip files", switch),
}
# These mean the same in every command, so a command's `OPTIONS` may give just their help text.
COMMON_OPTIONS = {
    **TRAIN_OPTIONS,
    **RULE_OPTIONS,
    **JSON_OPTION,
    **TRUST_OPTIONS,
    "agent": Option(None, text, "?"),
    "agents": Option(None, names, "*"),
    "record": Option(None, path, "?"),
    "against": Option(None, names),
    "out": Option(None, path),
    "lang": Option(None, text),
    **dict.fromkeys(("games", "seat"), Option(None, whole)),
    **dict.fromkeys(("assist", "sample"), Option(None, switch)),
}


def shared(*keys: str) -> dict[str, Option]:
    """These flags of `tsap train`, with their help."""
    return {key: TRAIN_OPTIONS[key] for key in keys}


def only(settings: Mapping[str, Any], *keys: str) -> Settings:
    """Those of these settings that were given."""
    return {key: settings[key] for key in keys if key in settings}


def trust_in(settings: Mapping[str, Any]) -> Trust:
    """What --trust and --trust-pickle allow."""
    return Trust.of(**only(settings, *TRUST_OPTIONS))


def required(settings: Mapping[str, Any], key: str, example: str) -> Any:
    if key not in settings:
        raise ValueError(Message("name the {key}, as in: {example}", key=Message(key), example=example))
    return settings[key]
