"""Match equity: each seat's chance to win a match from a score sheet, as a table gives it in backgammon.

A match is finished many times with rounds drawn from past ones, which takes later rounds to be independent
of the score. The engine scores them, so no rule is repeated here.
"""

import functools
from dataclasses import replace

import numpy as np

from tsap_env import Batch, Rules, replay_chance
from tsap_env._engine.deal import first_player
from tsap_env._engine.scoring import is_game_over, score_round, share_the_win
from tsap_env._engine.setup import new_games
from tsap_env._engine.state import NONE
from tsap_env._engine.streams import mix, random_below
from tsap_env._games.showdowns import DRAWS, ROUND, draw_sums, prepare_draws
from tsap_env._support.jit import Struct, kernel, subroutine
from tsap_env._support.seeds import derive_seed

_LEAST_TRIALS, _MOST_TRIALS = 16, 128  # For one estimate,
_ROUNDS_PER_ESTIMATE = 1_024  # so many as make about this number of rounds.
_ROUNDS_OF_COUNTER = 2_048


@subroutine
def _play_on(game: Struct, learner: int, past: np.ndarray) -> int:
    """Finish the match with past rounds, and count them."""
    players, rounds_before = game.rules.players, game.rounds_scored
    while not is_game_over(game):
        game.round, game.caller = game.rounds_scored, NONE
        drawn = past[random_below(game.deal_stream, len(past))]
        seat = first_player(game) if learner == NONE else learner
        for offset in range(players):
            game.round_scores[seat] = drawn[offset]
            game.caller = seat if drawn[players] == offset else game.caller
            seat = seat + 1 if seat + 1 < players else 0
        score_round(game)
    share_the_win(game)
    return game.rounds_scored - rounds_before


@subroutine
def _add_slopes(game: Struct, reach: int, weight: float, slopes: np.ndarray) -> None:
    """A unit of standing moves the win between two seats as often as the match ends with that gap.

    The density of gaps at zero is counted from those within `reach`.
    """
    standings, sign = (game.wins, 1) if game.rules.target_wins else (game.totals, -1)
    winner, slope = 0, sign * weight / (2 * reach)
    while not game.win_shares[winner]:
        winner += 1
    for seat in range(game.rules.players):
        if seat != winner and abs(standings[winner] - standings[seat]) <= reach:
            slopes[winner, winner] += slope
            slopes[winner, seat] -= slope
            slopes[seat, seat] += slope
            slopes[seat, winner] -= slope


