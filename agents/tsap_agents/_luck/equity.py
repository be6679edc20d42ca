"""What a round was worth, with the luck that came after its last decision averaged out.

That luck is the cards that replace the specials, and in a match the later rounds. Those are drawn from the
rounds just played, which gives the match equity of a score sheet, as a table does in backgammon. The engine
scores every trial, so no rule is repeated here.
"""

from typing import Any

import numpy as np

from tsap_env import NUMBERS, SLOTS, Rules
from tsap_env._engine.deal import first_player
from tsap_env._engine.scoring import is_game_over, score_round, share_the_win
from tsap_env._engine.setup import new_games
from tsap_env._engine.streams import random_below
from tsap_env._support.jit import Struct, kernel, subroutine

NONE = -1
_TRIALS_OF_A_ROUND = 24
_LEAST_TRIALS, _MOST_TRIALS = 16, 128  # Of a match that goes on,
_ROUNDS_PER_ESTIMATE = 1_024  # so many as make about this number of rounds.


@subroutine
def _replace_specials(game: Struct, hands: np.ndarray, numbers: np.ndarray, left: np.ndarray) -> bool:
    """Enter the hands' sums, with random numbers for the specials. Say whether there were any."""
    count, any_special = 0, False
    for number in range(NUMBERS):
        left[number] = numbers[number]
        count += numbers[number]
    for seat in range(game.rules.players):
        game.round_scores[seat] = 0
        for slot in range(SLOTS):
            card = hands[seat, slot]
            if card >= NUMBERS:
                if count == 0:  # The discards would be reshuffled: take them to be a whole deck.
                    for number in range(NUMBERS):
                        left[number] = game.rules.copies[number]
                        count += left[number]
                card, position = 0, random_below(game.deal_stream, count)
                while position >= left[card]:
                    position -= left[card]
                    card += 1
                left[card] -= 1
                count, any_special = count - 1, True
            game.round_scores[seat] += card
    return any_special


@subroutine
def _play_on(game: Struct, learner: int, past_sums: np.ndarray, past_callers: np.ndarray) -> int:
    """Finish the match with past rounds, and count them."""
    players, rounds = game.rules.players, 0
    while not is_game_over(game):
        game.round += 1
        rounds += 1
        past = random_below(game.deal_stream, len(past_sums))
        seat, game.caller = first_player(game) if learner == NONE else learner, NONE
        for offset in range(players):
            game.round_scores[seat] = past_sums[past, offset]
            if past_callers[past] == offset:
                game.caller = seat
            seat = seat + 1 if seat + 1 < players else 0
        score_round(game)
    return rounds


@kernel
def _average(
    games: np.ndarray,
    hands: np.ndarray,
    numbers: np.ndarray,
    callers: np.ndarray,
    rounds: np.ndarray,
    totals: np.ndarray,
    wins: np.ndarray,
    learners: np.ndarray,
    left: np.ndarray,
    past_sums: np.ndarray,
    past_callers: np.ndarray,
    rewards: np.ndarray,
) -> None:
    game, players = games[0], rewards.shape[1]
    for row in range(len(hands)):
        # Past rounds are kept as the learner saw them, or in self-play as the first player did.
        _replace_specials(game, hands[row], numbers[row], left)
        game.round = rounds[row]
        first = first_player(game) if learners[row] == NONE else learners[row]
        past_callers[row] = NONE if callers[row] == NONE else (callers[row] + players - first) % players
        for offset in range(players):
            past_sums[row, offset] = game.round_scores[(first + offset) % players]
    for row in range(len(hands)):
        # A trial before the counted ones only sets their number, which so does not depend on their results.
        trial, trials = -1, 0
        while trial < trials:
            any_special, later_rounds = _replace_specials(game, hands[row], numbers[row], left), 0
            game.caller, game.round, game.rounds_scored = callers[row], rounds[row], rounds[row]
            for seat in range(players):
                game.totals[seat], game.wins[seat] = totals[row, seat], wins[row, seat]
            score_round(game)
            if not game.rules.margin_reward:
                later_rounds = _play_on(game, learners[row], past_sums, past_callers)
                share_the_win(game)
            if trial >= 0:
                for seat in range(players):
                    rewards[row, seat] += game.rewards[seat] / trials
            elif later_rounds:
                trials = min(max(_ROUNDS_PER_ESTIMATE // later_rounds, _LEAST_TRIALS), _MOST_TRIALS)
            else:
                trials = _TRIALS_OF_A_ROUND if any_special else 1
            trial += 1


def expected_rewards(
    rules: Rules, reward: str, showdowns: Any, learners: np.ndarray, seed: int
) -> np.ndarray:
    """[showdown, seat]: the round's expected margin, or the expected reward of the whole game.

    `showdowns` is as `Batch.showdowns`. `learners` holds the learner's seat, or NONE in self-play.
    """
    games, count = new_games(rules, 1, reward), len(learners)
    games["deal_stream"]["state"] = seed
    fields = "hands", "numbers", "caller", "round", "totals", "wins"
    given = [np.ascontiguousarray(getattr(showdowns, name), np.int64) for name in fields]
    scratch = [np.zeros(shape, np.int64) for shape in (NUMBERS, (count, rules.players), count)]
    rewards = np.zeros((count, rules.players))
    arguments = [games, *given, learners.astype(np.int64), *scratch, rewards]
    _average(*arguments)
    return rewards
