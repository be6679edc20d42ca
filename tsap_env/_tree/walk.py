"""The depth-first walk that turns the engine into a sequence form.

Histories that neither seat can tell apart are expanded together, as a bundle, so that their payoffs are
summed before they are stored.
"""

import numpy as np

from tsap_env._engine.chance import card_counts, is_waiting, take_card
from tsap_env._engine.deal import start_game
from tsap_env._engine.state import GAME, Phase
from tsap_env._engine.turn import deal_card, decide, write_mask
from tsap_env._observation.history import Column, witness
from tsap_env._rules import CODES, Rules
from tsap_env._support.jit import Struct, kernel, struct, subroutine
from tsap_env._tree.keys import extend_key

SEATS = 2
ACTIONS = Rules(players=SEATS).num_actions
MAX_MOVES = 64  # Cards and actions. A game with longer paths is far too large, or endless.
MAX_NODES = 2**18  # On the stack. Only the pages that are used take memory.
_TOO_LONG = f"it can go on past the limit of {MAX_MOVES} cards and actions"
_TOO_WIDE = f"it is past the limit of {MAX_NODES:.1e} deals"

_PATH = struct(length="i1", moves=("i1", MAX_MOVES))

NODE = struct(
    game=GAME,
    chance="f8",  # Of the cards that led here.
    keys=("u8", SEATS),  # A hash of all that each seat has witnessed.
    sequences=("i4", SEATS),  # Each seat's last decision.
    eldest="i4",  # Where the nodes that came from the same action of the same bundle begin.
    expanded="?",
    path=_PATH,
)
INFORMATION_SET = struct(
    key="u8",
    next_in_bucket="i4",
    parent="i4",
    start="i4",  # Its first sequence.
    legal="u4",  # A bit for each action.
    seat="i1",
    path=_PATH,  # To one of its histories.
)
PAYOFF = struct(row="i4", column="i4", value="f8")
WALK = struct(
    nodes="i8",
    sets="i8",  # Set 0 is not used: it ends a bucket's list.
    payoffs="i8",
    histories="i8",
    sequences=("i8", SEATS),
    # Scratch space.
    counts=("i8", CODES),
    mask=("u1", ACTIONS),
    row=("i2", len(Column)),
)


@subroutine
def _push_copy(walk: Struct, nodes: np.ndarray, index: int) -> Struct:
    if walk.nodes == len(nodes):
        raise OverflowError(_TOO_WIDE)
    nodes[walk.nodes] = nodes[index]
    walk.nodes += 1
    return nodes[walk.nodes - 1]


@subroutine
def _note_move(walk: Struct, node: Struct, move: int) -> None:
    if node.path.length == MAX_MOVES:
        raise OverflowError(_TOO_LONG)
    node.path.moves[node.path.length] = move
    node.path.length += 1
    if node.game.phase != Phase.OVER:
        for index in range(node.game.event_count):
            for seat in range(SEATS):
                witness(node.game.events[index], SEATS, seat, walk.row)
                node.keys[seat] = extend_key(node.keys[seat], walk.row)
    node.game.event_count = 0


@subroutine
def _branch_on_cards(walk: Struct, nodes: np.ndarray, index: int) -> None:
    """Give each card that may come to a copy of the node, and the last one to the node itself."""
    left = total = card_counts(nodes[index].game, walk.counts)
    for card in range(CODES):
        if walk.counts[card]:
            left -= walk.counts[card]
            node = _push_copy(walk, nodes, index) if left else nodes[index]
            node.chance *= walk.counts[card] / total
            deal_card(node.game, take_card(node.game, card))
            _note_move(walk, node, card)


@subroutine
def _settle(walk: Struct, nodes: np.ndarray, index: int) -> float:
    """Deal on until the nodes from `index` up are all decisions. Return seat 0's payoff from the others."""
    payoff = 0.0
    while index < walk.nodes:
        node = nodes[index]
        if is_waiting(node.game):
            _branch_on_cards(walk, nodes, index)
        elif node.game.phase == Phase.OVER:
            payoff += node.chance * (node.game.win_shares[0] - 0.5)
            walk.histories += 1
            walk.nodes -= 1
            if index < walk.nodes:
                nodes[index] = nodes[walk.nodes]
        else:
            index += 1
    return payoff


@subroutine
def _find_set(walk: Struct, node: Struct, sets: np.ndarray, buckets: np.ndarray) -> Struct:
    """The mover's information set, which is added if it is new."""
    seat = node.game.player
    key = node.keys[seat]
    bucket = key % np.uint64(len(buckets))
    index = buckets[bucket]
    while index:
        if sets[index].key == key:
            return sets[index]
        index = sets[index].next_in_bucket
    added = sets[walk.sets]
    added.next_in_bucket, buckets[bucket] = buckets[bucket], walk.sets
    walk.sets += 1
    added.key, added.seat, added.path = key, seat, node.path
    added.parent, added.start, added.legal = node.sequences[seat], walk.sequences[seat], 0
    write_mask(node.game, seat, walk.mask)
    for action in range(ACTIONS):
        if walk.mask[action]:
            added.legal |= 1 << action
            walk.sequences[seat] += 1
    return added


@subroutine
def _gather_bundle(nodes: np.ndarray, last: int, bundle: np.ndarray) -> int:
    size, keys = 0, nodes[last].keys
    for index in range(nodes[last].eldest, last + 1):
        if nodes[index].keys[0] == keys[0] and nodes[index].keys[1] == keys[1]:
            nodes[index].expanded = True
            bundle[size] = index
            size += 1
    return size


@subroutine
def _play(walk: Struct, nodes: np.ndarray, bundle: np.ndarray, action: int, sequence: int) -> float:
    """Push the decisions that follow an action. Return seat 0's payoff from the games that end first."""
    eldest, payoff = walk.nodes, 0.0
    for index in bundle:
        child = _push_copy(walk, nodes, index)
        child.sequences[child.game.player], child.eldest, child.expanded = sequence, eldest, False
        decide(child.game, action)
        _note_move(walk, child, action)
        payoff += _settle(walk, nodes, walk.nodes - 1)
    return payoff


@kernel
def advance(
    walks: np.ndarray,
    nodes: np.ndarray,
    bundle: np.ndarray,
    sets: np.ndarray,
    buckets: np.ndarray,
    payoffs: np.ndarray,
) -> None:
    """Walk until the stack of nodes is empty, or `sets` or `payoffs` is full."""
    walk = walks[0]
    if not walk.sets:
        walk.sets = walk.nodes = walk.sequences[0] = walk.sequences[1] = nodes[0].chance = 1
        start_game(nodes[0].game)
        _settle(walk, nodes, 0)
    walk.payoffs = 0
    while walk.nodes and walk.sets < len(sets) and walk.payoffs + ACTIONS <= len(payoffs):
        node = nodes[walk.nodes - 1]
        if node.expanded:
            walk.nodes -= 1
            continue
        found = _find_set(walk, node, sets, buckets)
        size = _gather_bundle(nodes, walk.nodes - 1, bundle)
        node.sequences[found.seat] = found.start
        for action in range(ACTIONS):
            if found.legal >> action & 1:
                entry = payoffs[walk.payoffs]
                entry.row, entry.column = node.sequences[0], node.sequences[1]
                entry.value = _play(walk, nodes, bundle[:size], action, node.sequences[found.seat])
                walk.payoffs += entry.value != 0
                node.sequences[found.seat] += 1
