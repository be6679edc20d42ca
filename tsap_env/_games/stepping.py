"""The kernels that move a batch on."""

from typing import Any

import numpy as np

from tsap_env._engine.deal import start_game
from tsap_env._engine.state import MEMORY, NONE, Phase, seat_count
from tsap_env._engine.streams import Purpose, stream_start
from tsap_env._engine.turn import decide, write_mask
from tsap_env._games.logs import deal_and_log
from tsap_env._games.prefetch import prefetch_games, prefetch_row
from tsap_env._observation.knowledge import gather_knowledge, offset_of
from tsap_env._observation.vector import encode
from tsap_env._support import workers
from tsap_env._support.jit import Struct, inlined, kernel, struct, subroutine
from tsap_env.bots._compiled import BOT, Kind, bot_action

# In place of an action.
GO_ON, RESTART, SKIP = -1, -2, -3
# What a game waits for, if not for the player so many places clockwise from the learner.
LEARNER, RESET, LONGER_LOG = 0, -1, -2

STATUS = struct(
    waits_for="i1",
    seat="i1",  # The learner's, which is the caller's; NONE if it moves for every seat.
    chosen_seat="i1",  # For the next game; NONE draws one.
    autoresets="?",
    observer="i1",  # Whose knowledge the row shows.
    has_scored="?",  # A round, in this step.
)

# A lineup has one of these for each seat, clockwise from the learner.
PLAYER = struct(bot=BOT, memory=MEMORY)


@subroutine
def _restart(game: Struct, status: Struct, lineup: Any) -> None:
    start_game(game)
    if lineup is not None:  # noqa: SIM102 (numba drops a branch on None only if it stands alone)
        if status.seat != NONE:
            players = game.rules.players
            drawn = np.int64(stream_start(game.seed, 0, Purpose.SEAT.value) >> np.uint64(1)) % players
            status.seat = drawn if status.chosen_seat == NONE else status.chosen_seat
            for seat in range(players):
                game.memory[seat] = lineup[offset_of(players, status.seat, seat)].memory


@subroutine
def _write_results(game: Struct, row: int, results: tuple[np.ndarray, ...]) -> None:
    rewards, dones, totals, win_shares = results
    dones[row] = is_over = game.phase == Phase.OVER
    for seat in range(seat_count(game)):
        rewards[row, seat] = game.rewards[seat]
        totals[row, seat] = game.totals[seat] * is_over
        win_shares[row, seat] = game.win_shares[seat] * is_over


@inlined
def _play_on(
    game: Struct,
    status: Struct,
    action: int,
    lineup: Any,
    log: np.ndarray,
    knowledge: Struct,
    mask: np.ndarray,
    row: int,
    results: tuple[np.ndarray, ...],
) -> int:
    """Play the action and then the bots, until the game waits for something from outside. Say for what."""
    while True:
        if action == RESTART:
            _restart(game, status, lineup)
        rounds_scored = game.rounds_scored
        if action >= 0:
            decide(game, action)
        is_logged = deal_and_log(game, log)
        is_over = game.phase == Phase.OVER
        if game.rounds_scored != rounds_scored:
            status.has_scored = True
            _write_results(game, row, results)
        if not is_logged:
            return LONGER_LOG
        if is_over and status.autoresets:
            action = RESTART
            continue
        seat = status.seat if is_over and status.seat != NONE else game.player
        gather_knowledge(game, seat, knowledge)
        write_mask(game, seat, mask)
        if is_over:
            return RESET
        if lineup is None:
            return LEARNER
        offset = LEARNER if status.seat == NONE else offset_of(game.rules.players, status.seat, seat)
        if lineup[offset].bot.kind == Kind.OUTSIDE:
            return offset
        action = bot_action(lineup[offset].bot, knowledge, mask, game.bot_stream)


@kernel
def advance(
    part: int,
    parts: int,
    lineups: Any,
    games: np.ndarray,
    statuses: np.ndarray,
    actions: np.ndarray,
    logs: np.ndarray,
    knowledge: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    players: np.ndarray,
    results: tuple[np.ndarray, ...],
) -> None:
    """Move one part of the games on. Each part has its own lineup, as bots have scratch space.

    With None for `lineups`, no bot is compiled. With no rows in `observations`, none is written.
    `knowledge` has a row for each game, or else only scratch space for each part.
    """
    lineup = None if lineups is None else lineups[part]
    for number in range(len(games) * part // parts, len(games) * (part + 1) // parts):
        row = number & 0x7FFFFFFF  # As `not_negative` does for a small index.
        if actions[row] != SKIP:
            if len(observations):
                prefetch_row(observations, row)
            status, known = statuses[row], knowledge[row if len(knowledge) == len(games) else part]
            status.waits_for = _play_on(
                games[row], status, actions[row], lineup, logs[row], known, masks[row], row, results
            )
            players[row] = status.observer = known.seat
            prefetch_games(games, row)
            if len(observations) and status.waits_for != LONGER_LOG:
                encode(known, observations[row])


@kernel
def advance_together(tickets: np.ndarray, first_part: int, *arguments: Any) -> None:
    """The caller's thread offers one step and sees it done. A helper stays while steps keep coming."""
    is_caller, parts = first_part == 0, len(tickets)
    if is_caller:
        workers.offer_all(tickets)
    while is_caller or workers.wait_for_offer(tickets, first_part):
        for offset in range(parts):
            part = (first_part + offset) % parts
            if workers.claim(tickets, part):
                advance(part, parts, *arguments)
                workers.finish(tickets, part)
        if is_caller:
            workers.wait_until_done(tickets)
            return


@kernel
def observe_all(
    games: np.ndarray, statuses: np.ndarray, knowledge: np.ndarray, observations: np.ndarray
) -> None:
    """Fill an array that `advance` has not been writing."""
    for row in range(len(games)):
        known = knowledge[row if len(knowledge) == len(games) else 0]
        gather_knowledge(games[row], statuses[row].observer, known)
        if len(observations):
            encode(known, observations[row])


@kernel
def forget_results(statuses: np.ndarray, results: tuple[np.ndarray, ...]) -> None:
    """Every row is cleared: a branch on which of them have scored is often mispredicted."""
    rewards, dones, totals, win_shares = results
    for row in range(len(statuses)):
        statuses[row].has_scored = False
    _clear(rewards)
    _clear(dones)
    _clear(totals)
    _clear(win_shares)


@inlined
def _clear(array: np.ndarray) -> None:
    for position in range(array.size):
        array.flat[position] = 0


@kernel
def first_illegal(masks: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> int:
    """The position of the first action that the mask of its row does not allow, or NONE."""
    for position in range(len(rows)):
        row, action = np.uint64(rows[position]), np.uint64(actions[position])  # A negative one becomes huge.
        if not (action < np.uint64(masks.shape[1]) and masks[row, action]):
            return position
    return NONE
