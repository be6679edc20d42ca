"""A turn: which actions are legal, and what each one does."""

import numpy as np

from tsap_env._actions import ACTIONS_PER_SEAT, Action
from tsap_env._engine import memory
from tsap_env._engine.chance import is_waiting
from tsap_env._engine.deal import deal_hands, deal_to_slot, turn_up
from tsap_env._engine.events import Event, announce, report
from tsap_env._engine.piles import discard, draw, is_number, refill_deck, top_discard
from tsap_env._engine.scoring import begin_showdown, replace_special
from tsap_env._engine.state import EVERYBODY, NONE, Awaiting, Origin, Phase, next_seat
from tsap_env._rules import SLOTS, Card
from tsap_env._support.jit import Struct, inlined, subroutine


@subroutine
def swap_action(slot: int, offset: int, other_slot: int) -> int:
    return ACTIONS_PER_SEAT * offset + SLOTS * slot + other_slot


@inlined
def write_mask(game: Struct, seat: int, mask: np.ndarray) -> None:
    for action in range(len(mask)):
        mask[action] = False
    if seat != game.player or is_waiting(game):
        return
    if game.phase == Phase.START:
        _allow_moves(game, mask)
    elif game.phase == Phase.HOLDING:
        _allow_uses_of_held_card(game, mask)
    elif game.phase == Phase.PAUSE:
        mask[Action.END.value] = True
        mask[Action.CALL.value] = _may_call(game)
        if game.extra_moves:
            _allow_moves(game, mask)


@subroutine
def _may_call(game: Struct) -> bool:
    return game.caller == NONE and game.turn >= game.rules.turns_before_call


@subroutine
def _allow_moves(game: Struct, mask: np.ndarray) -> None:
    mask[Action.DRAW.value] = True
    may_take = is_number(top_discard(game))
    for slot in range(SLOTS):
        mask[Action.TAKE + slot] = may_take


@subroutine
def _allow_uses_of_held_card(game: Struct, mask: np.ndarray) -> None:
    held = game.held
    mask[Action.DISCARD.value] = True
    for slot in range(SLOTS):
        mask[Action.KEEP + slot] = is_number(held)
        mask[Action.PEEK + slot] = (held == Card.PEEK) & (not memory.lies_face_up(game, slot))
    if held == Card.SWAP:
        for offset in range(1, game.rules.players):
            for slot in range(SLOTS):
                for other_slot in range(SLOTS):
                    is_open = memory.lies_face_up(game, slot) or memory.lies_face_up(game, other_slot)
                    mask[swap_action(slot, offset, other_slot)] = not is_open


@subroutine
def act(game: Struct, action: int) -> None:
    """Play a legal action, with the cards that it calls for taken from the top of the deck."""
    decide(game, action)
    while is_waiting(game):
        deal_from_top(game)


@inlined
def decide(game: Struct, action: int) -> None:
    """Play a legal action, up to the first card that it needs from the deck."""
    game.action = action
    memory.notice_decision(game)
    if game.phase == Phase.HOLDING:
        _use_held_card(game, action)
    elif action == Action.END:
        announce(game, Event.END.value, game.player, NONE)
        _end_turn(game)
    elif action == Action.CALL:
        game.caller = game.player
        game.call_turn = game.turn // game.rules.players + 1
        announce(game, Event.CALL.value, game.player, NONE)
        _end_turn(game)
    else:
        _start_move(game, action)


@inlined
def deal_from_top(game: Struct) -> None:
    """Give the game the card that it waits for from the top of the deck, or a whole deal, not yet begun."""
    if game.awaiting == Awaiting.DEAL:
        deal_hands(game)
    else:
        _deal_after_hands(game, draw(game))


@inlined
def deal_card(game: Struct, card: int) -> None:
    """Give the game the card that it waits for, already taken from the deck."""
    if game.awaiting == Awaiting.DEAL:
        deal_to_slot(game, card)
    else:
        _deal_after_hands(game, card)


@inlined
def _deal_after_hands(game: Struct, card: int) -> None:
    awaited, game.awaiting = game.awaiting, Awaiting.NOTHING.value
    if awaited == Awaiting.DRAW:
        _receive_drawn_card(game, card)
    elif awaited == Awaiting.TURN_UP:
        turn_up(game, card)
    else:
        replace_special(game, card)


