"""Setting up a game and a round."""

from tsap_env._engine.events import Event, announce, report
from tsap_env._engine.memory import is_outer, notice_card, notice_hand, notice_new_round
from tsap_env._engine.piles import discard, draw, is_number, lay_out
from tsap_env._engine.state import EVERYBODY, NONE, Awaiting, Origin, Phase, next_seat, seat_count
from tsap_env._engine.streams import episode_seed, open_streams, shuffle
from tsap_env._rules import SLOTS
from tsap_env._support.jit import Struct, inlined, not_negative, subroutine


@subroutine
def first_player(game: Struct) -> int:
    return game.round % game.rules.players if game.round else 0  # Most games have one round: no division.


@subroutine
def place_reached(game: Struct) -> tuple[int, int]:
    """The seat and the slot. Both the deal and the showdown go clockwise from the first player."""
    seat = first_player(game) + game.place // SLOTS
    return not_negative(seat - game.rules.players * (seat >= game.rules.players)), game.place % SLOTS


@subroutine
def start_game(game: Struct) -> None:
    """Begin the record's next episode, up to the first card of its deal."""
    game.seed = episode_seed(game.root_seed, game.index, game.episode)
    game.episode += 1
    game.is_redealt = False
    game.round = game.rounds_scored = game.logged = game.event_count = 0
    for seat in range(seat_count(game)):
        game.has_acted[seat] = False
        game.totals[seat] = game.wins[seat] = 0
        game.calls[seat] = game.right_calls[seat] = game.call_turns[seat] = 0
        game.returns[seat] = 0.0
    start_round(game)


@subroutine
def start_round(game: Struct) -> None:
    open_streams(game)
    game.deck_size = lay_out(game.rules.copies, game.deck)
    shuffle(game.deck, game.deck_size, game.deal_stream)
    game.player = first_player(game)
    game.phase, game.awaiting = Phase.START.value, Awaiting.DEAL.value
    game.held = game.caller = NONE
    game.turn = game.extra_moves = game.place = game.discard_count = 0
    game.reshuffles = game.put_back_start = game.put_back_stop = 0
    notice_new_round(game)
    announce(game, Event.ROUND.value, game.player, game.round)


@inlined
def _lay_card(game: Struct, seat: int, slot: int, card: int) -> None:
    game.hands[seat, slot], game.kept[seat, slot], game.came_after[seat, slot] = card, False, 0
    report(game, Event.DEAL.value, seat, slot, card, NONE, game.seen_by[seat, slot])


@subroutine
def deal_to_slot(game: Struct, card: int) -> None:
    seat, slot = place_reached(game)
    notice_card(game, seat, slot, Origin.DEALT.value, NONE, 1 << seat if is_outer(slot) else 0)
    _lay_card(game, seat, slot, card)
    game.place += 1
    game.awaiting = Awaiting.DEAL.value if game.place < SLOTS * game.rules.players else Awaiting.TURN_UP.value


@subroutine
def deal_hands(game: Struct) -> None:
    """The whole deal from the top, as `deal_to_slot` makes it card by card. Saves 4% of a step."""
    players, seat = seat_count(game), not_negative(first_player(game))
    for _ in range(players):
        notice_hand(game, seat)
        for slot in range(SLOTS):
            _lay_card(game, seat, slot, draw(game))
        seat = next_seat(players, seat)
    game.place, game.awaiting = SLOTS * players, Awaiting.TURN_UP.value


@subroutine
def turn_up(game: Struct, card: int) -> None:
    """A number starts the discard pile. Specials turned up before it go into the middle of the deck."""
    report(game, Event.TURN_UP.value, NONE, NONE, card, card if is_number(card) else NONE, EVERYBODY)
    if is_number(card):
        _put_back_specials(game)
    else:
        game.awaiting = Awaiting.TURN_UP.value
    discard(game, card)


@subroutine
def _put_back_specials(game: Struct) -> None:
    specials = game.discard_count  # They have been waiting on the pile.
    if specials:
        middle = game.deck_size - game.deck_size // 2
        for position in range(game.deck_size - 1, middle - 1, -1):
            game.deck[position + specials] = game.deck[position]
        for order in range(specials):
            game.deck[middle + specials - 1 - order] = game.discards[order]
        game.put_back_start, game.put_back_stop = middle, middle + specials
        game.deck_size += specials
        game.discard_count = 0
