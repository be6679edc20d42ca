"""Where chance acted in games that have been played, and what else it might have done.

A card counts as chance when somebody first sees it, not when it is dealt: until then no choice can depend on
it, and it is equally likely to be any card that nobody has seen.
"""

from typing import Any, NamedTuple

import numpy as np

from tsap_env._engine.chance import card_counts, is_waiting, was_put_back
from tsap_env._engine.deal import place_reached, start_game
from tsap_env._engine.events import Event
from tsap_env._engine.piles import draw, is_number, lay_out, top_discard
from tsap_env._engine.scoring import score_round, share_the_win
from tsap_env._engine.setup import new_games
from tsap_env._engine.state import NONE, STREAM, Awaiting
from tsap_env._engine.streams import mix, random_below
from tsap_env._engine.turn import deal_card, decide, write_mask
from tsap_env._rules import CODES, MAX_CARDS, MAX_PLAYERS, NUMBERS, SLOTS, Rules
from tsap_env._support.jit import Struct, inlined, kernel, struct, subroutine

_OTHER_SHOWDOWNS = 64  # Their mean keeps a 64th of a showdown's variance.
_TABLE = MAX_PLAYERS, SLOTS

_CARD = struct(
    game="i4",
    round="i4",
    turn="i2",
    event="i1",
    seat="i1",
    player="i1",
    caller="i1",
    extra_moves="i1",
    top_discard="i1",
    card="i1",
    counts=("u1", CODES),
    hands=("i1", _TABLE),
    seen_by=("u1", _TABLE),
    slot="i1",
    decisions=("i4", MAX_PLAYERS),
)
_OUTCOME = struct(shares=("f4", MAX_PLAYERS), scores=("f4", MAX_PLAYERS), wins=("f4", MAX_PLAYERS))
_ROUND = struct(
    game="i4",
    round="i4",
    totals=("i4", MAX_PLAYERS),
    wins=("i4", MAX_PLAYERS),
    actual=_OUTCOME,
    expected=_OUTCOME,
    decisions=("i4", MAX_PLAYERS),
    hands=("i1", _TABLE),
    numbers=("u1", NUMBERS),
)
_REPLAY = struct(
    game="i4",
    cards="i8",  # How many are written.
    rounds="i8",
    decisions=("i4", MAX_PLAYERS),
    unseen=("i4", CODES),  # The cards that nobody has seen since the deal.
    counts=("i4", CODES),
    pool=("i1", MAX_CARDS),
    settled_sums=("i4", MAX_PLAYERS),  # At a showdown: the points that chance no longer decides,
    open_seats=("i1", MAX_PLAYERS * SLOTS),  # and the owner of each card that it does.
    stream=STREAM,
)


class Chances(NamedTuple):
    """What `replay_chance` found: two NumPy record arrays, in the order of play. Seat axes have length 6.

    Attributes:
        cards: a row for each card that was seen for the first time, or drawn from a reshuffled deck.
            `game`, `round` and `turn` (finished in the round, by all seats) say when. `event` is the `Event`
            that showed `card` to `seat`: DEAL, TURN_UP, DRAW, PEEK, or KEEP or TAKE for the card that was
            replaced, and `slot` is where. `counts[13]` are the equally likely cards that it might have been.
            `hands[seat, slot]`, `seen_by[seat, slot]` (a bit for each seat), `player`, `caller`,
            `extra_moves` and `top_discard` are the position without that card. An unseen card is -1.
            `decisions` counts each seat's actions in the game so far, with the one that showed the card.
        rounds: a row for each showdown. `totals` and `wins` are the score sheet before it. `actual` holds
            each seat's `scores`, `wins` and `shares` of the round, and `expected` an unbiased estimate of
            their means over the unseen cards and the specials' replacements. Those cards are -1 in `hands`,
            and `numbers[10]` are the equally likely numbers that they end as. `decisions` is as above.
    """

    cards: np.ndarray
    rounds: np.ndarray


@inlined
def _describe(game: Struct, replay: Struct, chance: Struct) -> None:
    chance.game, chance.round, chance.turn = replay.game, game.round, game.turn
    chance.seat = chance.player = game.player
    chance.caller, chance.extra_moves, chance.slot = game.caller, game.extra_moves, NONE
    chance.top_discard = top_discard(game) if game.discard_count and not _is_dealing(game) else NONE
    dealt = game.place if game.awaiting == Awaiting.DEAL else SLOTS * game.rules.players
    for seat in range(game.rules.players):
        chance.decisions[seat] = replay.decisions[seat]
        is_dealt_from = SLOTS * (seat - game.player + game.rules.players * (seat < game.player))
        for slot in range(SLOTS):
            seen_by = game.seen_by[seat, slot] if is_dealt_from + slot < dealt else 0
            chance.seen_by[seat, slot] = seen_by
            chance.hands[seat, slot] = game.hands[seat, slot] if seen_by else NONE


