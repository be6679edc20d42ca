"""A small two-player game in sequence form."""

from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from tsap_env._engine.setup import new_games
from tsap_env._rules import Rules
from tsap_env._support.checks import whole_number
from tsap_env._tree.keys import keys_of
from tsap_env._tree.policy import Policy
from tsap_env._tree.replay import positions_at
from tsap_env._tree.size import MAX_HISTORIES, check_size, too_large
from tsap_env._tree.walk import ACTIONS, INFORMATION_SET, NODE, PAYOFF, SEATS, WALK, advance

_MAX_NODES = 2**18  # On the stack. Only the pages that are used take memory.
_MAX_SETS = 2**24
_MAX_PAYOFFS = 120_000_000
_BUCKETS = 2**22
_PAYOFFS_AT_ONCE = 2**18
_POSITIONS_AT_ONCE = 4096


class InformationSets(NamedTuple):
    """One seat's information sets, each listed after those that lead to it, and its sequences.

    A sequence is an action at a set. Sequence 0 is the empty one, before the seat's first decision.

    Attributes:
        keys: for each set, `GameTree.keys` of the seat's history.
        parents: for each set, the sequence that the seat played last.
        starts: the sequences of set `i` run from `starts[i]` up to `starts[i + 1]`.
        actions: for each sequence, its action; -1 for the empty one.
    """

    keys: np.ndarray
    parents: np.ndarray
    starts: np.ndarray
    actions: np.ndarray


class GameTree:
    """Every way in which a small two-player game can go, in sequence form, with perfect memory.

    Args:
        rules: the game.
        progress: show a bar on standard error, if the walk takes more than a second.
        **rule_fields: fields of `Rules` to change, such as `max_turns=1`.

    Attributes:
        rules: the game.
        histories: the number of ways in which it can go, from the deal to the end.
        information_sets: for each seat, its `keys`, `parents`, `starts` and `actions`.
        payoffs: for each seat, a `scipy.sparse.csr_array` of its sequences by the other seat's. An entry is
            its win share less 0.5, weighted by chance, over the games that end with those two sequences.

    Raises:
        ValueError: the game is not for two players, or is too large.

    Example:
        >>> tree = GameTree(deck=[8, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0], max_turns=1)
        >>> lead = tree.plan("counter", 0) @ tree.payoffs[0] @ tree.plan("random", 1)
    """

    def __init__(self, rules: Rules | None = None, *, progress: bool = False, **rule_fields: Any) -> None:
        self.rules = Rules.resolve(rules, **rule_fields)
        estimate = check_size(self.rules)
        bar = tqdm(
            desc="walking", total=int(estimate), unit=" histories", unit_scale=True, delay=1, leave=False,
            disable=not progress,
        )  # fmt: skip
        try:
            with bar:
                self.histories, sets, payoffs = _walk(self.rules, bar)
        except OverflowError as error:
            raise too_large(f"{error}, with about {estimate:.1e} histories") from None
        rows = [np.flatnonzero(sets["seat"] == seat) for seat in range(SEATS)]
        self._paths = [sets["path"][own] for own in rows]
        self.information_sets = tuple(_information_sets(sets, own) for own in rows)
        del sets
        self.payoffs = _payoff_matrices(payoffs, [len(own.actions) for own in self.information_sets])

    @staticmethod
    def keys(histories: np.ndarray) -> np.ndarray:
        """The key of the information set of each row of `Batch.histories`: a 64-bit hash.

        Raises:
            ValueError: `histories` is not an array of shape `[batch, events, columns]`.
        """
        return keys_of(histories)

    def plan(self, agent: Any, seat: int) -> np.ndarray:
        """An agent's realization plan: for each sequence of `seat`, the chance that it plays all of it.

        The agent is asked in batches, and only about the sets that its own play can reach.

        Args:
            agent: a baseline's name, a function or an agent. One that samples is read through
                `assess(observations, masks).probabilities`.
            seat: 0 or 1.

        Raises:
            ValueError: the agent has a memory of its own, or samples and has no `assess`.
        """
        sets = self.information_sets[whole_number("seat", seat, 0, SEATS - 1)]
        policy = Policy(agent, self.rules)
        if policy.recurrent:
            raise ValueError(
                f"{agent!r} has a memory of its own, and an exact answer needs an agent whose choice follows "
                "from its observation or its history. `tsap exploit` gives a lower bound for any agent"
            )
        plan = np.zeros(len(sets.actions))
        plan[0] = 1
        waiting = np.ones(len(sets.keys), bool)
        while len(reached := np.flatnonzero(waiting & (plan[sets.parents] > 0))):
            waiting[reached] = False
            for rows in np.split(reached, range(_POSITIONS_AT_ONCE, len(reached), _POSITIONS_AT_ONCE)):
                positions = positions_at(self.rules, self._paths[seat][rows], policy.needs_histories)
                chances = plan[sets.parents[rows], None] * policy.probabilities(positions)
                sequences = sets.starts[rows, None] + positions.masks.cumsum(axis=1) - 1
                plan[sequences[positions.masks]] = chances[positions.masks]
        return plan


def _walk(rules: Rules, bar: tqdm) -> tuple[int, np.ndarray, list[np.ndarray]]:
    """The number of histories, both seats' information sets, and the payoffs in pieces."""
    walks, nodes, bundle = np.zeros(1, WALK), np.zeros(_MAX_NODES, NODE), np.zeros(_MAX_NODES, np.int64)
    nodes["game"][:1] = new_games(rules, 1)
    nodes["game"]["reports"][0] = True
    sets, buckets = np.zeros(_BUCKETS // 64, INFORMATION_SET), np.zeros(_BUCKETS, np.int32)
    walk, pieces = walks[0], []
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
    second = first.T.tocsr()
    second.data *= -1
    return first, second
