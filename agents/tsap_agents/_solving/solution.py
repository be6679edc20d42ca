"""An equilibrium as an agent, and its file."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tsap_agents._solving.responses import resolve_game
from tsap_env import GameTree, Rules
from tsap_env._support.checks import check_seed
from tsap_env._support.files import AnyPath, parse_document, write_atomically
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import checked_batch

FORMAT, FORMAT_VERSION = "tsap-solution", 2
SUFFIX = ".npz"
_FIGURES = ("exploitability", "value", "iterations")


class Strategy(NamedTuple):
    """The key of each information set and its count of actions; then the actions and their probabilities."""

    keys: np.ndarray
    counts: np.ndarray
    actions: np.ndarray
    probabilities: np.ndarray


class Choices(NamedTuple):
    """`probabilities` has a row for each position and a column for each action."""

    probabilities: np.ndarray


def checked_destination(path: AnyPath) -> Path:
    path = Path(path).expanduser()
    if path.suffix.lower() != SUFFIX:
        raise ValueError(f"a solution's file name must end in {SUFFIX}, not {path}")
    return path


def _game_of(rules: Rules) -> dict[str, Any]:
    return asdict(replace(rules, deck=rules.copies, rounds=rules.round_limit))


class Solution:
    """An equilibrium, as `solve` returns it. It is an agent, and draws its actions from its mixed strategy.

    Attributes:
        rules: the game that it solves, and the only one that it can play.
        exploitability: its exact exploitability.
        value: seat 0's win share when it plays both seats. The game's value is within twice
            `exploitability` of this.
        iterations: how many iterations of CFR it took.
        sample: True, as it draws its actions.
        recurrent: False, as it reads each seat's history and keeps no memory of its own.
    """

    sample, recurrent = True, False

    def __init__(
        self,
        rules: Rules,
        strategy: Strategy,
        exploitability: float,
        value: float,
        iterations: int,
        seed: int,
    ) -> None:
        self.rules, self._strategy = rules, strategy
        self.exploitability, self.value, self.iterations = exploitability, value, iterations
        self._random = np.random.default_rng(derive_seed(seed, "agent"))
        self._order = np.argsort(strategy.keys)
        self._sorted_keys = strategy.keys[self._order]
        starts = np.append(0, np.cumsum(strategy.counts, dtype=np.int64))
        shape = len(strategy.keys), rules.num_actions
        self._probabilities = csr_array((strategy.probabilities, strategy.actions, starts), shape)
        self._probabilities.check_format()
        if not np.allclose(self._probabilities.sum(axis=1), 1) or (strategy.probabilities < 0).any():
            raise ValueError("its probabilities do not sum to 1")

    def assess(self, observations: np.ndarray, masks: np.ndarray, histories: np.ndarray) -> Choices:
        """The strategy in each position, among the actions that its mask allows.

        Args:
            observations: `[batch, floats]`. Only their shape is used.
            masks: `[batch, actions]`.
            histories: the whole history of each seat to move, as `Batch.histories` gives it.

        Returns:
            An object whose `probabilities` has the shape `[batch, actions]`.

        Raises:
            ValueError: a history is not that of a seat to move in this game.
        """
        _, masks = checked_batch(observations, masks, self.rules.players)
        keys = GameTree.keys(histories)
        found = np.searchsorted(self._sorted_keys, keys) % len(self._sorted_keys)
        if len(keys) != len(masks) or (self._sorted_keys[found] != keys).any():
            raise ValueError(
                f"this solution plays only under its own rules, {self.rules}, "
                "and needs the whole history of each seat to move"
            )
        weights = self._probabilities[self._order[found]].toarray() * masks
        weights = np.where(weights.any(axis=1, keepdims=True), weights, masks)
        return Choices(weights / weights.sum(axis=1, keepdims=True))

    def act(self, observations: np.ndarray, masks: np.ndarray, histories: np.ndarray) -> np.ndarray:
        """Draw an action for each position. The arguments and errors are those of `assess`."""
        cumulative = self.assess(observations, masks, histories).probabilities.cumsum(axis=1)
        return (cumulative > cumulative[:, -1:] * self._random.random((len(cumulative), 1))).argmax(axis=1)

    def save(self, path: AnyPath) -> None:
        """Write it to a `.npz` file, whose path then names an agent, for `load` and for every command.

        A file of that name is replaced, whole or not at all.

        Raises:
            ValueError: the name does not end in `.npz`.
        """
        path = checked_destination(path)
        about = {"format": FORMAT, "format_version": FORMAT_VERSION, "rules": asdict(self.rules)}
        about |= {name: getattr(self, name) for name in _FIGURES}
        content = io.BytesIO()
        np.savez_compressed(content, about=json.dumps(about), **self._strategy._asdict())
        write_atomically(path, content.getvalue())

    @classmethod
    def load(
        cls, path: AnyPath, rules: Rules | str | None = None, seed: int = 0, **rule_fields: Any
    ) -> "Solution":
        """Read a file that `save` wrote. It runs no code from the file.

        Args:
            path: the file.
            rules: if given, the game that it is to play.
            seed: for its draws.
            **rule_fields: fields of `rules` to change.

        Raises:
            ValueError: the file is missing, damaged or from a newer release, or solves another game.
        """
        path, seed = Path(path).expanduser(), check_seed(seed)
        what = f"the solution {path}"
        damage = (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            text = str(arrays["about"])
        except OSError as error:
            raise ValueError(f"cannot read {what}: {error.strerror or error}") from None
        except damage:
            raise ValueError(f"{what} is damaged, or is not a solution") from None
        about = parse_document(text, FORMAT, FORMAT_VERSION, what)
        try:
            strategy = Strategy(*(arrays[name] for name in Strategy._fields))
            exploitability, value, iterations = (about[name] for name in _FIGURES)
            solution = cls(Rules(**about["rules"]), strategy, exploitability, value, iterations, seed)
        except damage as error:
            raise ValueError(f"{what} is damaged: {error}") from None
        return solution._seated(resolve_game(rules or solution.rules, rule_fields))

    def _seated(self, rules: Rules) -> "Solution":
        solved, wanted = _game_of(self.rules), _game_of(rules)
        others = [f"{key}={solved[key]}, not {wanted[key]}" for key in solved if solved[key] != wanted[key]]
        if others:
            raise ValueError(
                f"a solution can play only the rules that it solves, which have {'; '.join(others)}. "
                "Give no rules, and it will use its own"
            )
        return self

    def __repr__(self) -> str:
        return f"equilibrium (exploitability {self.exploitability:.2g})"