@kernel
def _finish_matches(
    games: np.ndarray,
    scratch: np.ndarray,
    past: np.ndarray,
    usual_gap: int,
    showdowns: np.ndarray,
    rounds: np.ndarray,
    standings: np.ndarray,
    learners: np.ndarray,
    seeds: np.ndarray,
    shares: np.ndarray,
    slopes: np.ndarray,
) -> None:
    """Each row's next round is drawn from its showdown, if there are any. Either result may have no rows."""
    game, draws, players = games[0], scratch[0], standings.shape[1]
    for row in range(len(rounds)):
        if len(showdowns):
            prepare_draws(showdowns[row], players, draws)
        # A trial before the counted ones only sets their number, which so does not depend on their results.
        trial, trials = -1, 0
        while trial < trials:
            # Rows with one seed meet the same later rounds, trial by trial.
            game.deal_stream.state, game.rounds_scored = (
                mix(mix(seeds[row]) + np.uint64(trial + 1)),
                rounds[row],
            )
            for seat in range(players):
                game.totals[seat] = game.wins[seat] = standings[row, seat]  # Only one of them counts.
            if len(showdowns):
                draw_sums(draws, game)
                game.caller = showdowns[row].caller
                score_round(game)
            later = _play_on(game, learners[row], past)
            if trial < 0:
                trials = min(max(_ROUNDS_PER_ESTIMATE // max(later, 1), _LEAST_TRIALS), _MOST_TRIALS)
            elif len(slopes):  # Gaps spread with the root of the rounds.
                _add_slopes(game, int(usual_gap * max(np.sqrt(later) / 2, 1)), 1 / trials, slopes[row])
            else:
                for seat in range(players):
                    shares[row, seat] += game.win_shares[seat] / trials
            trial += 1


class MatchEquity:
    """Estimates from `past`, rows of `Chances.rounds`. Against fixed opponents `learners` has their seats."""

    def __init__(self, rules: Rules, past: np.ndarray, learners: np.ndarray | None = None) -> None:
        self._rules, players = rules, rules.players
        # Each round's sums and caller, as the learner saw them, or in self-play as the first player did.
        first = past["first_player"] if learners is None else learners
        sums = np.take_along_axis(past["sums"], (first[:, None] + np.arange(players)) % players, axis=1)
        callers = np.where(past["caller"] == NONE, NONE, (past["caller"] - first) % players)
        self._past = np.column_stack([sums, callers]).astype(np.int8)

    @classmethod
    def of_counter(cls, rules: Rules) -> "MatchEquity":
        """From rounds that `counter` played against itself, on deals of their own."""
        return cls(rules, _rounds_of_counter(replace(rules, rounds=1, target_points=None, target_wins=None)))

    def win_shares(
        self, rounds: np.ndarray, totals: np.ndarray, wins: np.ndarray, seeds: np.ndarray
    ) -> np.ndarray:
        """[sheet, seat], after so many rounds. Those of a match that is over are exact."""
        return self._estimate(rounds, self._standings(totals, wins), seeds)

    def after(
        self, showdowns: np.ndarray, seeds: np.ndarray, learners: np.ndarray | None = None
    ) -> np.ndarray:
        """[showdown, seat]: the mean win shares after each of these rows of `Chances.rounds`."""
        standings = self._standings(showdowns["totals"], showdowns["wins"])
        return self._estimate(showdowns["round"], standings, seeds, showdowns, learners)

    def slopes(self, events: np.ndarray) -> np.ndarray:
        """[event, seat, other]: the seat's win share for a point of the other's in the round, or for its win.

        The events are rows of either table of `Chances`. Only the sheet before the round is read.
        """
        sheets = np.column_stack([events["round"], self._standings(events["totals"], events["wins"])])
        as_bytes = sheets.view(f"V{sheets.shape[1] * sheets.itemsize}").ravel()  # These sort far faster.
        _, firsts, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
        seeds = np.zeros(len(firsts), np.uint64)
        return self._estimate(sheets[firsts, 0], sheets[firsts, 1:], seeds, of_slopes=True)[inverse]

    def _standings(self, totals: np.ndarray, wins: np.ndarray) -> np.ndarray:
        return (wins if self._rules.target_wins else totals)[:, : self._rules.players]

    def _estimate(
        self,
        rounds: np.ndarray,
        standings: np.ndarray,
        seeds: np.ndarray,
        showdowns: np.ndarray | None = None,
        learners: np.ndarray | None = None,
        of_slopes: bool = False,
    ) -> np.ndarray:
        rules, (count, players) = self._rules, standings.shape
        gap = 1 if rules.target_wins or not of_slopes else np.std(self._past[:, 0] - self._past[:, 1])
        shares, slopes = np.zeros((count, players)), np.zeros((count * of_slopes, players, players))
        _finish_matches(
            new_games(rules, 1),
            np.zeros(1, DRAWS),
            self._past,
            max(round(gap), 1),
            np.zeros(0, ROUND) if showdowns is None else showdowns,
            np.ascontiguousarray(rounds, np.int64),
            np.ascontiguousarray(standings, np.int64),
            np.full(count, NONE) if learners is None else learners.astype(np.int64),
            seeds.astype(np.uint64),
            shares,
            slopes,
        )
        return slopes if of_slopes else shares


@functools.lru_cache(16)
def _rounds_of_counter(rules: Rules) -> np.ndarray:
    batch = Batch(rules, _ROUNDS_OF_COUNTER, derive_seed(0, "equity"), history=True, autoreset=False)
    batch.play("counter")
    return replay_chance(rules, batch.seeds, batch.actions).rounds.copy()
