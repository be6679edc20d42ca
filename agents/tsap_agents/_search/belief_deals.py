"""Dealing the hidden cards one by one, each with the odds that the network gives it after those before."""

import numpy as np

from tsap_agents._search.belief_clues import (
    HIDDEN,
    INPUTS,
    MATE_FACES,
    MATE_POINTS,
    PLACES,
    TRAIL,
    follow_round,
    list_hidden,
    mate_points,
    write_inputs,
)
from tsap_agents.networks._compiled.dense import linear, linear_relu, padded
from tsap_env._engine.chance import was_put_back
from tsap_env._engine.piles import lay_out
from tsap_env._engine.resample import reseed, rewrite_log
from tsap_env._engine.state import NONE
from tsap_env._engine.streams import random_fraction, shuffle
from tsap_env._rules import CODES, MAX_CARDS, MAX_PLAYERS, SLOTS
from tsap_env._support.jit import Struct, kernel, struct, subroutine

WIDTH, SECOND_WIDTH = 128, 64
_HIGHEST_LOGIT = np.float32(20)  # Every card that can lie in a slot keeps a chance.

# What a history says, worked out once for many deals: the first layer's sums for each hidden card.
READING = struct(hidden=HIDDEN, sums=("f4", (PLACES + 1, WIDTH)))
_SCRATCH = struct(
    mate_sums=("f4", (MAX_PLAYERS, WIDTH)),  # What the cards dealt so far add to their mates' sums.
    first=("f4", WIDTH),
    second=("f4", SECOND_WIDTH),
    logits=("f4", padded(CODES)),
    inputs=("f4", INPUTS),
    chances=("f8", (PLACES + 1, CODES)),  # With which each hidden card of the last deal was drawn.
    pools=("i2", (PLACES + 1, CODES)),
    deck=("i1", MAX_CARDS),
    hands=("i1", (MAX_PLAYERS, SLOTS)),
    trail=TRAIL,
)


def new_scratch() -> np.ndarray:
    """An array of one record. Each thread needs its own."""
    return np.zeros(1, _SCRATCH)


@subroutine
def read_history(
    game: Struct, log: np.ndarray, observer: int, layers: tuple, reading: Struct, scratch: Struct
) -> None:
    hidden = reading.hidden
    list_hidden(game, observer, hidden)
    follow_round(game, log, scratch.trail)
    for number in range(hidden.count):
        if hidden.cards[number].has_clues:
            write_inputs(game, hidden, scratch.trail, number, scratch.inputs)
            linear(layers[0], scratch.inputs, reading.sums[number])


@subroutine
def deal_from_belief(game: Struct, reading: Struct, layers: tuple, seed: np.uint64, scratch: Struct) -> None:
    """Deal afresh, in place, all that the observer has not seen. The game's log is left as it is."""
    hidden = reading.hidden
    reseed(game, seed)
    for deck in range(hidden.decks):
        for code in range(CODES):
            scratch.pools[deck, code] = hidden.pools[deck, code]
    for seat in range(game.rules.players):
        for unit in range(WIDTH):
            scratch.mate_sums[seat, unit] = 0
    for number in range(hidden.count):
        card = hidden.cards[number]
        _weigh(reading, number, layers, scratch)
        code = _draw(scratch.chances[number], game.deal_stream)
        scratch.pools[card.deck, code] -= 1
        if card.slot == NONE:
            game.held = code
        else:
            game.hands[card.seat, card.slot] = code
        if card.is_mate:  # `add_mate`, through the first layer.
            sums, points = scratch.mate_sums[card.seat], np.float32(mate_points(code))
            by_face, by_points = layers[0][MATE_FACES + code], layers[0][MATE_POINTS]
            for unit in range(WIDTH):
                sums[unit] += by_face[unit] + points * by_points[unit]
    size = lay_out(scratch.pools[hidden.decks - 1], scratch.deck)
    shuffle(scratch.deck, size, game.deal_stream)
    for position in range(game.deck_size):
        if not was_put_back(game, position):
            size -= 1
            game.deck[position] = scratch.deck[size]


@subroutine
def _weigh(reading: Struct, number: int, layers: tuple, scratch: Struct) -> None:
    """A card's chances are the copies that are left, times the network's odds."""
    card, chances, total = reading.hidden.cards[number], scratch.chances[number], 0.0
    if card.has_clues:
        own_sums, mate_sums = reading.sums[number], scratch.mate_sums[card.seat]
        for unit in range(WIDTH):
            scratch.first[unit] = max(own_sums[unit] + mate_sums[unit], np.float32(0))
        linear_relu(layers[1], scratch.first, scratch.second)
        linear(layers[2], scratch.second, scratch.logits)
    for code in range(CODES):
        chances[code] = scratch.pools[card.deck, code] * (code < card.codes)
        if card.has_clues:
            logit = scratch.logits[code]
            chances[code] *= np.exp(
                min(logit, _HIGHEST_LOGIT) if logit > -_HIGHEST_LOGIT else -_HIGHEST_LOGIT
            )
        total += chances[code]
    for code in range(CODES):
        chances[code] /= total


@subroutine
def _draw(chances: np.ndarray, stream: Struct) -> int:
    left, choice = random_fraction(stream), 0
    for code in range(CODES):
        choice = code if left >= 0 and chances[code] > 0 else choice
        left -= chances[code]
    return choice


@kernel
def read_histories(
    games: np.ndarray,
    logs: np.ndarray,
    observers: np.ndarray,
    layers: tuple,
    readings: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for row in range(len(games)):
        read_history(games[row], logs[row], observers[row], layers, readings[row], scratch[0])


@kernel
def deal_copies(
    games: np.ndarray,
    logs: np.ndarray,
    readings: np.ndarray,
    layers: tuple,
    seeds: np.ndarray,
    scratch: np.ndarray,
    chances: np.ndarray,
) -> None:
    """Deal copies of one game, and rewrite their logs, if any. Add each card's chances to `chances`."""
    for row in range(len(games)):
        deal_from_belief(games[row], readings[0], layers, seeds[row], scratch[0])
        if logs.shape[1]:
            rewrite_log(games[row], readings[0].hidden.observer, logs[row], scratch[0].hands)
        for number in range(readings[0].hidden.count):
            for code in range(CODES):
                chances[number, code] += scratch[0].chances[number, code]
