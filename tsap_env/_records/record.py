"""Game records: what it takes to replay a game exactly."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from tsap_env._actions import IllegalActionError
from tsap_env._games.game import Game
from tsap_env._records.narration import narrate
from tsap_env._rules import Rules
from tsap_env._support.files import AnyPath, parse_document, read_text, write_atomically
from tsap_env._support.language import Message

_FORMAT = "tsap-record"
_VERSION = 2  # Version 1 differs only in that its rules lack `earliest_call`.


def _checksum(game: Game) -> int:
    """Of where the cards lie, to catch damage that leaves every action legal."""
    return zlib.crc32(
        json.dumps([game.hands, game.deck, game.discards, game.held, game.totals, game.player]).encode()
    )


@dataclass(frozen=True)
class Record:
    """A game, finished or not, as the seed and the actions that replay it exactly.

    The seed deals every card, so do not show a record to somebody who is still playing.

        record = Record.of(game)
        record.save("game.json")
        print(Record.load("game.json").transcript(observer=0))

    Attributes:
        rules: those of the game.
        memory: each seat's memory setting.
        seed: the source of its deals.
        actions: all that were played, in order.
        stack: the first round's deck, top first, if one was given in place of the shuffle.
    """

    rules: Rules
    memory: tuple[str, ...]
    seed: int
    actions: tuple[int, ...]
    stack: tuple[int, ...] | None = None

    @classmethod
    def of(cls, game: Game) -> "Record":
        """The record of a game so far.

        Raises:
            ValueError: no seed leads to this game: it was resampled or set up from a position. Or it was
                copied from a batch that keeps no history.
        """
        return cls(game.rules, *game._recipe())

    def replay(self, steps: int | None = None) -> Game:
        """A new `Game`, as it stood after the first `steps` actions, or after all.

        Raises:
            IllegalActionError: an action is illegal where it stands.
        """
        game = Game(self.rules, self.seed, self.memory, self.stack)
        for position, action in enumerate(self.actions[:steps]):
            try:
                game.step(action)
            except IllegalActionError as error:
                template = "at position {position} of the actions, {error}"
                raise IllegalActionError(Message(template, position=position, error=error)) from None
        return game

    def transcript(self, observer: int | None = None, language: str = "en") -> str:
        """The game in words, a line for each thing that happened. For names and more, see `narrate`.

        Args:
            observer: tell only what this seat saw. None is the referee.
            language: one of `LANGUAGES`.
        """
        events = self.replay().events(observer)
        return "\n".join(narrate(events, self.rules, language=language, replacements=False))

    def gif(self, observer: int | None = None, language: str = "en") -> bytes:
        """The game as an animation with captions: the content of a .gif file.

        Args:
            observer: show only what this seat knew. None is the referee.
            language: one of `LANGUAGES`.

        Raises:
            ValueError: the record has over 2,000 actions.
        """
        from tsap_env._records.animation import animate  # Pillow is loaded only if needed.

        return animate(self.replay(0), self.actions, observer, language)

    def to_json(self) -> str:
        """The text that `save` writes: JSON with a format version and a checksum."""
        game, head = self.replay(), {"format": _FORMAT, "format_version": _VERSION}
        return json.dumps(head | asdict(self.of(game)) | {"checksum": _checksum(game)}) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Record":
        """Read what `to_json` wrote.

        Raises:
            ValueError: the text is damaged, of another kind, or of a newer format.
        """
        return cls._parse(text.removeprefix("\ufeff"), Message("the record"))

    def save(self, path: AnyPath) -> None:
        """Write the record to a file, replacing any that is there. A crash leaves the old one whole."""
        write_atomically(Path(path).expanduser(), self.to_json())

    @classmethod
    def load(cls, path: AnyPath) -> "Record":
        """Read a file that `save` wrote, in any common encoding.

        Raises:
            ValueError: the file is missing, damaged, of another kind, or of a newer format.
        """
        return cls._parse(
            read_text(Path(path).expanduser(), "record"), Message("the record {path}", path=path)
        )

    @classmethod
    def _parse(cls, text: str, what: str) -> "Record":
        fields = parse_document(text, _FORMAT, _VERSION, what)
        try:
            if not isinstance(fields["rules"], dict) or not isinstance(fields["actions"], list):
                raise ValueError('"rules" must be an object and "actions" a list')
            rules = Rules.resolve(None, **fields["rules"])
            game = cls(
                rules, fields["memory"], fields["seed"], tuple(fields["actions"]), fields.get("stack")
            ).replay()
            if fields.get("checksum", _checksum(game)) != _checksum(game):
                raise ValueError(Message("replaying it does not end as its checksum says"))
        except KeyError as error:
            template = "{what} is damaged: it has no {key}"
            raise ValueError(Message(template, what=what, key=str(error))) from None
        except (TypeError, ValueError) as error:
            raise ValueError(Message("{what} is damaged: {why}", what=what, why=error)) from None
        return cls.of(game)
