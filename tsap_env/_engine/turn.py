"""A turn: which actions are legal, and what each one does."""

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, Action
from tsap_env._engine import memory
from tsap_env._engine.piles import discard, draw, is_number, top_discard
from tsap_env._engine.scoring import end_round
from tsap_env._engine.state import NONE, Origin, Phase, Struct
from tsap_env._rules import SLOTS, Card
from tsap_env._support.jit import kernel


@kernel
def swap_action(slot: int, offset: int, other_slot: int) -> int:
    return ACTIONS_PER_SEAT * offset + SLOTS * slot + other_slot


@kernel
def write_mask(game: Struct, seat: int, mask: np.ndarray) -> None:
    for action in range(len(mask)):
        mask[action] = False
    if seat != game.player:
        return
    if game.phase == Phase.START:
        _allow_moves(game, mask)
    elif game.phase == Phase.HOLDING:
        _allow_uses_of_held_card(game, mask)
    elif game.phase == Phase.PAUSE:
        mask[Action.END.value] = True
        mask[Action.CALL.value] = game.caller == NONE
        if game.extra_moves:
            _allow_moves(game, mask)


@kernel
def _allow_moves(game: Struct, mask: np.ndarray) -> None:
    mask[Action.DRAW.value] = True
    for slot in range(SLOTS):
        mask[Action.TAKE + slot] = is_number(top_discard(game))


@kernel
def _allow_uses_of_held_card(game: Struct, mask: np.ndarray) -> None:
    mask[Action.DISCARD.value] = True
    for slot in range(SLOTS):
        face_down = not memory.lies_face_up(game, slot)
        mask[Action.KEEP + slot] = is_number(game.held)
        mask[Action.PEEK + slot] = game.held == Card.PEEK and face_down
        if game.held == Card.SWAP and face_down:
            for offset in range(1, game.rules.players):
                for other_slot in range(SLOTS):
                    mask[swap_action(slot, offset, other_slot)] = not memory.lies_face_up(game, other_slot)


@kernel
def act(game: Struct, action: int) -> None:
    """Play a legal action."""
    memory.notice_decision(game)
    if game.phase == Phase.HOLDING:
        _use_held_card(game, action)
    elif action == Action.END:
        _end_turn(game)
    elif action == Action.CALL:
        game.caller = game.player
        game.call_turn = game.turn // game.rules.players + 1
        _end_turn(game)
    else:
        _start_move(game, action)


@kernel
def _start_move(game: Struct, action: int) -> None:
    if game.phase == Phase.PAUSE:
        game.extra_moves -= 1
    top = top_discard(game)
    if action != Action.DRAW:
        game.discard_count -= 1
        _replace(game, action - Action.TAKE, top, Origin.TAKEN.value, memory.EVERYBODY)
        _pause(game)
        return
    if is_number(top):
        memory.notice_passed(game, top)
    card = draw(game)
    if card == Card.TAKE_TWO:
        discard(game, card)
        game.extra_moves = 2
        _pause(game)
    else:
        game.held = card
        game.phase = Phase.HOLDING


@kernel
def _use_held_card(game: Struct, action: int) -> None:
    card, game.held = game.held, NONE
    if action < Action.DISCARD:
        _replace(game, action - Action.KEEP, card, Origin.DRAWN.value, 1 << game.player)
    else:
        discard(game, card)
        if action >= Action.SWAP:
            _swap(game, action)
        elif action >= Action.PEEK:
            memory.notice_peek(game, action - Action.PEEK)
        elif is_number(card):
            memory.notice_thrown(game, card)
    _pause(game)


@kernel
def _replace(game: Struct, slot: int, card: int, origin: int, seen_by: int) -> None:
    replaced = game.hands[game.player, slot]
    discard(game, replaced)
    game.hands[game.player, slot] = card
    game.kept[game.player, slot] = True
    memory.notice_card(game, game.player, slot, origin, replaced, seen_by)


@kernel
def _swap(game: Struct, action: int) -> None:
    offset, slots = divmod(action, ACTIONS_PER_SEAT)
    slot, other_slot = divmod(slots, SLOTS)
    other = (game.player + offset) % game.rules.players
    mine, theirs = (game.player, slot), (other, other_slot)
    game.hands[mine], game.hands[theirs] = game.hands[theirs], game.hands[mine]
    game.kept[mine], game.kept[theirs] = game.kept[theirs], game.kept[mine]
    memory.notice_swap(game, slot, other, other_slot)
    game.extra_moves = 0


@kernel
def _pause(game: Struct) -> None:
    game.phase = Phase.PAUSE
    if game.caller != NONE and not game.extra_moves:
        _end_turn(game)  # There is nothing else to choose.


@kernel
def _end_turn(game: Struct) -> None:
    if game.memory[game.player].forget_rate:
        memory.forget(game, game.memory[game.player].forget_rate)
    game.extra_moves = 0
    game.turn += 1
    game.player = (game.player + 1) % game.rules.players
    game.phase = Phase.START
    out_of_turns = game.caller == NONE and game.turn == game.rules.max_turns * game.rules.players
    if game.player == game.caller or out_of_turns:
        end_round(game)
