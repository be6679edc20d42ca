"""Choosing the command, and turning errors into messages. It loads nothing heavy, so that --help is quick."""

import argparse
import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from tsap_agents._cli import COMMANDS
from tsap_agents._cli.console import tolerate_any_encoding
from tsap_agents._support.shell import printable


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tsap",
        description="Train, evaluate and play agents for the card game Tsap-Tsarapych.",
        epilog="`tsap COMMAND --help` lists a command's flags.",
    )
    parser.add_argument("--version", action="version", version=f"tsap-env {version('tsap-env')}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _run(arguments: Sequence[str]) -> int:
    if not arguments or arguments[0].startswith("-"):
        _overview().parse_args(arguments or ["--help"])
    from tsap_agents._cli.parsing import parse
    from tsap_env._support.checks import one_of

    name = one_of("command", arguments[0], COMMANDS)
    command = importlib.import_module(f"tsap_agents._cli.{name}_command")
    return command.run(parse(name, COMMANDS[name], command.OPTIONS, arguments[1:])) or 0


def main(arguments: Sequence[str] | None = None) -> int:
    tolerate_any_encoding()
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"tsap: warning: {message}", file=sys.stderr)
        try:
            return _run(sys.argv[1:] if arguments is None else arguments)
        except KeyboardInterrupt:
            print("\ntsap: interrupted", file=sys.stderr)
            return 130
        except BrokenPipeError:  # As in `tsap replay ... | head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        except (ValueError, OSError, MemoryError) as error:
            print(f"tsap: error: {printable(str(error)) or 'out of memory'}", file=sys.stderr)
            return 2
