"""The value model that says how lucky each card was. It is a small MLP, run by NumPy."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from tsap_agents._luck.luck_inputs import input_size, inputs_of
from tsap_agents._players.names import WEIGHTS
from tsap_agents._support.threads import one_blas_thread
from tsap_env import CODES, Rules
from tsap_env._support.checks import check_seed
from tsap_env._support.files import AnyPath, parse_document, write_atomically

_FORMAT = "tsap-luck-model"
_VERSION = 1
_ROWS_AT_ONCE = 1_024  # Their activations stay in the CPU's cache.


class LuckModel:
    """For a card about to be seen, what each seat can expect of the round if it is each of the 13 codes.

    `correct_luck=True` uses the shipped one. Any other gives an unbiased result too, provided that it was not
    fitted to the games that it corrects: a poor model only widens the interval.
    `experiments/recipes/train_luck.py` trains one, for your own rules and agents if you wish.

    Args:
        players: the size of the table that it is for.
        layers: the weight [outputs, inputs] and the bias of each layer, with a ReLU between layers. The last
            one's outputs are [2, players, 13]: the logits of the seats' shares of the round, then their
            scores in tens of points, with the seats clockwise from the one that sees the card.

    Raises:
        ValueError: the shapes do not fit, or a number is not finite.
    """

    def __init__(self, players: int, layers: Sequence[tuple[Any, Any]]) -> None:
        self.players = Rules(players=players).players
        self.layers = [(np.array(weight, np.float32), np.array(bias, np.float32)) for weight, bias in layers]
        sizes = [input_size(players), *(bias.size for _, bias in self.layers[:-1]), 2 * players * CODES]
        expected = [((after, before), (after,)) for before, after in itertools.pairwise(sizes)]
        if [(weight.shape, bias.shape) for weight, bias in self.layers] != expected:
            raise ValueError(
                f"the layers of a luck model for {players} players must have the shapes {expected}"
            )
        if not all(np.isfinite(part).all() for layer in self.layers for part in layer):
            raise ValueError("a luck model's weights must be finite")

    @classmethod
    def random(cls, players: int = 2, seed: int = 0, widths: Sequence[int] = (128, 128)) -> "LuckModel":
        """An untrained model, with hidden layers of these widths."""
        generator = np.random.default_rng(check_seed(seed))
        sizes = itertools.pairwise([input_size(players), *widths, 2 * players * CODES])
        layers = [(generator.normal(0, n**-0.5, (after, n)), np.zeros(after)) for n, after in sizes]
        return cls(players, layers)

    @classmethod
    def shipped(cls, players: int = 2) -> "LuckModel":
        """The model that `correct_luck=True` uses at a table of this size."""
        return cls.load(WEIGHTS / f"luck-{Rules(players=players).players}.safetensors")

    @classmethod
    def load(cls, path: AnyPath) -> "LuckModel":
        """Read what `save` wrote.

        Raises:
            ValueError: the file is missing, damaged, or of a newer format.
        """
        what = f"the luck model {path}"
        try:
            with safetensors.safe_open(path, "np") as file:
                about = parse_document((file.metadata() or {}).get("tsap", ""), _FORMAT, _VERSION, what)
                numbers = range(len(file.keys()) // 2)
                layers = [(file.get_tensor(f"{n}.weight"), file.get_tensor(f"{n}.bias")) for n in numbers]
        except (OSError, safetensors.SafetensorError) as error:
            raise ValueError(f"{what} is missing or damaged: {error}") from None
        return cls(about.get("players", 0), layers)

    def save(self, path: AnyPath) -> None:
        """Write it as a safetensors file, in half precision."""
        tensors = {
            f"{number}.{name}": part.astype(np.float16)
            for number, layer in enumerate(self.layers)
            for name, part in zip(("weight", "bias"), layer, strict=True)
        }
        about = json.dumps({"format": _FORMAT, "format_version": _VERSION, "players": self.players})
        write_atomically(Path(path), safetensors.numpy.save(tensors, {"tsap": about}))

    def inputs(self, cards: np.ndarray, rules: Rules) -> np.ndarray:
        """The first layer's inputs, [rows, floats], for rows of `tsap_env.replay_chance(...).cards`."""
        if rules.players != self.players:
            raise ValueError(f"this luck model is for {self.players} players, not {rules.players}")
        return inputs_of(cards, rules.players, rules.open_cards)

    def luck(self, cards: np.ndarray, rules: Rules, points: bool = False) -> np.ndarray:
        """What each card was worth to each seat, less its mean over the cards that might have come.

        Args:
            cards: rows of `tsap_env.replay_chance(...).cards`.
            rules: those of the games.
            points: give it in points of the round's score, and not in shares of the round.

        Returns:
            An array [rows, players], by seat number.
        """
        clockwise = np.empty((len(cards), self.players), np.float32)
        for first in range(0, len(cards), _ROWS_AT_ONCE):
            some = cards[first : first + _ROWS_AT_ONCE]
            counts = np.ascontiguousarray(some["counts"].T, np.float32)
            surprise = counts / -counts.sum(axis=0)  # [codes, rows]: what came, less its odds.
            surprise[some["card"], np.arange(len(some))] += 1
            with one_blas_thread():
                values = self._values(self.inputs(some, rules), points)
            clockwise[first : first + _ROWS_AT_ONCE] = np.einsum("scr,cr->sr", values, surprise).T
        offsets = (np.arange(self.players) - cards["seat"][:, None]) % self.players
        return np.take_along_axis(clockwise, offsets, axis=1)

    def _values(self, inputs: np.ndarray, points: bool) -> np.ndarray:
        """[seats, codes, rows]. With the rows last, NumPy's loops are long ones."""
        hidden = inputs
        for weight, bias in self.layers[:-1]:
            hidden = hidden @ weight.T
            hidden += bias
            np.maximum(hidden, 0, out=hidden)
        weight, bias = (np.split(part, 2)[points] for part in self.layers[-1])
        values = (weight @ hidden.T + bias[:, None]).reshape(self.players, CODES, -1)
        if points:
            return 10 * values
        values = np.exp(values - values.max(axis=0))
        return values / values.sum(axis=0)

    def __repr__(self) -> str:
        return f"LuckModel(players={self.players})"
