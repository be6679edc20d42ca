"""Game records: what it takes to replay a game exactly."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from tsap_env._actions import IllegalActionError
from tsap_env._games.game import Game
from tsap_env._records.narration import Narrator
from tsap_env._rules import Rules
from tsap_env._support.files import AnyPath, parse_document, read_text, write_atomically

_FORMAT = "tsap-record"
_VERSION = 1


def _checksum(game: Game) -> int:
    """Of where the cards lie, to catch damage that leaves every action legal."""
    return zlib.crc32(
        json.dumps([game.hands, game.deck, game.discards, game.held, game.totals, game.player]).encode()
    )


@dataclass(frozen=True)
class Record:
    """A game, finished or not. `Record.of(game)` makes one."""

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
        """The game after its first `steps` actions, or after all."""
        game = Game(self.rules, self.seed, self.memory, self.stack)
        for position, action in enumerate(self.actions[:steps]):
            try:
                game.step(action)
            except IllegalActionError as error:
                raise IllegalActionError(f"at position {position} of the actions, {error}") from None
        return game

    def transcript(self, observer: int | None = None, language: str = "en") -> str:
        """The game in words, as one seat saw it or, by default, as the referee did."""
        narrator = Narrator(self.replay(0), observer, language)
        lines = narrator.opening()
        for action in self.actions:
            lines += narrator.step(action)
        return "\n".join(lines)

    def to_json(self) -> str:
        head = {"format": _FORMAT, "format_version": _VERSION}
        return json.dumps(head | asdict(self) | {"checksum": _checksum(self.replay())}) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Record":
        return cls._parse(text.removeprefix("\ufeff"), "the record")

    def save(self, path: AnyPath) -> None:
        write_atomically(Path(path), self.to_json())

    @classmethod
    def load(cls, path: AnyPath) -> "Record":
        return cls._parse(read_text(Path(path), "record"), f"the record {path}")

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
        except KeyError as error:
            raise ValueError(f"{what} is damaged: it has no {error}") from None
        except (TypeError, ValueError) as error:
            raise ValueError(f"{what} is damaged: {error}") from None
        if fields.get("checksum", _checksum(game)) != _checksum(game):
            raise ValueError(f"{what} is damaged: replaying it does not end as its checksum says")
        return cls.of(game)
