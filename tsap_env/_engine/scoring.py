"""The end of a round and of a game."""

from tsap_env._engine.deal import first_player, start_round
from tsap_env._engine.memory import notice_showdown
from tsap_env._engine.piles import discard, draw, is_number
from tsap_env._engine.state import NONE, Phase, Struct
from tsap_env._rules import SLOTS
from tsap_env._support.jit import kernel


@kernel
def end_round(game: Struct) -> None:
    _show_hands(game)
    _score_round(game)
    if _is_game_over(game):
        notice_showdown(game)
        _share_the_win(game)
        game.phase = Phase.OVER
    else:
        game.round += 1
        start_round(game)


@kernel
def _show_hands(game: Struct) -> None:
    for offset in range(game.rules.players):
        seat = (first_player(game) + offset) % game.rules.players
        game.round_scores[seat] = 0
        for slot in range(SLOTS):
            while not is_number(game.hands[seat, slot]):
                discard(game, game.hands[seat, slot])
                game.hands[seat, slot] = draw(game)
            game.shown[seat, slot] = game.hands[seat, slot]
            game.round_scores[seat] += game.hands[seat, slot]


@kernel
def _score_round(game: Struct) -> None:
    players = game.rules.players
    scores = game.round_scores[:players]
    lowest = min(scores)
    if game.caller != NONE:
        game.calls[game.caller] += 1
        game.call_turns[game.caller] += game.call_turn
        if scores[game.caller] == lowest:
            game.right_calls[game.caller] += 1
        else:
            scores[game.caller] += game.rules.wrong_call_penalty
    for seat in range(players):
        game.totals[seat] += scores[seat]
        game.wins[seat] += scores[seat] == lowest
        if game.rules.margin_reward:
            game.rewards[seat] += (sum(scores) - scores[seat]) / (players - 1) - scores[seat]
    game.rounds_scored += 1


@kernel
def _is_game_over(game: Struct) -> bool:
    rules = game.rules
    for seat in range(rules.players):
        if 0 < rules.target_points <= game.totals[seat] or 0 < rules.target_wins <= game.wins[seat]:
            return True
    return game.rounds_scored == rules.round_limit


@kernel
def _standing(game: Struct, seat: int) -> int:
    return game.wins[seat] if game.rules.target_wins else -game.totals[seat]


@kernel
def _share_the_win(game: Struct) -> None:
    players = game.rules.players
    best, winners = _standing(game, 0), 0
    for seat in range(players):
        best = max(best, _standing(game, seat))
    for seat in range(players):
        winners += _standing(game, seat) == best
    for seat in range(players):
        game.win_shares[seat] = (_standing(game, seat) == best) / winners
        if not game.rules.margin_reward:
            game.rewards[seat] += (players * game.win_shares[seat] - 1) / (players - 1)
