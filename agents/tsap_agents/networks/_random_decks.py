"""The decks that `deck = "random"` trains on, and so those that such a checkpoint knows."""

from dataclasses import replace

import numpy as np

from tsap_env import CODES, NUMBERS, Rules

_NUMBER_COPIES, _SPECIAL_COPIES = (3, 7), (2, 10)
_MOST_EXTRA_NINES = 6


def with_random_deck(rules: Rules, seed: int) -> Rules:
    """Half the decks have 4 or 5 of every number, and half have extra 9s."""
    random = np.random.default_rng(seed)
    if random.random() < 0.5:
        numbers = random.integers(*_NUMBER_COPIES, NUMBERS, endpoint=True)
    else:
        numbers = np.full(NUMBERS, random.integers(4, 6))
    numbers[-1] += random.integers(_MOST_EXTRA_NINES + 1) * (random.random() < 0.5)
    specials = random.integers(*_SPECIAL_COPIES, CODES - NUMBERS, endpoint=True)
    return replace(rules, deck=(*numbers.tolist(), *specials.tolist()))


def is_like_a_random_deck(rules: Rules) -> bool:
    """Whether each count is within one of what they have."""
    least, most = np.array([_NUMBER_COPIES] * NUMBERS + [_SPECIAL_COPIES] * (CODES - NUMBERS)).T
    most[NUMBERS - 1] += _MOST_EXTRA_NINES
    copies = np.array(rules.copies)
    return bool(np.all((least - 1 <= copies) & (copies <= most + 1)))
