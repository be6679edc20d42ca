"""What the built-in critic is told of the hidden cards, in as many numbers at any table."""

import numpy as np
import torch
from torch import Tensor

from tsap_agents.networks._features import MEAN_NUMBER
from tsap_agents.networks._inputs import Hidden
from tsap_env import CODES, NUMBERS, SLOTS
from tsap_env._support.jit import kernel

_PER_HAND = 5
_HANDS = 4  # The seat's own, the next seat's, and those of the two rivals with the lowest sums.
TRUTH_SIZE = _HANDS * _PER_HAND
# By a card's code. The last entry is for -1, a card that the seat does not know.
_WORTHS = np.array([(card - MEAN_NUMBER) / 3 * (card < NUMBERS) for card in range(CODES + 1)])


@kernel
def _describe(
    knowledge: np.ndarray, hands: np.ndarray, seen: np.ndarray, by_seat: np.ndarray, truth: np.ndarray
) -> None:
    """`by_seat` is scratch space. Cards that nobody has seen count apart: `subtract_luck` cancels them."""
    players = hands.shape[1]
    for row in range(len(hands)):
        known, best, second = knowledge[row], 1, 1
        for seat in range(players):
            total, unseen, believed, worst = 0.0, 0.0, 0.0, _WORTHS[0]
            for slot in range(SLOTS):
                worth = _WORTHS[hands[row, seat, slot]]
                total += worth * seen[row, seat, slot]
                unseen += worth * (1 - seen[row, seat, slot])
                believed += _WORTHS[known.cards[seat, slot]]
                worst = max(worst, worth * known.owner_has_seen[seat, slot])
            by_seat[seat, 0] = total
            by_seat[seat, 1] = total - by_seat[0, 0]
            by_seat[seat, 2] = total - believed
            by_seat[seat, 3] = worst
            by_seat[seat, 4] = unseen
            if seat > 1 and total < by_seat[best, 0]:
                best, second = seat, best
            elif seat > 1 and (second == best or total < by_seat[second, 0]):
                second = seat
        for place, seat in enumerate((0, 1, best, second)):
            for number in range(_PER_HAND):
                truth[row, _PER_HAND * place + number] = by_seat[seat, number]


def truth_array(knowledge: np.ndarray, hands: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """[batch, TRUTH_SIZE]. `hands` and `seen` are those of `Hidden`."""
    truth = np.empty((len(hands), TRUTH_SIZE), np.float32)
    hands, seen = np.ascontiguousarray(hands, np.int64), np.ascontiguousarray(seen)
    _describe(knowledge, hands, seen, np.empty((hands.shape[1], _PER_HAND)), truth)
    return truth


def truth_of(knowledge: np.ndarray, hidden: Hidden) -> Tensor:
    truth = truth_array(knowledge, hidden.hands.cpu().numpy(), hidden.seen.cpu().numpy())
    return torch.from_numpy(truth).to(hidden.hands.device)
