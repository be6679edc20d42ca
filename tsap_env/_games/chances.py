"""Where chance acted in games that have been played, and what else it might have done.

A card counts as chance when somebody first sees it, not when it is dealt: until then no choice can depend on
it, and it is equally likely to be any card that nobody has seen.
"""

from typing import Any, NamedTuple

import numpy as np

from tsap_env._actions import Action
from tsap_env._engine.chance import card_counts, is_waiting, was_put_back
from tsap_env._engine.deal import first_player, place_reached, start_game
from tsap_env._engine.events import Event
from tsap_env._engine.piles import draw, is_number, top_discard
from tsap_env._engine.setup import new_games
from tsap_env._engine.state import NONE, Awaiting
from tsap_env._engine.turn import deal_card, decide, write_mask
from tsap_env._games.showdowns import ROUND, average_showdowns, note_showdown
from tsap_env._rules import CODES, MAX_PLAYERS, NUMBERS, SLOTS, Card, Rules
from tsap_env._support.checks import check_seed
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
    totals=("i4", MAX_PLAYERS),
    wins=("i4", MAX_PLAYERS),
)
_REPLAY = struct(
    game="i4",
    cards="i8",  # How many are written.
    rounds="i8",
    decisions=("i4", MAX_PLAYERS),
    unseen=("u1", CODES),  # The cards that nobody has seen since the deal.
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
            `totals` and `wins` are the score sheet before the round.
        rounds: a row for each showdown. `totals` and `wins` are the score sheet before it. `actual` holds
            each seat's `scores`, `wins` and `shares` of the round, and `expected` an unbiased estimate of
            their means over the unseen cards and the specials' replacements. Those cards are -1 in `hands`,
            and `numbers[10]` are the equally likely numbers that they end as. `decisions` is as above.
            `sums` are those that the hands ended with, before any penalty. `caller` is -1 if nobody called,
            and `first_player` began the round.
    """

    cards: np.ndarray
    rounds: np.ndarray


@subroutine
def _describe(game: Struct, replay: Struct, chance: Struct) -> None:
    chance.game, chance.round, chance.turn = replay.game, game.round, game.turn
    chance.seat = chance.player = game.player
    chance.caller, chance.extra_moves, chance.slot = game.caller, game.extra_moves, NONE
    is_dealing = game.awaiting == Awaiting.DEAL or game.awaiting == Awaiting.TURN_UP
    chance.top_discard = NONE if is_dealing else top_discard(game)
    dealt = game.place if game.awaiting == Awaiting.DEAL else SLOTS * game.rules.players
    for seat in range(game.rules.players):
        chance.decisions[seat] = replay.decisions[seat]
        chance.totals[seat], chance.wins[seat] = game.totals[seat], game.wins[seat]
        is_dealt_from = SLOTS * (seat - game.player + game.rules.players * (seat < game.player))
        for slot in range(SLOTS):
            seen_by = game.seen_by[seat, slot] if is_dealt_from + slot < dealt else 0
            chance.seen_by[seat, slot] = seen_by
            chance.hands[seat, slot] = game.hands[seat, slot] if seen_by else NONE


@subroutine
def _first_sight(replay: Struct, chance: Struct, event: int, card: int) -> None:
    for code in range(CODES):
        chance.counts[code] = replay.unseen[code]
    chance.event, chance.card = event, card
    replay.unseen[card] -= 1
    replay.cards += 1


@subroutine
def _count_unseen(game: Struct, replay: Struct) -> None:
    for code in range(CODES):
        replay.unseen[code] = 0
    for position in range(0 if game.reshuffles else game.deck_size):
        replay.unseen[game.deck[position]] += not was_put_back(game, position)
    for seat in range(game.rules.players):
        for slot in range(SLOTS):
            replay.unseen[game.hands[seat, slot]] += not game.seen_by[seat, slot]


@subroutine
def _give_card(game: Struct) -> None:
    deal_card(game, draw(game))


@subroutine
def _deal(game: Struct, replay: Struct, cards: np.ndarray) -> None:
    """Deal a round, and note the cards that somebody sees."""
    for code in range(CODES):
        replay.unseen[code] = game.rules.copies[code]
    while is_waiting(game):
        chance, card = cards[replay.cards], game.deck[game.deck_size - 1]
        _describe(game, replay, chance)
        if game.awaiting == Awaiting.DEAL:
            chance.seat, chance.slot = place_reached(game)
        _give_card(game)
        if chance.slot != NONE:
            if game.seen_by[chance.seat, chance.slot]:
                _first_sight(replay, chance, Event.DEAL.value, card)
        elif is_number(card):
            _first_sight(replay, chance, Event.TURN_UP.value, card)
            for code in range(NUMBERS, CODES):
                chance.counts[code] = 0  # Those were turned up too, and went back.
        else:
            replay.unseen[card] -= 1


@subroutine
def _draw(game: Struct, replay: Struct, chance: Struct) -> None:
    card = game.deck[game.deck_size - 1]
    _describe(game, replay, chance)
    if game.reshuffles:
        card_counts(game, chance.counts)
        chance.event, chance.card = Event.DRAW.value, card
        replay.cards += 1
    elif not was_put_back(game, game.deck_size - 1):  # Such a card is known, and so no chance.
        _first_sight(replay, chance, Event.DRAW.value, card)
    _give_card(game)


@inlined
def _card_shown_by(action: int) -> tuple[int, int]:
    """The event, and the slot whose card the player sees or discards. The slot is NONE for other actions."""
    if Action.TAKE <= action < Action.KEEP:
        return Event.TAKE.value, action - Action.TAKE
    if Action.KEEP <= action < Action.DISCARD:
        return Event.KEEP.value, action - Action.KEEP
    return Event.PEEK.value, action - Action.PEEK if Action.PEEK <= action < Action.END else NONE


@subroutine
def _decide(game: Struct, action: int, replay: Struct, chance: Struct) -> None:
    """Play the action, and note the card that it shows if nobody had seen it."""
    event, slot = _card_shown_by(action)
    place = game.player, slot
    is_chance = slot != NONE and not game.seen_by[place]
    if is_chance:
        _describe(game, replay, chance)
        _first_sight(replay, chance, event, game.hands[place])
    decide(game, action)
    if is_chance:
        chance.slot, chance.extra_moves = slot, game.extra_moves
        chance.top_discard = Card.PEEK.value if event == Event.PEEK else NONE
        if event != Event.PEEK:
            chance.hands[place], chance.seen_by[place] = game.hands[place], game.seen_by[place]


@subroutine
def _play(game: Struct, action: int, replay: Struct, cards: np.ndarray, rounds: np.ndarray) -> None:
    rounds_scored, was_reshuffled, first = game.rounds_scored, game.reshuffles > 0, first_player(game)
    replay.decisions[game.player] += 1
    _decide(game, action, replay, cards[replay.cards])
    if game.awaiting == Awaiting.DRAW:
        _draw(game, replay, cards[replay.cards])
    while game.awaiting == Awaiting.REPLACEMENT:
        _give_card(game)
    if game.rounds_scored != rounds_scored:
        result = rounds[replay.rounds]
        result.game, result.first_player = replay.game, first
        for seat in range(game.rules.players):
            result.decisions[seat] = replay.decisions[seat]
        note_showdown(game, was_reshuffled, result)
        replay.rounds += 1


@kernel
def _replay(
    games: np.ndarray,
    replays: np.ndarray,
    is_whole: bool,
    seeds: np.ndarray,
    actions: np.ndarray,
    mask: np.ndarray,
    cards: np.ndarray,
    rounds: np.ndarray,
) -> int:
    """Return the position of the first illegal action in `replay.game`, or NONE if all are legal."""
    replay, (steps, size, length) = replays[0], actions.shape
    for row in range(size):
        game = games[0 if is_whole else row]
        _count_unseen(game, replay)
        for step in range(steps):
            replay.game = step * size + row
            if is_whole or game.seed != seeds[step, row]:
                game.root_seed, game.index, game.episode = seeds[step, row], 0, 0
                start_game(game)
                for seat in range(MAX_PLAYERS):
                    replay.decisions[seat] = 0
            for position in range(length):
                action = actions[step, row, position]
                if action == NONE:
                    break
                if is_waiting(game) and is_whole:
                    _deal(game, replay, cards)
                elif is_waiting(game):
                    while is_waiting(game):
                        _give_card(game)
                    _count_unseen(game, replay)
                if is_whole:
                    write_mask(game, game.player, mask)
                    if not (0 <= action < len(mask) and mask[action]):
                        return position
                _play(game, action, replay, cards, rounds)
    return NONE


def replay(rules: Rules, seeds: np.ndarray, actions: np.ndarray, games: np.ndarray | None = None) -> Chances:
    """`actions[step, row]` are played in the game of `seeds[step, row]`. No showdown is averaged yet.

    In the result, `game` counts those entries row by row. Without `games` each entry is a whole game. With
    them, each row plays on in its record, and takes up a new game where its seed changes. Then the actions
    must be legal, and the deals are not listed.
    """
    is_whole, games = games is None, new_games(rules, 1) if games is None else games
    # No round is the last, as the end of a game would hide which cards had been seen.
    for limit in "round_limit", "target_points", "target_wins":
        games["rules"][limit] = 0
    games["reports"] = games["memory"] = 0  # Neither changes a card.
    count = int(np.count_nonzero(actions != NONE))
    most_rounds = count // rules.players + actions.shape[1]  # Each seat acts in each round.
    cards = np.zeros(count + is_whole * most_rounds * (SLOTS * rules.players + 1) + 1, _CARD)
    rounds, mask, replays = (
        np.zeros(most_rounds, ROUND),
        np.zeros(rules.num_actions, bool),
        np.zeros(1, _REPLAY),
    )
    actions = np.ascontiguousarray(actions, np.int64)
    position = _replay(games, replays, is_whole, seeds, actions, mask, cards, rounds)
    if position != NONE:
        row = replays["game"][0]
        raise ValueError(
            f"action {actions[0, row, position]} at position {position} of game {row} is illegal"
        )
    return Chances(cards[: replays["cards"][0]], rounds[: replays["rounds"][0]])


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
    rules, actions = Rules.resolve(rules, **rule_fields), np.asarray(actions)
    is_checked = isinstance(seeds, np.ndarray) and seeds.dtype == np.uint64
    seeds = np.array(seeds if is_checked else [check_seed(seed) for seed in seeds], np.uint64)
    if actions.ndim != 2 or seeds.shape != actions.shape[:1] or actions.dtype.kind not in "iu":
        raise ValueError(
            f"actions must be whole numbers, a row for each of the {seeds.size} seeds, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    chances = replay(rules, seeds[None], actions[None])
    average_showdowns(rules, chances.rounds, seeds[chances.rounds["game"]], _OTHER_SHOWDOWNS)
    return chances
