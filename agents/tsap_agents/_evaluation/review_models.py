"""The model of hidden cards that a review fits to simulated games."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from tsap_env import CODES, NUMBERS, SLOTS, Agent, Batch, Rules, bots
from tsap_env._support.seeds import derive_seed

_BELIEF_SEATS = 8_000  # Games times players.
_BELIEF_STEPS = 400  # Agents that never call teach nothing more.
_BELIEF_SAMPLES = 60_000


def _fit_softmax(design: Any, targets: np.ndarray, offsets: Any, ridge: float) -> np.ndarray:
    """Weights [features, classes] that bring softmax(design @ weights + offsets) close to `targets`."""
    shape = design.shape[1], targets.shape[1]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(shape)
        logs = log_softmax(design @ weights.astype(np.float32) + offsets, axis=1)
        gradient = design.T @ (np.exp(logs) - targets) + ridge * weights
        return ridge / 2 * flat @ flat - np.sum(targets * logs, dtype=float), gradient.ravel()

    start = np.zeros(shape).ravel()
    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 40}).x.reshape(shape)


def _clues(knowledge: np.ndarray) -> tuple[np.ndarray, int]:
    """What was done with each card, as feature numbers [rows, seats, slots, clues]; and their count."""
    players = knowledge["players"][0]
    cards, seen, origin, replaced, swapped = (
        knowledge[name][:, :players].astype(int)
        for name in ("cards", "owner_has_seen", "origin", "replaced", "swapped")
    )
    thrown, passed = (knowledge[name][:, :players, None].astype(int) for name in ("thrown", "passed"))
    turn = np.minimum(knowledge["turn"], 9)[:, None, None]
    called = (knowledge["caller"][:, None] == np.arange(players))[..., None]
    outer = np.isin(np.arange(SLOTS), (0, SLOTS - 1))
    in_view = np.where((cards >= 0) & (cards < NUMBERS), cards - 3, 0).sum(2, keepdims=True)
    crossings = [  # Each is a list of (codes from 0, how many codes).
        [(seen, 2), (replaced + 1, CODES + 1), (outer, 2)],
        [(seen, 2), (thrown + 1, NUMBERS + 1)],
        [(seen, 2), (passed + 1, NUMBERS + 1)],
        [(seen, 2), (called, 2), (turn, 10)],
        [(seen, 2), (origin + 1, 4), (swapped + 1, 3)],
        [(seen, 2), (called, 2), (seen.sum(2, keepdims=True), SLOTS + 1)],
        [(seen, 2), (called, 2), (np.clip(in_view // 3, -2, 2) + 2, 5)],
    ]
    clues, first = [], 0
    for crossing in crossings:
        codes, sizes = zip(*crossing, strict=True)
        clues.append(first + np.ravel_multi_index([code.astype(int) for code in codes], sizes))
        first += int(np.prod(sizes))
    return np.stack(clues, -1), first


class Beliefs:
    """What the moves made with a hidden card say about it, learned from an agent's games against itself.

    A rival keeps low cards and calls with a low sum. Deals that ignored this would make every call look good.

    Attributes:
        win_shares: by seat, in those games.
    """

    def __init__(self, agent: Agent, rules: Rules) -> None:
        one_round = Rules.resolve(rules, rounds=1, target_points=None, target_wins=None)
        seed = derive_seed(0, "review", "beliefs")
        size, history = _BELIEF_SEATS // rules.players, bots.needs_history(agent)
        batch = Batch(one_round, size, seed, history=history, autoreset=False)
        random, samples = np.random.default_rng(seed), []
        for _ in range(_BELIEF_STEPS):
            if not len(rows := np.flatnonzero(~batch.dones)):
                break
            samples.append(self._hidden_cards(batch, rows[random.random(len(rows)) < 0.15]))
            batch.step(batch.ask(agent, rows), rows)
        self.win_shares = np.where(batch.dones[:, None], batch.scores.win_shares, 1 / rules.players).mean(0)
        clues, cards, counts = map(np.concatenate, zip(*(one for one in samples if one), strict=True))
        chosen = random.permutation(len(cards))[:_BELIEF_SAMPLES]
        clues, size = clues[chosen], _clues(batch.knowledge[:1])[1]
        rows = np.arange(clues.size) // clues.shape[1]
        design = sparse.csr_array(
            (np.ones(clues.size, np.float32), (rows, clues.ravel())), (len(clues), size)
        )
        targets = np.eye(CODES, dtype=np.float32)[cards[chosen]]
        self._weights = _fit_softmax(design, targets, np.log(counts[chosen] + np.float32(1e-6)), ridge=1.0)

    @staticmethod
    def _hidden_cards(batch: Batch, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Of each card that these games' movers cannot see: its clues, its code, and what it could be."""
        if not len(rows):
            return ()
        knowledge, players = batch.knowledge[rows], batch.rules.players
        row, offset, slot = np.nonzero(knowledge["cards"][:, :players] < 0)
        cards = batch.hands[rows[row], (knowledge["seat"][row] + offset) % players, slot]
        return _clues(knowledge)[0][row, offset, slot].astype(np.int16), cards, knowledge["unaccounted"][row]

    def weights(self, knowledge: np.ndarray) -> np.ndarray:
        """For `resample`, from one row of a seat's knowledge: [seats, slots, cards]."""
        weights = softmax(self._weights[_clues(knowledge)[0][0]].sum(2), axis=-1)
        return np.roll(weights, knowledge["seat"][0], axis=0)
