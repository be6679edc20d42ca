"""The words of transcripts and tables, in each language. English stays within ASCII."""

from collections.abc import Sequence

from tsap_env._rules import CODES, NUMBERS
from tsap_env._support.checks import one_of, whole_number

LANGUAGES = ("en", "ru")

_SPECIALS = (("Swap", "Peek", "Take 2"), ("Обмен", "Взгляд", "Возьми 2"))

_PHRASES = {
    "seat": ("seat {seat}", "игрок {seat}"),
    "you": ("you", "вы"),
    "round": ("round {round}", "раунд {round}"),
    "deal": (
        "round {round}: {who} moves first, and the discards start with the {card}",
        "раунд {round}: первым ходит {who}, сброс начинается с карты {card}",
    ),
    "sees": (
        "{who} sees the {first} in slot {slot} and the {last} in slot {other_slot}",
        "{who} видит крайние карты: {first} на месте {slot} и {last} на месте {other_slot}",
    ),
    "draw": ("{who} draws the {card}", "{who} берёт из колоды карту {card}"),
    "draw hidden": ("{who} draws a card", "{who} берёт карту из колоды"),
    "take two": (
        "{who} draws a Take 2 and may make two more moves",
        "{who} играет «Возьми 2» и может сделать ещё два хода",
    ),
    "reshuffle": ("the discards are shuffled into a new deck", "сброс перемешивается и становится колодой"),
    "take": (
        "{who} takes the {card} from the discards into slot {slot}, discarding the {old}",
        "{who} берёт из сброса карту {card} на место {slot} и сбрасывает карту {old}",
    ),
    "keep": (
        "{who} puts it into slot {slot}, discarding the {old}",
        "{who} кладёт её на место {slot} и сбрасывает карту {old}",
    ),
    "keep open": (
        "{who} puts the {card} face up into slot {slot}, discarding the {old}",
        "{who} кладёт карту {card} в открытую на место {slot} и сбрасывает карту {old}",
    ),
    "discard": ("{who} discards the {card}", "{who} сбрасывает карту {card}"),
    "peek": (
        "{who} plays Peek on slot {slot} and sees the {card}",
        "{who} играет «Взгляд» и видит на месте {slot} карту {card}",
    ),
    "peek hidden": (
        "{who} plays Peek on slot {slot}",
        "{who} играет «Взгляд» и смотрит карту на месте {slot}",
    ),
    "swap": (
        "{who} plays Swap: its slot {slot} for slot {other_slot} of {other}",
        "{who} играет «Обмен»: отдаёт карту с места {slot}, а {other} - с места {other_slot}",
    ),
    "swap yours": (
        "{who} plays Swap: its slot {slot} for your slot {other_slot}",
        "{who} играет «Обмен»: отдаёт карту с места {slot}, а вы - с места {other_slot}",
    ),
    "end": ("{who} ends the turn", "{who} заканчивает ход"),
    "call": ('{who} calls "Tsap-Tsarapych!"', "{who} кричит: «Цап-Царапыч!»"),
    "showdown": (
        "the cards are shown, and any special is replaced from the deck",
        "карты открываются, специальные меняются на карты из колоды",
    ),
    "replace": (
        "{who} has a {old} in slot {slot}: the {card} from the deck replaces it",
        "{who}: карта {old} на месте {slot} меняется на карту {card} из колоды",
    ),
    "hand": (
        "{who} has {cards} and scores {score} (total {total})",
        "{who}: {cards}, очков за раунд: {score} (всего {total})",
    ),
    "win": ("the game goes to {who}", "победа: {who}"),
    "and": (" and ", " и "),
    "deck": ("deck", "колода"),
    "discards": ("discards", "сброс"),
    "held": ("drawn", "в руке"),
    "extra": ("extra moves: {count}", "ещё ходов: {count}"),
    "score": ("points {total}, wins {wins}", "очки {total}, победы {wins}"),
    "to move": ("to move", "ходит"),
    "called": ("called", "Цап-Царапыч!"),
    "winner": ("winner", "победа"),
    "slots": ("slot", "место"),
    "view": ("as {who} knows it", "так это видит {who}"),
    "referee": ("the referee's view", "так это видит судья"),
}

# A sentence is put into the second person by replacing these parts of its phrase.
_TO_YOU = (
    {
        **{
            f" {verb}s ": f" {verb} "
            for verb in ("see", "draw", "take", "put", "play", "end", "call", "score")
        },
        "{who} moves": "{who} move",
        "{who} discards": "{who} discard",
        "{who} knows": "{who} know",
        " has ": " have ",
        " its ": " your ",
    },
    {
        **{
            f" {verb} ": f" {verb}е "
            for verb in ("видит", "берёт", "играет", "может", "кладёт", "сбрасывает")
        },
        **{f" {verb}": f" {verb}е" for verb in ("смотрит", "отдаёт", "заканчивает", "кричит")},
        "первым ходит": "первым ходите",
    },
)


def card_name(card: int, language: str = "en") -> str:
    """What a card is called.

    Args:
        card: its code, 0 to 12.
        language: one of `LANGUAGES`.

    Returns:
        A number's digit, or a special's name, such as "Swap" or "Обмен".
    """
    card, index = (
        whole_number("card", card, 0, CODES - 1),
        LANGUAGES.index(one_of("language", language, LANGUAGES)),
    )
    return str(card) if card < NUMBERS else _SPECIALS[index][card - NUMBERS]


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
        self._index = LANGUAGES.index(self._language)
        if names is not None and (isinstance(names, str) or len(names) != players):
            raise ValueError(f"names must be a list of {players}, one for each seat, not {names!r}")
        self._names, self._first_slot = names, whole_number("first_slot", first_slot, 0, 1)
        self._you = None if you is None else whole_number("you", you, 0, players - 1)

    def __call__(self, key: str, subject: int | None = None, /, **values: object) -> str:
        """A phrase with its blanks filled. `subject` is the seat that it calls {who}."""
        phrase = _PHRASES[key][self._index]
        if subject is not None:
            values["who"] = self.seat(subject)
            if subject == self._you:
                for third_person, second_person in _TO_YOU[self._index].items():
                    phrase = phrase.replace(third_person, second_person)
        return phrase.format(**values)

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
