"""`--lang`: the commands that take it say everything in that language, warnings and common errors too."""

import functools
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tsap_agents._cli.options import Settings
from tsap_agents._players.loading import OtherRulesWarning
from tsap_env import LANGUAGES
from tsap_env._support import jit
from tsap_env._support.checks import one_of

LANG_OPTION = {"lang": "en or ru (default: en)"}

# The library speaks English. Each pattern here is a part of one of its messages.
_RUSSIAN = {
    r"(.+) already exists: choose another name": r"файл \1 уже существует: выберите другое имя",
    r"^(\w+) must be a whole number from (\S+) to (\S+), not": r"\1: нужно целое число от \2 до \3, а не",
    r"^name the record, as in:": "укажите запись игры, например:",
    r"^cannot read the record": "не удалось прочитать запись",
    r"^cannot write to": "нет права записи в",
    r"(.+) is a file, and a folder is needed": r"\1 - файл, а нужна папка",
    r"No such file or directory": "нет такого файла",
    r"Is a directory": "это папка",
    r"Permission denied": "нет доступа",
    r"^the record (.+) is damaged or of another kind: .*": r"файл \1 повреждён или не является записью игры",
    r"^the record (.+) is damaged: it is not JSON .*": r"запись \1 повреждена: это не JSON",
    r"^the record (.+?) is damaged:": r"запись \1 повреждена:",
    r"replaying it does not end as its checksum says": "не сходится контрольная сумма",
    r"^unknown agent": "неизвестный агент",
    r" Did you mean ": " Может быть, ",
    r" Choose from:": " Варианты:",
    r", or the path of a run or checkpoint": " или путь к обученной модели",
    r"^there is no run or checkpoint at": "нет обученной модели по пути",
    r"^the folder (.+) is not a run: it has no": r"в папке \1 нет обученной модели: нет файла",
    r"^opponents must be one player, or a list of (\d+) for a table of (\d+), not of (\d+)": (
        r"укажите одного соперника или всех: при \2 игроках их \1, а не \3"
    ),
    r"^(.+) was taken to be the [\w ]+, not the run in the folder of that name. For the run, write": (
        r"\1 понято как встроенный агент, а не как папка с тем же именем. Для папки напишите"
    ),
    r"^a (?:GIF shows|review takes) at most (\S+) actions, and this record has": (
        r"допустимо не больше \1 действий, а в этой записи их"
    ),
}


class Words:
    """Fills in phrases, each of which is a pair: English and Russian."""

    def __init__(self, language: str = "en") -> None:
        self.language = one_of("language", language, LANGUAGES)

    def __call__(self, phrase: tuple[str, str], **values: object) -> str:
        return phrase[LANGUAGES.index(self.language)].format(**values)


def in_russian(message: BaseException | str) -> str:
    """A warning or an error. What has no pattern here stays as it is."""
    if isinstance(message, OtherRulesWarning):
        listed = "; ".join(f"{name}={then}, а не {now}" for name, then, now in message.differences)
        listed = listed.replace(" or ", " или ")
        return f"агент {message.agent} обучен для {listed}. Он играет, но, возможно, слабее"
    text = str(message)
    for pattern, russian in _RUSSIAN.items():
        text = re.sub(pattern, russian, text)
    return text


@contextmanager
def announcing_compilation(say: Callable[[], None]) -> Iterator[None]:
    usual, jit.on_compiling = jit.on_compiling, say
    try:
        yield
    finally:
        jit.on_compiling = usual


def speaking(command: Callable[[Settings, Words], None]) -> Callable[[Settings], int]:
    """Make a command's `run` from a function that also takes the words of `--lang`."""

    @functools.wraps(command)
    def run(settings: Settings) -> int:
        words = Words(settings.get("lang", "en"))
        if words.language == "en":
            command(settings, words)
            return 0
        try:
            with announcing_compilation(_announce_compiling), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: _complain("предупреждение", message)
                command(settings, words)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            _complain("ошибка", error)
            return 2
        except KeyboardInterrupt:
            print("\ntsap: прервано", file=sys.stderr)
            return 130
        return 0

    return run


def _complain(kind: str, message: BaseException | str) -> None:
    print(f"tsap: {kind}: {in_russian(message)}", file=sys.stderr)


def _announce_compiling() -> None:
    if sys.stderr.isatty():
        print(
            "tsap: идёт компиляция, это займёт немного времени; следующие запуски будут быстрыми",
            file=sys.stderr,
        )
