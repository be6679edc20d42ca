"""`SlotNetwork.forward` for kernels, a decision at a time. Nothing here loads torch.

It follows `_slot_network.py` step by step, and a test holds the two together.
"""

from typing import Any, NamedTuple

import numpy as np

from tsap_agents.networks._compiled.dense import LANES, linear, linear_relu
from tsap_agents.networks._features import BASIC_SIZES, FULL_SIZES, NONE, Match, describe
from tsap_env import CODES, SLOTS
from tsap_env._support.jit import Struct, inlined, kernel, struct, subroutine

ILLEGAL_LOGIT = -1e8  # Not -inf, which makes the entropy NaN.
MAX_WIDTH = 2_048
CLOCK_SIZE = 3
_SEATS = 6
_ROW = MAX_WIDTH + 3 * LANES  # Room for a layer's outputs, and the features that are joined to them.
_ZERO, _HALF, _ONE, _TWO = np.array([0, 0.5, 1, 2], np.float32)

# Scratch space for any network and table, one record to a thread. Only the pages in use take memory.
WORKSPACE = struct(
    slots=("f4", (_SEATS, SLOTS, _ROW)),
    hands=("f4", (_SEATS, _ROW)),
    rivals=("f4", (_SEATS, _ROW)),
    summary=("f4", _ROW),
    inputs=("f4", 4 * _ROW),
    outputs=("f4", 4 * _ROW),
    scores=("f4", (_SEATS, SLOTS)),
    worths=("f8", CODES + 1),
    gains=("f8", CODES + 1),
    slot_features=("f4", (SLOTS, _SEATS, 1, FULL_SIZES[0])),
    seat_features=("f4", (_SEATS, 1, FULL_SIZES[1])),
    table_features=("f4", (1, FULL_SIZES[2] + CLOCK_SIZE)),
    sources=("i1", (SLOTS, _SEATS, 1, 1)),
)


class Sizes(NamedTuple):
    players: int
    full: bool
    width: int
    slot_width: int
    memory_width: int
    observation_width: int


class Layers(NamedTuple):
    """Each is from `pack_layer`, or empty if the network lacks it."""

    memory: np.ndarray  # The content's units, then the gate's at half their size: see `_remember`.
    slot: np.ndarray
    rival: np.ndarray
    observation: np.ndarray
    mix: np.ndarray  # It reads what `_mix` joins.
    trunk: np.ndarray
    heads: np.ndarray
    target: np.ndarray
    critic: np.ndarray
    critic_head: np.ndarray


@kernel
def forward_rows(
    layers: Any,
    sizes: Any,
    match: Any,
    knowledge: np.ndarray,
    masks: np.ndarray,
    observations: np.ndarray,
    truth: np.ndarray,
    states: np.ndarray,
    next_states: np.ndarray,
    logits: np.ndarray,
    values: np.ndarray,
    workspace: np.ndarray,
) -> bool:
    """Run `forward` for each row, and say whether all is finite. An unused array has one empty row."""
    layers, sizes, match = Layers(*layers), Sizes(*sizes), Match(*match)  # Plain tuples are passed faster.
    work, nan_if_infinite = workspace[0], np.float32(0)
    for row in range(len(knowledge)):
        observation, place = observations[min(row, len(observations) - 1)], min(row, len(states) - 1)
        written = states[place], next_states[place], logits[row]
        values[row] = forward(layers, sizes, match, knowledge[row], observation, *written, work)
        if truth.shape[1]:
            values[row] += _critic_correction(layers, sizes, truth[row], work)
        for action in range(masks.shape[1]):
            logits[row, action] = logits[row, action] if masks[row, action] else np.float32(ILLEGAL_LOGIT)
        nan_if_infinite += (values[row] + logits[row, 0] + work.scores[0, 0]) * 0
    return nan_if_infinite == 0


@subroutine
def forward(
    layers: Layers,
    sizes: Sizes,
    match: Match,
    known: Struct,
    observation: np.ndarray,
    state: np.ndarray,
    next_state: np.ndarray,
    logits: np.ndarray,
    work: Struct,
) -> float:
    """Write the unmasked logits and the next state, and return the value.

    `observation` is read only with an `observation_width`, and the states, [slot * seat, unit], only with a
    `memory_width`. They must be two arrays.
    """
    players, units = sizes.players, sizes.slot_width
    slot_inputs, seat_inputs, table_inputs = FULL_SIZES if sizes.full else BASIC_SIZES
    features = work.slot_features, work.seat_features, work.table_features, work.sources
    describe(known, match, players, sizes.full, work.worths, work.gains, features, 0)
    for seat in range(players):
        for slot in range(SLOTS):
            described = work.slot_features[slot, seat, 0]
            if sizes.memory_width:
                recalled = next_state[slot * players + seat]
                _remember(layers.memory, described, work.sources[slot, seat, 0, 0], state, recalled, work)
                _join(work.inputs, 0, described, slot_inputs)
                _join(work.inputs, slot_inputs, recalled, len(recalled))
                described = work.inputs[:]
            linear_relu(layers.slot, described, work.slots[seat, slot])
    for seat in range(players):
        hand, slots = work.hands[seat], work.slots[seat]
        for unit in range(units):
            hand[unit] = slots[0, unit] + slots[1, unit] + slots[2, unit] + slots[3, unit]
        _join(hand, units, work.seat_features[seat, 0], seat_inputs)
    for seat in range(1, players):
        linear_relu(layers.rival, work.hands[seat], work.rivals[seat])
    _tell_clock(known.turn, match.calls_open, work.table_features[0, table_inputs:])
    _mix(layers, sizes, units + seat_inputs, table_inputs + CLOCK_SIZE, observation, work)
    linear_relu(layers.trunk, work.outputs, work.summary)
    linear(layers.heads, work.summary, work.outputs)
    for seat in range(players):
        _score_slots(layers.target, sizes, seat, work)
    _write_logits(work.outputs[2 * units :], work.scores, players, logits)
    return work.outputs[2 * units + 4]


