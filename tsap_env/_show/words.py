"""How cards, seats and slots are named in transcripts and tables."""

from collections.abc import Sequence

from tsap_env._rules import CODES, NUMBERS
from tsap_env._support.checks import one_of, whole_number
from tsap_env._support.language import LANGUAGES, say


def card_name(card: int, language: str = "en") -> str:
    """What a card is called.

    Args:
        card: its code, 0 to 12.
        language: one of `LANGUAGES`.

    Returns:
        A number's digit, or a special's name, such as "Swap" or "Обмен".
    """
    card, language = whole_number("card", card, 0, CODES - 1), one_of("language", language, LANGUAGES)
    return str(card) if card < NUMBERS else say(f"card.{card}", language)


class Words:
    """How a table of so many players is spoken of. The keywords are those of `narrate`."""

    def __init__(
        self,
        players: int,
        language: str = "en",
        names: Sequence[str] | None = None,
        first_slot: int = 0,
        you: int | None = None,
    ) -> None:
        self._language = one_of("language", language, LANGUAGES)
        if names is not None and (isinstance(names, str) or len(names) != players):
            raise ValueError(f"names must be a list of {players}, one for each seat, not {names!r}")
        self._names, self._first_slot = names, whole_number("first_slot", first_slot, 0, 1)
        self._you = None if you is None else whole_number("you", you, 0, players - 1)

    def __call__(self, key: str, subject: int | None = None, /, **values: object) -> str:
        """A phrase with its blanks filled. `subject` is the seat that it calls {who}."""
        if subject is not None:
            values["who"] = self.seat(subject)
        return say(key, self._language, you=self.is_you(subject), **values)

    def seat(self, seat: int) -> str:
        """Its name inside a sentence."""
        if seat == self._you:
            return self("you")
        return self("seat", seat=seat) if self._names is None else str(self._names[seat])

    def is_you(self, seat: int | None) -> bool:
        return seat is not None and seat == self._you

    def label(self, seat: int) -> str:
        """Its name standing alone."""
        return self.seat(seat).capitalize() if seat == self._you else self.seat(seat)

    def slot(self, slot: int) -> int:
        return slot + self._first_slot

    def card(self, card: int | None) -> str:
        return "?" if card is None else card_name(card, self._language)
