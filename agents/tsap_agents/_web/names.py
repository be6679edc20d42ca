"""What the players are called, on the page and in the terminal."""

CATS = (
    {"en": "Ryzhik", "ru": "Рыжик"},
    {"en": "Dymka", "ru": "Дымка"},
    {"en": "Murka", "ru": "Мурка"},
    {"en": "Vaska", "ru": "Васька"},
    {"en": "Sonya", "ru": "Соня"},
    {"en": "Barsik", "ru": "Барсик"},
)
_YOU = {"en": "You", "ru": "Вы"}


def cats_by_seat(players: int, you: int | None) -> list[int | None]:
    """Each seat's place in `CATS`, which sit clockwise from the person. The person has None."""
    first = 0 if you is None else you + 1
    return [None if seat == you else (seat - first) % players for seat in range(players)]


def names_by_seat(players: int, you: int | None) -> list[dict[str, str]]:
    """Each seat's name, by language."""
    return [_YOU if cat is None else CATS[cat] for cat in cats_by_seat(players, you)]
