"""The mean of a showdown over the cards that no choice depended on.

Those are the cards that nobody saw, and the specials' replacements. Each ends as a number, and all the
numbers that they draw on are equally likely. The engine scores every trial, so no rule is repeated here.
"""

import numpy as np

from tsap_env._engine.piles import is_number, lay_out
from tsap_env._engine.scoring import score_round, share_the_win
from tsap_env._engine.setup import new_games
from tsap_env._engine.state import NONE
from tsap_env._engine.streams import mix, random_below
from tsap_env._rules import MAX_CARDS, MAX_PLAYERS, NUMBERS, SLOTS, Rules
from tsap_env._support.jit import Struct, kernel, struct, subroutine

_OUTCOME = struct(shares=("f4", MAX_PLAYERS), scores=("f4", MAX_PLAYERS), wins=("f4", MAX_PLAYERS))
ROUND = struct(  # A row of `Chances.rounds`.
    game="i4",
    round="i4",
    totals=("i4", MAX_PLAYERS),
    wins=("i4", MAX_PLAYERS),
    actual=_OUTCOME,
    expected=_OUTCOME,
    decisions=("i4", MAX_PLAYERS),
    hands=("i1", (MAX_PLAYERS, SLOTS)),
    numbers=("u1", NUMBERS),
    sums=("i1", MAX_PLAYERS),
    caller="i1",
    first_player="i1",
)
DRAWS = struct(  # What is left to chance at one showdown.
    known_sums=("i4", MAX_PLAYERS),
    count="i4",
    seats=("i1", MAX_PLAYERS * SLOTS),  # For whom each card is drawn,
    pool=("i1", MAX_CARDS),  # and from which numbers.
    pool_size="i4",
)


@subroutine
def note_showdown(game: Struct, was_reshuffled: bool, result: Struct) -> None:
    """Of the round just scored. After a reshuffle unseen cards are of another deck, and count as they lie."""
    showdown = game.showdown
    result.round, result.caller = showdown.round, showdown.caller
    for number in range(NUMBERS):
        result.numbers[number] = showdown.numbers[number]
    for seat in range(game.rules.players):
        result.totals[seat], result.wins[seat] = showdown.totals[seat], showdown.wins[seat]
        for slot in range(SLOTS):
            card = showdown.hands[seat, slot]
            result.sums[seat] += game.hands[seat, slot]
            is_known = is_number(card) and (was_reshuffled or game.seen_by[seat, slot] != 0)
            result.hands[seat, slot] = card if is_known else NONE
            if is_number(card) and not is_known:
                result.numbers[card] += 1


@subroutine
def prepare_draws(showdown: Struct, players: int, draws: Struct) -> None:
    draws.count, draws.pool_size = 0, lay_out(showdown.numbers, draws.pool)
    for seat in range(players):
        draws.known_sums[seat] = 0
        for slot in range(SLOTS):
            draws.known_sums[seat] += max(showdown.hands[seat, slot], 0)
            draws.seats[draws.count] = seat
            draws.count += showdown.hands[seat, slot] == NONE
    # With too few numbers the discards are reshuffled. That is known beforehand, so to keep the showdown as
    # it came is no bias, as any guess at the new deck would be.
    if draws.count > draws.pool_size:
        draws.count = 0
        for seat in range(players):
            draws.known_sums[seat] = showdown.sums[seat]


@subroutine
def draw_sums(draws: Struct, game: Struct) -> None:
    """Put in `game.round_scores` the sums of one way in which the showdown might have gone."""
    pool = draws.pool
    for seat in range(game.rules.players):
        game.round_scores[seat] = draws.known_sums[seat]
    for order in range(draws.count):
        chosen = order + random_below(game.deal_stream, draws.pool_size - order)
        pool[order], pool[chosen] = pool[chosen], pool[order]
        game.round_scores[draws.seats[order]] += pool[order]


@subroutine
def _add_outcome(game: Struct, outcome: Struct, weight: float) -> None:
    """Score the sums in `game.round_scores` as a game of one round."""
    for seat in range(game.rules.players):
        game.totals[seat] = game.wins[seat] = 0
    score_round(game)
    share_the_win(game)
    for seat in range(game.rules.players):
        outcome.shares[seat] += weight * game.win_shares[seat]
        outcome.scores[seat] += weight * game.totals[seat]
        outcome.wins[seat] += weight * game.wins[seat]


@kernel
def _average(
    games: np.ndarray, scratch: np.ndarray, rounds: np.ndarray, seeds: np.ndarray, most: int
) -> None:
    game, draws = games[0], scratch[0]
    for row in range(len(rounds)):
        showdown = rounds[row]
        game.caller, game.deal_stream.state = showdown.caller, mix(~seeds[row] + np.uint64(showdown.round))
        for seat in range(game.rules.players):
            game.round_scores[seat] = showdown.sums[seat]
        _add_outcome(game, showdown.actual, 1.0)
        prepare_draws(showdown, game.rules.players, draws)
        trials = most if draws.count else 1
        for _ in range(trials):
            draw_sums(draws, game)
            _add_outcome(game, showdown.expected, 1 / trials)


def average_showdowns(rules: Rules, rounds: np.ndarray, seeds: np.ndarray, trials: int) -> None:
    """Fill in `actual` and `expected`. Each round's seed, a uint64, is that of its trials."""
    games = new_games(rules, 1)
    games["rules"]["target_wins"] = 0  # A round's shares go by its scores.
    _average(games, np.zeros(1, DRAWS), rounds, seeds, trials)
