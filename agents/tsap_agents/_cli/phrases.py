"""What `tsap play`, `replay` and `review` say, in English and in Russian. English stays within ASCII."""

# What may be typed for each kind of move or request. All are understood in either language.
COMMANDS = {
    "draw": ("draw", "тянуть"),
    "take": ("take", "взять"),
    "keep": ("keep", "оставить"),
    "peek": ("peek", "взгляд"),
    "swap": ("swap", "обмен"),
    "discard": ("discard", "сбросить"),
    "end": ("end", "конец"),
    "call": ("call", "цап-царапыч"),
    "hint": ("hint", "подсказка"),
    "rules": ("rules", "правила"),
    "help": ("help", "помощь"),
    "quit": ("quit", "выход"),
}
MOVES = {
    "draw": ("a card from the deck", "карту из колоды"),
    "take": ("the {top} from the discards, into a slot", "карту {top} из сброса вместо своей"),
    "keep": ("the {held}, in a slot", "карту {held} вместо своей"),
    "peek": ("at one of your cards", "посмотреть свою карту"),
    "swap": ("one of your cards for another player's", "поменять свою карту на чужую"),
    "discard": ("the {held}", "карту {held}"),
    "end": ("your turn", "закончить ход"),
    "call": ('"Tsap-Tsarapych!": the others get one more turn', "остальные делают ещё по одному ходу"),
}
QUESTIONS = {
    "slot": ("your slot", "ваше место"),
    "rival": ("with whom", "с кем"),
    "other_slot": ("their slot", "место соперника"),
}
HELP = (
    'Type a number from the menu, or words: "draw", "keep 2", "swap 1 4". Also: hint, rules, help, quit.',
    "Введите номер или слова: «тянуть», «оставить 2», «обмен 1 4». Ещё: подсказка, правила, помощь, выход.",
)
TYPO = '"{typed}" is not one of the choices.', "«{typed}» сейчас выбрать нельзя."
NEAREST = ' Did you mean "{word}"?', " Может быть, «{word}»?"
WELCOME = (
    "You play against {rivals}. The lowest sum wins. Remember your cards.",
    "Ваши соперники: {rivals}. Побеждает наименьшая сумма очков. Запоминайте свои карты.",
)
RULES = (
    """\
The lowest sum wins. You have four cards face down, and see the two outer ones once.
On your turn, draw from the deck, then put the number in place of one of your cards or discard it.
Or take the top discard, if it is a number, in place of one of yours.
A special works only when drawn from the deck:
  Swap    exchange one of your cards for another player's, without looking
  Peek    look at one of your cards
  Take 2  make up to two more moves
After your move, call "Tsap-Tsarapych!" if you think that your sum is the lowest. The others get one
more turn. Then all cards are shown, and each special is replaced by a number from the deck.""",
    """\
Наберите меньше всех очков. У вас 4 карты рубашкой вверх; две крайние можно посмотреть один раз.
В свой ход возьмите карту из колоды: числовую положите вместо своей или сбросьте.
Либо возьмите вместо своей верхнюю карту сброса, если она числовая.
Специальная карта действует, только если взята из колоды:
  Обмен     поменяйте свою карту на карту другого игрока; заглядывать нельзя
  Взгляд    посмотрите любую свою карту
  Возьми 2  сделайте ещё до двух ходов
После своего хода кричите «Цап-Царапыч!», если думаете, что у вас меньше всех. Остальные делают ещё
по одному ходу. Затем карты открываются, а специальные меняются на числовые из колоды.""",
)
# Each is told with the rules if the field of that name is set.
HOUSE_RULES = {
    "open_cards": (
        "Here the outer cards lie face up, and Swap and Peek work only on the others.",
        "Крайние карты лежат в открытую; «Обмен» и «Взгляд» действуют только на закрытые.",
    ),
    "wrong_call_penalty": ("A wrong call costs {value} points.", "Штраф за ошибочный крик: {value}."),
    "rounds": ("The most rounds in this game: {value}.", "Раундов в игре не больше: {value}."),
    "target_points": (
        "The game ends when a total reaches {value}; the lowest total wins.",
        "Игра кончается, когда чья-то сумма достигнет {value}; побеждает наименьшая.",
    ),
    "target_wins": ("Round wins that take the game: {value}.", "Для победы нужно выиграть раундов: {value}."),
}
ADVICE = (
    "The champion, recalling all that you have seen, would choose:",
    "Чемпион, помня всё, что вы видели, выбрал бы:",
)
CHANCE = (
    "It puts your chance of winning at {chance:.0%}.",
    "Ваши шансы на победу он оценивает в {chance:.0%}.",
)
ASSIST_WINS = (
    "--assist remembers everything for you, so --memory has no effect",
    "с --assist вам показывают всё виденное, поэтому --memory не действует",
)
SAVED = "The record is in {path}.", "Запись игры: {path}."
WROTE = "Wrote {path}", "Записан файл {path}"
BYE = "You have left the game.", "Вы вышли из игры."

REVIEWING = "Reviewing your moves (Ctrl-C skips this)...", "Разбираем ваши ходы (Ctrl-C - пропустить)..."
REVIEW_OF = "The decisions of seat {seat}:", "Решения игрока {seat}:"
MISTAKES = "Clear mistakes: {count} of {all} decisions.", "Явных ошибок: {count}. Всего решений: {all}."
MISTAKE = (
    '  round {round}, turn {turn}: "{played}" cost {cost:.1%} ({low:.1%} to {high:.1%}); better: "{better}"',
    "  раунд {round}, ход {turn}: «{played}» стоит {cost:.1%} ({low:.1%} - {high:.1%}); лучше: «{better}»",
)
KNOWN = "    own cards as seen: {cards}; top discard: {top}", "    свои карты: {cards}; в сбросе: {top}"
DRAWN = "; drawn: {held}", "; в руке: {held}"
LEDGER = (
    "Chance at the start {expected:.1%}, luck {luck:+.1%}, decisions {decisions:+.1%}, result {result:.1%}.",
    "Шансы до раздачи {expected:.1%}, удача {luck:+.1%}, решения {decisions:+.1%}, итог {result:.1%}.",
)
UNITS = (
    "Costs are shares of the win, with 95% intervals. Slots count from 1.",
    "Цена указана в шансах на победу, с 95%-м интервалом. Места считаются с 1.",
)
