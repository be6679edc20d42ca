"""The exact belief about rivals whose policy is known, sampled by Metropolis chains."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from tsap_env._engine.state import EVERYBODY
from tsap_env._games.redeal import redeal

Deals = tuple[np.ndarray, np.ndarray]  # Games, and their logs.

_SWEEPS_TO_START = 2
_PAIR_RATE = 0.25  # Where the deck has run out, a card can change only by trading places with another.


class ExactDeals:
    """Deals in proportion to how likely they make the rivals' moves.

    A step deals a card or two that a rival has seen afresh, as the shuffle would, and keeps the new deal by
    the ratio of the two likelihoods. Weighing whole deals would not do: hardly one fits several rivals.

    Args:
        start: a deal for each chain, from any belief. A good one saves steps.
        seat: whose belief it is.
        weigh: `Tables.replay` for deals, the seats to ask about, and floors.
        random: the source of chance.
    """

    def __init__(
        self, start: Deals, seat: int, weigh: Callable[..., np.ndarray], random: np.random.Generator
    ) -> None:
        self._seat, self._weigh, self._random, self._chains = seat, weigh, random, len(start[0])
        self._seen_by = start[0]["seen_by"][0].copy()
        self._secrets = random.permutation(
            np.argwhere((self._seen_by != 0) & (self._seen_by >> seat & 1 == 0))
        )
        likelihoods = weigh(start, self._witnesses(self._secrets), -np.inf)
        rows = random.choice(self._chains, self._chains, p=softmax(likelihoods.sum(axis=1)))
        self._deals, self._likelihoods = _rows_of(start, rows), likelihoods[rows]
        for _ in range(_SWEEPS_TO_START * len(self._secrets)):
            self._step()

    def draw(self, count: int) -> Deals:
        """At most one from each chain. The cards that nobody has seen are dealt afresh."""
        if len(self._secrets):
            self._step()
        chosen = _rows_of(self._deals, self._random.permutation(self._chains)[:count])
        return redealt(chosen, self._seat, self._seen_by != 0, self._random)

    def _step(self) -> None:
        random, self._secrets = self._random, np.roll(self._secrets, 1, axis=0)
        places = self._secrets[[0, int(random.integers(len(self._secrets))) * (random.random() < _PAIR_RATE)]]
        stays, seats = self._seen_by != 0, self._witnesses(places)
        stays[*places.T] = False
        proposals = redealt(_rows_of(self._deals, np.arange(self._chains)), self._seat, stays, random)
        floors = self._likelihoods[:, seats].sum(axis=1) - random.exponential(size=self._chains)
        likelihoods = self._weigh(proposals, seats, floors)
        kept = np.flatnonzero(likelihoods.sum(axis=1) >= floors)
        self._likelihoods[kept[:, None], seats] = likelihoods[kept[:, None], seats]
        for pair in zip(self._deals, proposals, strict=True):  # Records are copied far faster as bytes.
            old, new = (part.view(np.uint8).reshape(self._chains, -1) for part in pair)
            old[kept] = new[kept]

    def _witnesses(self, places: np.ndarray) -> list[int]:
        """Only the moves of those who have seen a card depend on it."""
        return [seat for seat in range(len(self._seen_by)) if (self._seen_by[*places.T] >> seat & 1).any()]


def redealt(deals: Deals, seat: int, stays: np.ndarray, random: np.random.Generator) -> Deals:
    """Deal afresh, in place, what the seat has not seen, but for the slots in `stays`."""
    games, rows = deals[0], np.arange(len(deals[0]))
    seen_by = games["seen_by"].copy()
    games["seen_by"] = np.where(stays, EVERYBODY, seen_by)  # The engine leaves alone what the seat has seen.
    seeds = random.integers(2**64, size=len(rows), dtype=np.uint64)
    redeal(*deals, rows, np.full(len(rows), seat), seeds, True, None)
    games["seen_by"] = seen_by
    return deals


def _rows_of(deals: Deals, rows: np.ndarray) -> Deals:
    return deals[0].take(rows), deals[1].take(rows, axis=0)
