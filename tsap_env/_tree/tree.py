"""A small two-player game in sequence form."""

import functools
from typing import Any

import numpy as np

from tsap_env._engine.setup import Memory
from tsap_env._rules import Rules
from tsap_env._support.checks import whole_number
from tsap_env._tree.cache import read_form, write_form
from tsap_env._tree.keys import keys_of
from tsap_env._tree.policy import Policy
from tsap_env._tree.replay import positions_at
from tsap_env._tree.sequence_form import InformationSets, SequenceForm, sequence_form
from tsap_env._tree.size import check_size
from tsap_env._tree.walk import SEATS

_POSITIONS_AT_ONCE = 4096


class GameTree:
    """Every way in which a small two-player game can go, in sequence form.

    A sequence is an action at an information set. The tree is walked when it is first needed, and kept for
    later runs in the user's cache folder, or in the one that the variable `TSAP_CACHE_DIR` names.

    Args:
        rules: the game.
        progress: show a bar on standard error, if the walk takes more than a second.
        **rule_fields: fields of `Rules` to change, such as `max_turns=1`.

    Attributes:
        rules: the game.

    Raises:
        ValueError: the game is not for two players, or is too large.

    Example:
        >>> tree = GameTree(deck=[8, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0], max_turns=1)
        >>> lead = tree.plan("counter", 0) @ tree.payoffs[0] @ tree.plan("random", 1)
    """

    def __init__(self, rules: Rules | None = None, *, progress: bool = False, **rule_fields: Any) -> None:
        self.rules = Rules.resolve(rules, **rule_fields)
        self._estimate, self._progress = check_size(self.rules), progress

    @functools.cached_property
    def _form(self) -> SequenceForm:
        if (form := read_form(self.rules)) is None:
            form = sequence_form(self.rules, self._estimate, self._progress)
            write_form(self.rules, form)
        return form

    @property
    def histories(self) -> int:
        """The number of ways in which the game can go, from the deal to the end."""
        return self._form.histories

    @property
    def information_sets(self) -> tuple[InformationSets, ...]:
        """For each seat, the arrays `keys`, `parents`, `starts` and `actions`.

        Set `i` has the key `keys[i]`, follows the seat's sequence `parents[i]`, and has the sequences from
        `starts[i]` up to `starts[i + 1]`. `actions` gives each sequence's action. Sequence 0 is the empty
        one, and a set comes after those that lead to it.
        """
        return self._form.information_sets

    @property
    def payoffs(self) -> tuple[Any, Any]:
        """For each seat, a `scipy.sparse.csr_array` of its sequences by the other seat's.

        An entry is its win share less 0.5, weighted by chance, over the games that end with those sequences.
        """
        return self._form.payoffs

    @staticmethod
    def keys(histories: np.ndarray) -> np.ndarray:
        """The key of the information set of each row of `Batch.histories`: a 64-bit hash.

        Raises:
            ValueError: `histories` is not an array of shape `[batch, events, columns]`.
        """
        return keys_of(histories)

    def plan(self, agent: Any, seat: int, memory: str = "perfect") -> np.ndarray:
        """An agent's realization plan: for each sequence of `seat`, the chance that it plays all of it.

        The agent is asked in batches, and only about the sets that its own play can reach.

        Args:
            agent: a baseline's name, a function or an agent. One that samples is read through
                `assess(observations, masks).probabilities`. One whose `recurrent` is True is first shown
                the seat's earlier decisions, with `ids` and `starts`.
            seat: 0 or 1.
            memory: what its observations recall: "perfect", "none" or "forget:1".

        Raises:
            ValueError: the agent has a memory of its own and does not say so, or samples and has no `assess`;
                or `memory` forgets by chance.
        """
        seat, setting = whole_number("seat", seat, 0, SEATS - 1), _exact_memory(memory)
        policy = Policy(agent, self.rules)
        sets, paths = self.information_sets[seat], self._form.paths[seat]
        plan = np.zeros(len(sets.actions))
        plan[0] = 1
        waiting = np.ones(len(sets.keys), bool)
        while len(reached := np.flatnonzero(waiting & (plan[sets.parents] > 0))):
            waiting[reached] = False
            for rows in np.split(reached, range(_POSITIONS_AT_ONCE, len(reached), _POSITIONS_AT_ONCE)):
                # The sets of one wave lie equally deep, so all their games start together.
                for step, earlier in enumerate(_lineage(sets, rows) if policy.recurrent else [rows]):
                    positions = positions_at(self.rules, setting, paths[earlier], policy.needs_histories)
                    probabilities = policy.probabilities(
                        positions._replace(starts=np.full(len(rows), not step))
                    )
                chances = plan[sets.parents[rows], None] * probabilities
                sequences = sets.starts[rows, None] + positions.masks.cumsum(axis=1) - 1
                plan[sequences[positions.masks]] = chances[positions.masks]
        return plan


def _exact_memory(setting: str) -> Memory:
    """Refuse a memory that forgets by chance, under which a history has no one observation."""
    memory = Memory.parse(setting)
    if 0 < memory.forget_rate < 1:
        raise ValueError(
            f'exact answers are for the memory "perfect", "none" or "forget:1", not {setting!r}, '
            "which forgets by chance"
        )
    return memory


def _lineage(sets: InformationSets, rows: np.ndarray) -> list[np.ndarray]:
    """The sets at which the seat decided on its way to these, from the first, and then these."""
    lineage = [rows]
    while (parents := sets.parents[lineage[0]]).any():
        lineage.insert(0, np.searchsorted(sets.starts, parents, "right") - 1)
    return lineage