@subroutine
def _start_move(game: Struct, action: int) -> None:
    if game.phase == Phase.PAUSE:
        game.extra_moves -= 1
    top = top_discard(game)
    if action == Action.DRAW:
        if is_number(top):
            memory.notice_passed(game, top)
        refill_deck(game)
        game.awaiting = Awaiting.DRAW.value
    else:
        game.discard_count -= 1
        _replace(game, action - Action.TAKE, top, Origin.TAKEN.value, EVERYBODY)
        _pause(game)


@subroutine
def _receive_drawn_card(game: Struct, card: int) -> None:
    if card == Card.TAKE_TWO:
        discard(game, card)
        report(game, Event.DRAW.value, game.player, NONE, card, card, EVERYBODY)
        game.extra_moves = 2
        game.phase = Phase.PAUSE.value
    else:
        report(game, Event.DRAW.value, game.player, NONE, card, NONE, 1 << game.player)
        game.held = card
        game.phase = Phase.HOLDING.value


@subroutine
def _use_held_card(game: Struct, action: int) -> None:
    card, game.held = game.held, NONE
    if action < Action.DISCARD:
        _replace(game, action - Action.KEEP, card, Origin.DRAWN.value, 1 << game.player)
    else:
        discard(game, card)
        if action >= Action.SWAP:
            _swap(game, action)
        elif action >= Action.PEEK:
            _peek(game, action - Action.PEEK)
        else:
            report(game, Event.DISCARD.value, game.player, NONE, card, card, EVERYBODY)
            if is_number(card):
                memory.notice_thrown(game, card)
    _pause(game)


@subroutine
def _replace(game: Struct, slot: int, card: int, origin: int, seen_by: int) -> None:
    place = game.player, slot
    replaced = game.hands[place]
    discard(game, replaced)
    game.hands[place], game.kept[place], game.came_after[place] = card, True, game.reshuffles
    memory.notice_card(game, game.player, slot, origin, replaced, seen_by)
    event = Event.TAKE.value if origin == Origin.TAKEN else Event.KEEP.value
    report(game, event, game.player, slot, card, replaced, game.seen_by[place])


@subroutine
def _peek(game: Struct, slot: int) -> None:
    memory.notice_peek(game, slot)
    card = game.hands[game.player, slot]
    report(game, Event.PEEK.value, game.player, slot, card, Card.PEEK.value, 1 << game.player)


@subroutine
def swap_target(players: int, seat: int, action: int) -> tuple[int, int]:
    """The seat and the slot from which a Swap played by `seat` takes a card."""
    return (seat + action // ACTIONS_PER_SEAT) % players, action % SLOTS


@subroutine
def _swap(game: Struct, action: int) -> None:
    slot = action % ACTIONS_PER_SEAT // SLOTS
    other, other_slot = swap_target(game.rules.players, game.player, action)
    mine, theirs = (game.player, slot), (other, other_slot)
    game.hands[mine], game.hands[theirs] = game.hands[theirs], game.hands[mine]
    game.kept[mine], game.kept[theirs] = game.kept[theirs], game.kept[mine]
    game.seen_by[mine], game.seen_by[theirs] = game.seen_by[theirs], game.seen_by[mine]
    game.came_after[mine], game.came_after[theirs] = game.came_after[theirs], game.came_after[mine]
    memory.notice_swap(game, slot, other, other_slot)
    report(game, Event.SWAP.value, game.player, slot, NONE, Card.SWAP.value, EVERYBODY)
    game.extra_moves = 0


@subroutine
def _pause(game: Struct) -> None:
    game.phase = Phase.PAUSE
    if not _may_call(game) and not game.extra_moves:
        _end_turn(game)  # There is nothing else to choose.


@subroutine
def _end_turn(game: Struct) -> None:
    if game.memory[game.player].forget_rate:
        memory.forget(game, game.memory[game.player].forget_rate)
    game.extra_moves = 0
    game.turn += 1
    game.player = next_seat(game.rules.players, game.player)
    game.phase = Phase.START
    out_of_turns = game.caller == NONE and game.turn == game.rules.max_turns * game.rules.players
    if game.player == game.caller or out_of_turns:
        begin_showdown(game)
