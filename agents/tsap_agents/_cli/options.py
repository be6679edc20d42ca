"""The flags, which are also the keys of a config file."""

import argparse
import importlib
import pkgutil
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.config_file import read_config_file
from tsap_agents._config.settings import (
    RULE_READERS,
    TRAIN_READERS,
    expand_game,
    flag,
    map_agents,
    plain_key,
)
from tsap_agents._players.names import names_code
from tsap_agents._players.trust import Trust
from tsap_agents._runs.run_record import CONFIG_FILE, RECORD_FILE, read_record
from tsap_agents._support.readers import Reader, names, path, read_value, switch, text, whole
from tsap_env._support.checks import unknown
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
    "max_turns": "turns each after which a round with no call ends (default: 50)",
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
# These mean the same in every command, so a module need give only their help.
_COMMON = {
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
    return {key: TRAIN_OPTIONS[key] for key in keys}


def only(settings: Mapping[str, Any], *keys: str) -> Settings:
    return {key: settings[key] for key in keys if key in settings}


def trust_in(settings: Mapping[str, Any]) -> Trust:
    """What --trust and --trust-pickle allow."""
    return Trust.of(**only(settings, *TRUST_OPTIONS))


def required(settings: Mapping[str, Any], key: str, example: str) -> Any:
    if key not in settings:
        raise ValueError(Message("name the {key}, as in: {example}", key=Message(key), example=example))
    return settings[key]


def _respell(argument: str) -> str:
    name, equals, value = argument.partition("=")
    return flag(plain_key(name[2:])) + equals + value if argument.startswith("--") else argument


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see `{self.prog} --help`)")


def _commands() -> list[str]:
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    return [name.removesuffix("_command") for name in modules if name.endswith("_command")]


def _keys_of_all_commands() -> Iterator[str]:
    for command in _commands():
        yield from importlib.import_module(f"{__package__}.{command}_command").OPTIONS


def _make_parser(command: str, summary: str, options: Mapping[str, Option]) -> _Parser:
    parser = _Parser(prog=f"tsap {command}", description=summary, allow_abbrev=False)
    parser.add_argument(
        "--config", metavar="FILE.toml", help="settings, named as the flags are; flags override it"
    )
    for key, option in options.items():
        meaning = (option.help or "").replace("%", "%%")
        if option.positional:
            parser.add_argument(key, nargs=option.positional, metavar=key.upper(), help=meaning)
        elif meaning:
            action = argparse.BooleanOptionalAction if option.read is switch else "store"
            parser.add_argument(flag(key), action=action, help=meaning)
    return parser


def parse(
    command: str, summary: str, declared: Mapping[str, Option | str], arguments: Sequence[str]
) -> Given:
    """The settings that were given: the config file's, overridden by the flags'.

    A file may serve several commands: each takes the keys that it has a use for.
    """
    options = {
        key: _COMMON[key]._replace(help=option) if isinstance(option, str) else option
        for key, option in declared.items()
    }
    parser = _make_parser(command, summary, options)
    namespace, strays = parser.parse_known_intermixed_args([_respell(argument) for argument in arguments])
    if strays:
        stray = strays[0].partition("=")[0]
        flags = ["--config", *(flag(key) for key, one in options.items() if one.help and not one.positional)]
        parser.error(
            unknown("flag", stray, flags).partition(" Choose")[0]
            if stray.startswith("-")
            else f"unexpected {stray!r}"
        )
    given = {key: value for key, value in vars(namespace).items() if value is not None and value != []}
    files = [read_value("--config", given.pop(key), path) for key in ("file", "config") if key in given]
    if len(files) > 1:
        parser.error("give the file once")
    readers = {key: option.read for key, option in options.items() if key != "file"}
    from_flags = expand_game(
        {key: read_value(flag(key), value, readers[key]) for key, value in given.items()}
    )
    from_file = _read_file(Path(files[0]), readers, command, from_flags) if files else {}
    settings = Given(from_file | from_flags)
    settings.flags = frozenset(from_flags)
    return settings


def _read_file(file: Path, readers: Mapping[str, Reader], command: str, from_flags: Settings) -> Settings:
    """A user's own config stands for their flags. One that a run wrote is trusted no more than the run is."""
    settings = read_config_file(file, readers, command, _commands(), _keys_of_all_commands)
    is_versioned = settings.pop("format_version", None) is not None
    is_in_a_run = file.name == CONFIG_FILE and file.with_name(RECORD_FILE).exists()
    if is_in_a_run:
        record = read_record(file.parent)
        settings = map_agents(settings, record.where_is)
        settings = {key: value for key, value in settings.items() if key not in TRUST_OPTIONS}
    if (is_versioned or is_in_a_run) and not from_flags.get("trust"):
        _refuse_code(file, {key: value for key, value in settings.items() if key not in from_flags})
    if not settings:
        warnings.warn(f"the config {file} sets nothing that `tsap {command}` uses", stacklevel=1)
    return expand_game(settings)


def _refuse_code(file: Path, settings: Mapping[str, Any]) -> None:
    for key, value in settings.items():
        if key not in ("out", "resume", "network_options"):
            for name in filter(names_code, _words(value)):
                raise ValueError(
                    f"{file} names code ({key} = {name}), and a stored file never makes us import code. "
                    "Pass it with its flag or, if you trust the file, say --trust"
                )


def _words(value: Any) -> Iterator[str]:
    """All that could be read as a name in a value, which for a grid is a table of lists."""
    if isinstance(value, str):
        yield from names(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
