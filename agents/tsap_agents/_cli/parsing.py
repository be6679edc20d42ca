"""Reading a command's settings from its flags and its config file."""

import argparse
import importlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from tsap_agents._cli import COMMANDS
from tsap_agents._cli.options import COMMON_OPTIONS, TRUST_OPTIONS, Given, Option, Settings
from tsap_agents._config.config_file import read_config_file
from tsap_agents._config.settings import expand_game, flag, map_agents, plain_key
from tsap_agents._players.names import names_code
from tsap_agents._runs.run_record import CONFIG_FILE, RECORD_FILE, read_record
from tsap_agents._support.readers import Reader, names, path, read_value, switch
from tsap_env._support.checks import unknown


def _respell(argument: str) -> str:
    name, equals, value = argument.partition("=")
    return flag(plain_key(name[2:])) + equals + value if argument.startswith("--") else argument


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see `{self.prog} --help`)")


def _keys_of_all_commands() -> Iterator[str]:
    for command in COMMANDS:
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
        key: COMMON_OPTIONS[key]._replace(help=option) if isinstance(option, str) else option
        for key, option in declared.items()
    }
    parser = _make_parser(command, summary, options)
    namespace, strays = parser.parse_known_intermixed_args([_respell(argument) for argument in arguments])
    if strays:
        stray = strays[0].partition("=")[0]
        flags = ["--config", *(flag(key) for key, one in options.items() if one.help and not one.positional)]
        if not stray.startswith("-"):
            parser.error(f"unexpected {stray!r}")
        parser.error(unknown("flag", stray, flags).partition(" Choose")[0])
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
    """A config that the user wrote counts as their flags. One that a run wrote may not name code unasked."""
    settings = read_config_file(file, readers, command, COMMANDS, _keys_of_all_commands)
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
                    f"{file} names code ({key} = {name}), and a stored file may not import code by itself. "
                    "Pass it with its flag or, if you trust the file, say --trust"
                )


def _words(value: Any) -> Iterator[str]:
    """Every string in a value that could be read as a name. A grid is a table of lists."""
    if isinstance(value, str):
        yield from names(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item)