@subroutine
def _critic_correction(layers: Layers, sizes: Sizes, truth: np.ndarray, work: Struct) -> float:
    """What the critic adds to the value that `forward` has just returned."""
    _join(work.summary, sizes.width, truth, len(truth))
    linear_relu(layers.critic, work.summary, work.inputs)
    linear(layers.critic_head, work.inputs, work.outputs)
    return work.outputs[0]


@inlined
def _join(row: np.ndarray, start: int, values: np.ndarray, count: int) -> None:
    for unit in range(count):
        row[np.uint64(start + unit)] = values[unit]


@inlined
def _tanh(number: np.float32) -> np.float32:
    """Within 1e-6, and in a form that vectorizes: expm1 of a small part of the number, doubled back."""
    part = min(max(number, np.float32(-10)), np.float32(10)) * np.float32(2 / 64)
    grown = _ZERO
    for order in range(6, 0, -1):
        grown = part * np.float32(1 / order) * (_ONE + grown)
    for _ in range(6):
        grown *= grown + _TWO
    return grown / (grown + _TWO)


@subroutine
def _remember(
    layer: np.ndarray,
    described: np.ndarray,
    source: int,
    state: np.ndarray,
    recalled: np.ndarray,
    work: Struct,
) -> None:
    """`SlotMemory` for one card. A sigmoid is a tanh of half the number, moved to lie between 0 and 1."""
    size, units = len(recalled), work.outputs
    linear(layer, described, units)
    for unit in range(layer.shape[1]):
        units[unit] = _tanh(units[unit])
    before, is_old = state[max(source, 0)], np.float32(source != NONE)
    for unit in range(size):
        carried, gate = before[unit] * is_old, _HALF + _HALF * units[np.uint64(size + unit)]
        recalled[unit] = carried + gate * (units[unit] - carried)


@inlined
def _tell_clock(turn: int, opens: float, inputs: np.ndarray) -> None:
    """`_call_clock`, which follows the table's features. A network without one has zeros for its weights."""
    to_wait, waited = max(opens - turn, 0.0), min(turn, opens)
    inputs[0], inputs[1], inputs[2] = (
        min(to_wait, 1.0),
        2 * to_wait / (to_wait + 3),
        2 * waited / (waited + 3),
    )


@inlined
def _mix(
    layers: Layers, sizes: Sizes, hand_width: int, table_inputs: int, observation: np.ndarray, work: Struct
) -> None:
    """Join the own hand, the rivals' maximum, their sum if several, the table and the observation."""
    joined, at = work.inputs, 2 * hand_width
    _join(joined, 0, work.hands[0], hand_width)
    _join(joined, hand_width, work.rivals[1], hand_width)
    if sizes.players > 2:
        _join(joined, at, work.rivals[1], hand_width)
        most, total = joined[hand_width:], joined[at:]
        for seat in range(2, sizes.players):
            rival = work.rivals[seat]
            for unit in range(hand_width):
                most[unit] = max(most[unit], rival[unit])
                total[unit] += rival[unit]
        at += hand_width
    _join(joined, at, work.table_features[0], table_inputs)
    if sizes.observation_width:
        linear_relu(layers.observation, observation, joined[at + table_inputs :])
    linear_relu(layers.mix, joined, work.outputs)


@inlined
def _score_slots(target: np.ndarray, sizes: Sizes, seat: int, work: Struct) -> None:
    start = _ZERO
    if seat > 0 and sizes.players > 2:
        linear(target, work.rivals[seat], work.inputs)
        start = work.inputs[0]
    slots, query = work.slots[seat], work.outputs[min(seat, 1) * sizes.slot_width :]
    first = second = third = fourth = start  # Four sums at once, which do not wait for each other.
    for unit in range(sizes.slot_width):
        first, second = first + slots[0, unit] * query[unit], second + slots[1, unit] * query[unit]
        third, fourth = third + slots[2, unit] * query[unit], fourth + slots[3, unit] * query[unit]
    scores = work.scores[seat]
    scores[0], scores[1], scores[2], scores[3] = first, second, third, fourth


@inlined
def _write_logits(plain: np.ndarray, scores: np.ndarray, players: int, logits: np.ndarray) -> None:
    """In the order of the actions: draw, take, keep, discard, peek, end, call and the swaps."""
    logits[0], logits[9], logits[14], logits[15] = plain[0], plain[1], plain[2], plain[3]
    for slot in range(SLOTS):
        logits[1 + slot] = logits[5 + slot] = logits[10 + slot] = scores[0, slot]
    for seat in range(1, players):
        for own in range(SLOTS):
            for theirs in range(SLOTS):
                logits[np.uint64((seat * SLOTS + own) * SLOTS + theirs)] = (
                    scores[0, own] + scores[seat, theirs]
                )
