"""Speaking English and Russian. The two TOML files beside this one have all the words."""

import functools
import tomllib
from importlib.resources import files
from typing import Any

LANGUAGES = ("en", "ru")


@functools.cache
def catalogue() -> dict[str, Any]:
    """The "phrases" by key, each in all languages, and under "ru" the Russian for each English message."""
    general, of_text = (
        tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))
        for name in ("phrases.toml", "text_phrases.toml")
    )
    return general | {"phrases": general["phrases"] | of_text["phrases"]}


class _Person(int):
    """Fills the blank `{you:draws|draw}` with its second form for "you", and with its first for others."""

    def __format__(self, forms: str) -> str:
        return forms.split("|")[self]


def say(key: str, language: str = "en", /, *, you: bool = False, **values: object) -> str:
    return catalogue()["phrases"][key][LANGUAGES.index(language)].format(you=_Person(you), **values)


class Message(str):
    """The English text of an error or a warning, which keeps its template and values for `translated`."""

    template: str
    values: dict[str, Any]
    key: str | None = None  # Set by `phrase`.

    def __new__(cls, template: str, /, **values: Any) -> "Message":
        message = super().__new__(cls, template.format(**values) if values else template)
        message.template, message.values = str(template), values
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # The values may be anything, and an error must reach another process.


def phrase(key: str, /, *, you: bool = False, **values: object) -> Message:
    """As `say`, for when the language is not known yet: the English text, ready for `translated`."""
    message = Message(catalogue()["phrases"][key][0], you=_Person(you), **values)
    message.key = key
    return message


def translated(thing: Any, language: str) -> Any:
    """A `Message`, or an exception with one, in a language. Anything else stays as it is."""
    message = thing.args[0] if isinstance(thing, BaseException) and thing.args else thing
    if language == "en" or not isinstance(message, Message):
        return thing
    if message.key is None:
        template = catalogue()[language].get(message.template, message.template)
    else:
        template = catalogue()["phrases"][message.key][LANGUAGES.index(language)]
    values = {name: translated(value, language) for name, value in message.values.items()}
    return template.format(**values) if values else template
