"""The words of transcripts and tables, in each language. English stays within ASCII."""

from collections.abc import Mapping

from tsap_env._rules import NUMBERS
from tsap_env._support.checks import one_of

LANGUAGES = ("en", "ru")

_SPECIALS = (("Swap", "Peek", "Take 2"), ("Обмен", "Взгляд", "Возьми 2"))

_PHRASES = {
    "seat": ("seat {seat}", "игрок {seat}"),
    "round": ("round {round}", "раунд {round}"),
    "deal": (
        "round {round}: {who} moves first, and the discards start with the {card}",
        "раунд {round}: первым ходит {who}, сброс начинается с карты {card}",
    ),
    "sees": (
        "{who} sees the {first} in slot 0 and the {last} in slot 3",
        "{who} видит крайние карты: {first} на месте 0 и {last} на месте 3",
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
    "end": ("{who} ends the turn", "{who} заканчивает ход"),
    "call": ('{who} calls "Tsap-Tsarapych!"', "{who} кричит: «Цап-Царапыч!»"),
    "showdown": (
        "the cards are shown, and any special is replaced from the deck",
        "карты открываются, специальные меняются на карты из колоды",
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


class Words:
    def __init__(self, language: str = "en") -> None:
        self.index = LANGUAGES.index(one_of("language", language, LANGUAGES))

    def __call__(self, key: str, phrases: Mapping[str, tuple[str, str]] = _PHRASES, **values: object) -> str:
        return phrases[key][self.index].format(**values)

    def seat(self, seat: int) -> str:
        return self("seat", seat=seat)

    def card(self, card: int) -> str:
        return str(card) if card < NUMBERS else _SPECIALS[self.index][card - NUMBERS]
