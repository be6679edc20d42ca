"""Running the walk within its limits, and laying out what it finds as arrays."""

from typing import Any, NamedTuple

import numpy as np

from tsap_env._engine.setup import new_games
from tsap_env._rules import Rules
from tsap_env._support.progress import tqdm
from tsap_env._tree.size import MAX_HISTORIES, too_large
from tsap_env._tree.walk import ACTIONS, INFORMATION_SET, MAX_NODES, NODE, PAYOFF, SEATS, WALK, advance

# With these, solving stays within 8 GiB.
_MAX_SETS = 2**23
_MAX_PAYOFFS = 120_000_000

_BUCKETS = 2**22
_PAYOFFS_AT_ONCE = 2**18


class InformationSets(NamedTuple):
    """One seat's information sets and sequences: see `GameTree.information_sets`."""

    keys: np.ndarray
    parents: np.ndarray
    starts: np.ndarray
    actions: np.ndarray


class SequenceForm(NamedTuple):
    histories: int
    information_sets: tuple[InformationSets, ...]
    paths: tuple[np.ndarray, ...]  # For each seat, to one history of each of its sets.
    payoffs: tuple[Any, Any]


def sequence_form(rules: Rules, estimate: float, progress: bool) -> SequenceForm:
    style: dict[str, Any] = {"unit": " histories", "unit_scale": True, "delay": 1, "leave": False}
    try:
        with tqdm(desc="walking", total=int(estimate), disable=not progress, **style) as bar:
            histories, sets, pieces = _walk(rules, bar)
    except OverflowError as error:
        raise too_large(f"{error}, with an estimated {estimate:.1e} histories") from None
    rows = [np.flatnonzero(sets["seat"] == seat) for seat in range(SEATS)]
    information_sets = tuple(_information_sets(sets, own) for own in rows)
    paths = tuple(sets["path"][own] for own in rows)
    del sets
    payoffs = _payoff_matrices(pieces, [len(own.actions) for own in information_sets])
    return SequenceForm(histories, information_sets, paths, payoffs)


def _walk(rules: Rules, bar: tqdm) -> tuple[int, np.ndarray, list[np.ndarray]]:
    """The number of histories, both seats' information sets, and the payoffs in pieces."""
    walks, nodes, bundle = np.zeros(1, WALK), np.zeros(MAX_NODES, NODE), np.zeros(MAX_NODES, np.int64)
    nodes["game"][:1] = new_games(rules, 1)
    nodes["game"]["reports"][0] = True
    sets, buckets = np.zeros(_BUCKETS // 64, INFORMATION_SET), np.zeros(_BUCKETS, np.int32)
    walk = walks[0]
    pieces: list[np.ndarray] = []
    while walk["nodes"] or not pieces:
        if walk["sets"] == len(sets):
            sets.resize(2 * len(sets), refcheck=False)
        piece = np.empty(_PAYOFFS_AT_ONCE, PAYOFF)
        advance(walks, nodes, bundle, sets, buckets, piece)
        pieces.append(piece[: walk["payoffs"]])
        bar.update(int(walk["histories"]) - bar.n)
        for name, count, limit in (
            ("histories", walk["histories"], 2 * MAX_HISTORIES),  # The estimate may be low.
            ("information sets", walk["sets"], _MAX_SETS - 1),
            ("distinct payoffs", sum(map(len, pieces)), _MAX_PAYOFFS),
        ):
            if count > limit:
                raise OverflowError(f"it is past the limit of {limit:.1e} {name}")
    return int(walk["histories"]), sets[1 : walk["sets"]], pieces


def _information_sets(sets: np.ndarray, rows: np.ndarray) -> InformationSets:
    legal = sets["legal"][rows].astype("<u4").view(np.uint8).reshape(len(rows), -1)
    masks = np.unpackbits(legal, axis=1, bitorder="little").view(bool)
    actions = np.append(np.int8(-1), np.broadcast_to(np.arange(ACTIONS, dtype=np.int8), masks.shape)[masks])
    starts = np.append(sets["start"][rows], np.int32(len(actions)))
    return InformationSets(sets["key"][rows], sets["parent"][rows], starts, actions)


def _payoff_matrices(pieces: list[np.ndarray], shape: list[int]) -> tuple[Any, Any]:
    from scipy.sparse import csr_array  # It loads slowly.

    values, rows, columns = (
        np.concatenate([piece[name] for piece in pieces]) for name in ("value", "row", "column")
    )
    pieces.clear()
    first = csr_array((values, (rows, columns)), shape=tuple(shape))
    del values, rows, columns
    return both_payoffs(first)


def both_payoffs(first: Any) -> tuple[Any, Any]:
    """Both seats' matrices, from seat 0's."""
    second = first.T.tocsr()
    second.data *= -1
    return first, second
