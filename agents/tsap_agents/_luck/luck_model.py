"""The value model that says how lucky each card was. It is a small MLP, run by a kernel."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tsap_agents._luck.layer_files import read_layers, write_layers
from tsap_agents._luck.luck_inputs import blank_inputs, describe, describe_all, input_size
from tsap_agents._players.names import WEIGHTS
from tsap_agents.networks._compiled.dense import linear, linear_relu, pack_layer
from tsap_env import CODES, Rules
from tsap_env._support.checks import check_seed
from tsap_env._support.files import AnyPath
from tsap_env._support.jit import Struct, kernel, not_negative, subroutine

_FORMAT = "tsap-luck-model"
_VERSION = 1
_POINTS = 10  # The unit of the scores that it gives.
_HIGHEST_LOGIT = np.float32(80)  # Above the first seat's. Its exponential still fits a float32.


@subroutine
def card_luck(chance: Struct, layers: tuple, points: bool, scratch: tuple, luck: np.ndarray) -> None:
    """Put a card's luck in `luck[seat]`. `LuckModel._for_kernels` gives the layers and the scratch space."""
    floats, tables, hands, units = scratch
    inputs, players, open_cards = floats[0], len(luck), tables[0].open_cards
    for position in range(len(inputs)):
        inputs[position] = 0
    tables[0].open_cards = open_cards
    describe(chance, tables[0], hands[0])
    for number in range(len(layers) - 1):
        linear_relu(layers[number], inputs, units[number])
        inputs = units[number]
    values, total = units[len(layers) - 1], 0  # [offset * CODES + code]
    linear(layers[len(layers) - 1], inputs, values)
    if not points:
        _softmax_over_seats(values, players)
    for code in range(CODES):
        total += chance.counts[code]
    seat = chance.seat
    for offset in range(players):
        mean = np.float32(0)
        for code in range(CODES):
            mean += np.float32(chance.counts[code]) * values[not_negative(offset * CODES + code)]
        luck[seat] = (values[offset * CODES + chance.card] - mean / total) * (_POINTS if points else 1)
        seat = seat + 1 if seat + 1 < players else 0


@subroutine
def _softmax_over_seats(logits: np.ndarray, players: int) -> None:
    for code in range(CODES):
        first, total = logits[code], np.float32(1)
        logits[code] = 1
        for offset in range(1, players):
            at = not_negative(offset * CODES + code)
            logits[at] = np.exp(min(logits[at] - first, _HIGHEST_LOGIT))
            total += logits[at]
        for offset in range(players):
            logits[not_negative(offset * CODES + code)] /= total


@kernel
def _luck_of_cards(cards: np.ndarray, layers: tuple, points: bool, scratch: tuple, luck: np.ndarray) -> None:
    for row in range(len(cards)):
        card_luck(cards[row], layers, points, scratch, luck[row])


class LuckModel:
    """Predicts each seat's result in the round, for each of the 13 cards that could be revealed next.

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
        layers, about = read_layers(path, _FORMAT, _VERSION, f"the luck model {path}")
        return cls(about.get("players", 0), layers)

    def save(self, path: AnyPath) -> None:
        """Write it as a safetensors file, in half precision. A file of that name is replaced."""
        about = {"format": _FORMAT, "format_version": _VERSION, "players": self.players}
        write_layers(path, self.layers, about)

    def inputs(self, cards: np.ndarray, rules: Rules) -> np.ndarray:
        """The first layer's inputs, [rows, floats], for rows of `tsap_env.replay_chance(...).cards`."""
        self._check(cards, rules)
        floats, tables, hands = blank_inputs(len(cards), rules)
        describe_all(cards, tables, hands)
        return floats

    def luck(self, cards: np.ndarray, rules: Rules, points: bool = False) -> np.ndarray:
        """What each card was worth to each seat, less its mean over the cards that might have come.

        Args:
            cards: rows of `tsap_env.replay_chance(...).cards`.
            rules: those of the games.
            points: give it in points of the round's score, and not in shares of the round.

        Returns:
            An array [rows, players], by seat number.
        """
        self._check(cards, rules)
        layers, scratch = self._for_kernels(rules, bool(points))
        luck = np.zeros((len(cards), self.players), np.float32)
        _luck_of_cards(cards, layers, bool(points), scratch, luck)
        return luck

    def _for_kernels(self, rules: Rules, points: bool) -> tuple[tuple, tuple]:
        """The weights are packed at each call, as training changes them in place."""
        weight, bias = (np.split(part, 2)[points] for part in self.layers[-1])
        layers = tuple(pack_layer(*layer) for layer in [*self.layers[:-1], (weight, bias)])
        units = np.zeros((len(layers), max(layer.shape[1] for layer in layers)), np.float32)
        return layers, (*blank_inputs(1, rules), units)

    def _check(self, cards: np.ndarray, rules: Rules) -> None:
        """Refuse rows that the kernels, which check no bounds, would misread."""
        if rules.players != self.players:
            raise ValueError(f"this luck model is for {self.players} players, not {rules.players}")
        if not isinstance(cards, np.ndarray) or cards.ndim != 1 or "card" not in (cards.dtype.names or ()):
            raise ValueError("cards must be an array of rows of replay_chance(...).cards")
        if cards["seat"].max(initial=0) >= self.players:
            raise ValueError(f"these cards are of a game with more than {self.players} players")

    def __repr__(self) -> str:
        return f"LuckModel(players={self.players})"
