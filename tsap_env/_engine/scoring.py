"""The end of a round and of a game."""

from tsap_env._engine.deal import place_reached, start_round
from tsap_env._engine.events import Event, announce, report
from tsap_env._engine.memory import notice_showdown
from tsap_env._engine.piles import discard, is_number, refill_deck
from tsap_env._engine.state import EVERYBODY, NONE, Awaiting, Phase, seat_count
from tsap_env._rules import NUMBERS, SLOTS, WORST_SUM
from tsap_env._support.jit import Struct, subroutine


@subroutine
def begin_showdown(game: Struct) -> None:
    showdown = game.showdown
    showdown.caller, showdown.round = game.caller, game.round
    for number in range(NUMBERS):
        showdown.numbers[number] = game.rules.copies[number]
    for position in range(game.discard_count):
        _count_out(showdown, game.discards[position])
    for seat in range(seat_count(game)):
        showdown.totals[seat], showdown.wins[seat] = game.totals[seat], game.wins[seat]
        for slot in range(SLOTS):
            card = showdown.hands[seat, slot] = game.hands[seat, slot]
            _count_out(showdown, card)
            report(game, Event.SHOW.value, seat, slot, card, NONE, EVERYBODY)
    game.place = 0
    _find_next_special(game)


@subroutine
def _count_out(showdown: Struct, card: int) -> None:
    showdown.numbers[min(card, NUMBERS - 1)] -= card < NUMBERS  # No branch to mispredict.


@subroutine
def replace_special(game: Struct, card: int) -> None:
    seat, slot = place_reached(game)
    report(game, Event.REPLACE.value, seat, slot, card, game.hands[seat, slot], EVERYBODY)
    game.hands[seat, slot] = card
    _find_next_special(game)


@subroutine
def _find_next_special(game: Struct) -> None:
    """Discard it and wait for its replacement. When there is none left, the round is over."""
    while game.place < SLOTS * game.rules.players:
        card = game.hands[place_reached(game)]
        if not is_number(card):
            discard(game, card)
            refill_deck(game)
            game.awaiting = Awaiting.REPLACEMENT.value
            return
        game.place += 1
    for seat in range(seat_count(game)):
        points = 0
        for slot in range(SLOTS):
            points += game.hands[seat, slot]
        game.round_scores[seat] = points
    score_round(game)
    if is_game_over(game):
        notice_showdown(game)
        share_the_win(game)
        game.phase = Phase.OVER.value
    else:
        game.round += 1
        start_round(game)


@subroutine
def score_round(game: Struct) -> None:
    """Enter the round on the score sheet, from the sums of the hands in `round_scores`."""
    players = seat_count(game)
    scores, lowest = game.round_scores, WORST_SUM
    for seat in range(players):
        lowest = min(lowest, scores[seat])
    if game.caller != NONE:
        game.calls[game.caller] += 1
        game.call_turns[game.caller] += game.call_turn
        if scores[game.caller] == lowest:
            game.right_calls[game.caller] += 1
        else:
            scores[game.caller] += game.rules.wrong_call_penalty
    together = 0
    for seat in range(players):
        together += scores[seat]
    for seat in range(players):
        game.totals[seat] += scores[seat]
        game.wins[seat] += scores[seat] == lowest
        margin = (together - scores[seat]) / (players - 1) - scores[seat]
        game.rewards[seat] = margin if game.rules.margin_reward else 0.0
        game.returns[seat] += game.rewards[seat]
        announce(game, Event.SCORE.value, seat, scores[seat])
    game.rounds_scored += 1


@subroutine
def is_game_over(game: Struct) -> bool:
    rules = game.rules
    for seat in range(seat_count(game)):
        if 0 < rules.target_points <= game.totals[seat] or 0 < rules.target_wins <= game.wins[seat]:
            return True
    return game.rounds_scored == rules.round_limit


@subroutine
def _standing(game: Struct, seat: int) -> int:
    return game.wins[seat] if game.rules.target_wins else -game.totals[seat]


@subroutine
def share_the_win(game: Struct) -> None:
    players = seat_count(game)
    best, winners = _standing(game, 0), 0
    for seat in range(players):
        best = max(best, _standing(game, seat))
    for seat in range(players):
        winners += _standing(game, seat) == best
    for seat in range(players):
        game.win_shares[seat] = (_standing(game, seat) == best) / winners
        if game.win_shares[seat]:
            announce(game, Event.WIN.value, seat, NONE)
        if not game.rules.margin_reward:
            game.returns[seat] = game.rewards[seat] = (players * game.win_shares[seat] - 1) / (players - 1)
