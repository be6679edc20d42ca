"""Setting up a game and a round."""

import numpy as np

from tsap_env._engine.memory import notice_deal
from tsap_env._engine.piles import discard, draw, is_number, lay_out
from tsap_env._engine.state import NONE, Phase, Struct
from tsap_env._engine.streams import episode_seed, open_streams, shuffle
from tsap_env._rules import SLOTS
from tsap_env._support.jit import kernel


@kernel
def first_player(game: Struct) -> int:
    return game.round % game.rules.players


@kernel
def start_game(game: Struct) -> None:
    """Begin the record's next episode."""
    game.seed = episode_seed(game.root_seed, game.index, game.episode)
    game.episode += 1
    game.round = game.rounds_scored = 0
    for seat in range(game.rules.players):
        game.has_acted[seat] = False
        game.totals[seat] = game.wins[seat] = 0
        game.calls[seat] = game.right_calls[seat] = game.call_turns[seat] = 0
        game.win_shares[seat] = game.rewards[seat] = 0.0
    start_round(game)


@kernel
def start_round(game: Struct) -> None:
    open_streams(game)
    game.deck_size = lay_out(game.rules.copies, game.deck)
    shuffle(game.deck, game.deck_size, game.deal_stream)
    _deal(game)


@kernel
def deal_from_stack(game: Struct, stack: np.ndarray) -> None:
    """Deal the round again from the given cards, top first."""
    game.deck_size = len(stack)
    for position in range(len(stack)):
        game.deck[position] = stack[len(stack) - 1 - position]
    _deal(game)


@kernel
def _deal(game: Struct) -> None:
    game.player = first_player(game)
    for offset in range(game.rules.players):
        seat = (game.player + offset) % game.rules.players
        for slot in range(SLOTS):
            game.hands[seat, slot] = draw(game)
            game.kept[seat, slot] = False
    _turn_up_a_number(game)
    notice_deal(game)
    game.phase = Phase.START
    game.held = game.caller = NONE
    game.turn = game.extra_moves = 0


@kernel
def _turn_up_a_number(game: Struct) -> None:
    """Start the discard pile. Specials turned up on the way go into the middle of the deck."""
    specials = 0
    card = draw(game)
    while not is_number(card):
        game.discards[specials] = card  # The pile is still empty: they wait there.
        specials += 1
        card = draw(game)
    if specials:
        middle = game.deck_size - game.deck_size // 2
        for position in range(game.deck_size - 1, middle - 1, -1):
            game.deck[position + specials] = game.deck[position]
        for order in range(specials):
            game.deck[middle + specials - 1 - order] = game.discards[order]
        game.deck_size += specials
    game.discard_count = 0
    discard(game, card)
