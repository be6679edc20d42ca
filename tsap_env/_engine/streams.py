"""Random streams (SplitMix64). Each purpose has its own, so that none disturbs another."""

from enum import IntEnum

import numpy as np

from tsap_env._support.jit import Struct, subroutine

_STEP = np.uint64(0x9E3779B97F4A7C15)


class Purpose(IntEnum):
    DEAL = 0
    RESHUFFLE = 1
    BOTS = 2
    SEAT = 3
    RESAMPLE = 4
    FORGET = 5  # Plus the seat.


@subroutine
def mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@subroutine
def episode_seed(root_seed: np.uint64, index: int, episode: int) -> np.uint64:
    """The first episode of game 0 has the root seed itself, as mix(0) is 0."""
    return root_seed ^ mix(mix(np.uint64(index)) + np.uint64(episode) * _STEP)


@subroutine
def stream_start(seed: np.uint64, round_index: int, purpose: int) -> np.uint64:
    return mix(mix(seed + _STEP) + np.uint64(16 * round_index + purpose))


@subroutine
def random_bits(stream: Struct) -> np.uint64:
    stream.state += _STEP
    return mix(stream.state)


@subroutine
def _scale(bits: np.uint64, bound: int) -> np.uint64:
    return (bits >> np.uint64(16)) * np.uint64(bound) >> np.uint64(48)


@subroutine
def random_below(stream: Struct, bound: int) -> int:
    return int(np.int64(_scale(random_bits(stream), bound)))


@subroutine
def random_fraction(stream: Struct) -> float:
    return float(random_bits(stream) >> np.uint64(11)) / 2.0**53


@subroutine
def shuffle(cards: np.ndarray, count: int, stream: Struct) -> None:
    state = stream.state  # Kept in a register: most of a deal's time is spent here.
    for last in range(1, count):
        state += _STEP
        one, other = np.uint64(last), _scale(mix(state), last + 1)
        cards[one], cards[other] = cards[other], cards[one]
    stream.state = state


@subroutine
def open_streams(game: Struct) -> None:
    game.deal_stream.state = stream_start(game.seed, game.round, Purpose.DEAL.value)
    game.reshuffle_stream.state = stream_start(game.seed, game.round, Purpose.RESHUFFLE.value)
    game.bot_stream.state = stream_start(game.seed, game.round, Purpose.BOTS.value)
    for seat in range(game.rules.players):
        game.forget_streams[seat].state = stream_start(game.seed, game.round, Purpose.FORGET.value + seat)