@inlined
def _is_dealing(game: Struct) -> bool:
    return game.awaiting == Awaiting.DEAL or game.awaiting == Awaiting.TURN_UP


@inlined
def _first_sight(replay: Struct, chance: Struct, event: int, card: int) -> None:
    for code in range(CODES):
        chance.counts[code] = replay.unseen[code]
    chance.event, chance.card = event, card
    replay.unseen[card] -= 1
    replay.cards += 1


@subroutine
def _give_card(game: Struct, replay: Struct, chance: Struct) -> None:
    """Deal the card that the game waits for, and note it if that is chance."""
    awaited, card = game.awaiting, game.deck[game.deck_size - 1]
    if awaited == Awaiting.DEAL and game.place == 0:
        for code in range(CODES):
            replay.unseen[code] = game.rules.copies[code]
    _describe(game, replay, chance)
    if awaited == Awaiting.DEAL:
        chance.seat, chance.slot = place_reached(game)
    elif awaited == Awaiting.TURN_UP and not is_number(card):
        replay.unseen[card] -= 1
    elif awaited == Awaiting.TURN_UP:
        _first_sight(replay, chance, Event.TURN_UP.value, card)
        for code in range(NUMBERS, CODES):
            chance.counts[code] = 0  # Those were turned up too, and went back.
    elif game.reshuffles:
        card_counts(game, chance.counts)
        chance.event, chance.card = Event.DRAW.value, card
        replay.cards += 1
    elif not was_put_back(game, game.deck_size - 1):  # Such a card is known, and so no chance.
        _first_sight(replay, chance, Event.DRAW.value, card)
    game.event_count = 0
    deal_card(game, draw(game))
    if awaited == Awaiting.DEAL and game.seen_by[chance.seat, chance.slot]:
        _first_sight(replay, chance, Event.DEAL.value, card)


@subroutine
def _decide(game: Struct, action: int, replay: Struct, chance: Struct) -> None:
    """Play the action, and note the card that it shows if nobody had seen it."""
    _describe(game, replay, chance)
    game.event_count = 0
    decide(game, action)
    event = game.events[0]
    if not game.event_count or event.slot == NONE or chance.seen_by[event.seat, event.slot]:
        return
    chance.slot, chance.extra_moves = event.slot, game.extra_moves
    if event.kind == Event.PEEK:
        _first_sight(replay, chance, event.kind, event.card)
        chance.top_discard = event.discarded
    elif event.kind == Event.KEEP or event.kind == Event.TAKE:
        _first_sight(replay, chance, event.kind, event.discarded)
        place = event.seat, event.slot
        chance.hands[place], chance.seen_by[place], chance.top_discard = event.card, event.seen_by, NONE


@subroutine
def _add_outcome(trial: Struct, outcome: Struct, weight: float) -> None:
    """Score the sums in `trial.round_scores` as a game of one round."""
    for seat in range(trial.rules.players):
        trial.totals[seat] = trial.wins[seat] = 0
    score_round(trial)
    share_the_win(trial)
    for seat in range(trial.rules.players):
        outcome.shares[seat] += weight * trial.win_shares[seat]
        outcome.scores[seat] += weight * trial.totals[seat]
        outcome.wins[seat] += weight * trial.wins[seat]


@subroutine
def _show_down(game: Struct, trial: Struct, was_reshuffled: bool, replay: Struct, result: Struct) -> None:
    while game.awaiting == Awaiting.REPLACEMENT:
        game.event_count = 0
        deal_card(game, draw(game))
    showdown, open_count = game.showdown, 0
    result.game, result.round, trial.caller = replay.game, showdown.round, showdown.caller
    replay.rounds += 1
    for code in range(CODES):
        replay.counts[code] = showdown.numbers[code] if code < NUMBERS else 0
    # Each special and each unseen card ends as a number, and all the numbers that they draw on are alike.
    # After a reshuffle the unseen cards are of another deck, and are taken as they lie.
    for seat in range(game.rules.players):
        result.totals[seat], result.wins[seat] = showdown.totals[seat], showdown.wins[seat]
        result.decisions[seat] = replay.decisions[seat]
        trial.round_scores[seat] = replay.settled_sums[seat] = 0
        for slot in range(SLOTS):
            card = showdown.hands[seat, slot]
            trial.round_scores[seat] += game.hands[seat, slot]
            if is_number(card) and (was_reshuffled or game.seen_by[seat, slot]):
                replay.settled_sums[seat] += card
                result.hands[seat, slot] = card
            else:
                result.hands[seat, slot] = NONE
                replay.counts[card] += is_number(card)
                replay.open_seats[open_count] = seat
                open_count += 1
    for number in range(NUMBERS):
        result.numbers[number] = replay.counts[number]
    _add_outcome(trial, result.actual, 1.0)
    size = lay_out(replay.counts, replay.pool)
    # Whether the deck will run out is known beforehand, so leaving the luck in then is no bias.
    if 0 < open_count <= size:
        _try_other_showdowns(trial, replay, size, open_count, result.expected)
    else:
        for seat in range(game.rules.players):
            result.expected.shares[seat] = result.actual.shares[seat]
            result.expected.scores[seat] = result.actual.scores[seat]
            result.expected.wins[seat] = result.actual.wins[seat]


