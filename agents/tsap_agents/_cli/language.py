"""`--lang`: the commands that take it say everything in that language, warnings and common errors too."""

import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tsap_agents._cli.options import Settings
from tsap_agents._players.loading import OtherRulesWarning
from tsap_agents._support.shell import printable
from tsap_env._support import jit
from tsap_env._support.checks import one_of
from tsap_env._support.language import LANGUAGES, Message, say, translated

LANG_OPTION = {"lang": "en or ru (default: en)"}


class Words:
    """The phrases of one language."""

    def __init__(self, language: str = "en") -> None:
        self.language = one_of("language", language, LANGUAGES)

    def __call__(self, key: str, /, **values: Any) -> str:
        return say(key, self.language, **values)

    def translate(self, thing: BaseException | str) -> str:
        if isinstance(thing, OtherRulesWarning):
            listed = "; ".join(
                self.translate(Message("{name}={then}, not {now}", name=name, then=then, now=now))
                for name, then, now in thing.differences
            ).replace(" or ", self.translate(Message(" or ")))
            trained_for = "{agent} was trained for {listed}. It plays, but may play worse"
            thing = Message(trained_for, agent=thing.agent, listed=listed)
        elif isinstance(thing, OSError) and thing.strerror and thing.filename:
            thing = Message("{why}: {path}", why=Message(thing.strerror), path=thing.filename)
        return printable(str(translated(thing, self.language)))

    def complain(self, *parts: BaseException | str) -> None:
        print("tsap", *map(self.translate, parts), sep=": ", file=sys.stderr)


@contextmanager
def announcing_compilation(announce: Callable[[], None]) -> Iterator[None]:
    usual, jit.on_compiling = jit.on_compiling, announce
    try:
        yield
    finally:
        jit.on_compiling = usual


def speaking(command: Callable[[Settings, Words], None]) -> Callable[[Settings], int]:
    """Make a command's `run` from a function that also takes the words of `--lang`."""

    @functools.wraps(command)
    def run(settings: Settings) -> int:
        words = Words(settings.get("lang", "en"))

        def announce() -> None:
            if sys.stderr.isatty():
                words.complain(Message(jit.COMPILING_NOTICE))

        try:
            with announcing_compilation(announce), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: words.complain(Message("warning"), message)
                command(settings, words)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            words.complain(Message("error"), error)
            return 2
        except KeyboardInterrupt:
            print(file=sys.stderr)
            words.complain(Message("interrupted"))
            return 130
        return 0

    return run