@subroutine
def _try_other_showdowns(trial: Struct, replay: Struct, size: int, open_count: int, mean: Struct) -> None:
    pool = replay.pool
    for _ in range(_OTHER_SHOWDOWNS):
        for seat in range(trial.rules.players):
            trial.round_scores[seat] = replay.settled_sums[seat]
        for order in range(open_count):
            chosen = order + random_below(replay.stream, size - order)
            pool[order], pool[chosen] = pool[chosen], pool[order]
            trial.round_scores[replay.open_seats[order]] += pool[order]
        _add_outcome(trial, mean, 1 / _OTHER_SHOWDOWNS)


@kernel
def _replay(
    games: np.ndarray,
    replays: np.ndarray,
    seeds: np.ndarray,
    actions: np.ndarray,
    mask: np.ndarray,
    cards: np.ndarray,
    rounds: np.ndarray,
) -> int:
    """Return the position of the first illegal action in `replay.game`, or NONE if all are legal."""
    game, trial, replay = games[0], games[1], replays[0]
    for row in range(len(seeds)):
        game.root_seed, game.episode = seeds[row], 0
        replay.game, replay.stream.state = row, mix(~seeds[row])
        start_game(game)
        for seat in range(MAX_PLAYERS):
            replay.decisions[seat] = 0
        for position, action in enumerate(actions[row]):
            if action == NONE:
                break
            while is_waiting(game):
                _give_card(game, replay, cards[replay.cards])
            write_mask(game, game.player, mask)
            if not (0 <= action < len(mask) and mask[action]):
                return position
            rounds_scored, was_reshuffled = game.rounds_scored, game.reshuffles > 0
            replay.decisions[game.player] += 1
            _decide(game, action, replay, cards[replay.cards])
            if game.awaiting == Awaiting.DRAW:
                _give_card(game, replay, cards[replay.cards])
            elif game.awaiting == Awaiting.REPLACEMENT or game.rounds_scored != rounds_scored:
                _show_down(game, trial, was_reshuffled, replay, rounds[replay.rounds])
    return NONE


def replay_chance(rules: Rules | None, seeds: Any, actions: Any, **rule_fields: Any) -> Chances:
    """Replay games, and list each act of chance with its exact odds, so that its luck can be measured.

    This is the referee's view. Whatever the players did, for any function f of a row of `cards` and a card,
    f of the card that came, less the mean of f under `counts`, averages zero.

    Args:
        rules: those that the games were played under.
        seeds: each game's seed, as in `Batch.seeds`.
        actions: a row of actions for each game, padded with -1, as in `Batch.actions`.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Raises:
        ValueError: the shapes do not fit, or an action is illegal.

    Example:
        >>> replay_chance(None, [7], [[Action.DRAW]]).cards["card"]
    """
    rules, seeds, actions = (
        Rules.resolve(rules, **rule_fields),
        np.array(seeds, np.uint64),
        np.asarray(actions),
    )
    if actions.ndim != 2 or seeds.shape != actions.shape[:1] or actions.dtype.kind not in "iu":
        raise ValueError(
            f"actions must be whole numbers, a row for each of the {seeds.size} seeds, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    games, replays = new_games(rules, 2), np.zeros(1, _REPLAY)
    # No round is the last, as the end of a game would hide which cards had been seen.
    for limit in "round_limit", "target_points", "target_wins":
        games["rules"][limit] = 0
    games["reports"][0] = True
    count = int(np.count_nonzero(actions != NONE))
    most_rounds = count // rules.players + len(seeds)  # Each seat acts in each round.
    cards = np.zeros(count + most_rounds * (SLOTS * rules.players + 1) + 1, _CARD)
    rounds, mask = np.zeros(most_rounds, _ROUND), np.zeros(rules.num_actions, bool)
    position = _replay(games, replays, seeds, np.ascontiguousarray(actions, np.int64), mask, cards, rounds)
    if position != NONE:
        row = replays["game"][0]
        raise ValueError(f"action {actions[row, position]} at position {position} of game {row} is illegal")
    return Chances(cards[: replays["cards"][0]], rounds[: replays["rounds"][0]])
