"""The engine against the plain reference, move by move."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import DEFAULT_DECK, VARIANTS, wander
from reference import Reference
from tsap_env import Game, Rules


def codes(cards):
    return tuple(card.code for card in cards)


def assert_same_table(game, reference):
    assert game.hands == tuple(map(codes, reference.hands))
    assert (game.deck, game.discards) == (codes(reference.deck), codes(reference.discards))
    assert game.held == (reference.held and reference.held.code)
    assert (game.player, game.caller, game.round) == (reference.player, reference.caller, reference.round)
    assert game.legal_actions() == reference.legal_actions()
    assert (game.totals, game.wins) == (tuple(reference.totals), tuple(reference.wins))
    assert (game.round_scores, game.win_shares) == (reference.round_scores, reference.win_shares)
    cards = Counter([*sum(game.hands, ()), *game.deck, *game.discards, game.held])
    assert tuple(cards[code] for code in range(13)) == (game.rules.deck or DEFAULT_DECK)


def by_slot(reference, read):
    return tuple(
        tuple(read(card, seat, slot) for slot, card in enumerate(hand))
        for seat, hand in enumerate(reference.hands)
    )


def compare(rules, seed):
    game, reference = Game(rules, seed), Reference(rules, seed)
    for action in wander(game, seed):
        assert_same_table(game, reference)
        reference.step(action)
    assert_same_table(game, reference)
    return reference


@pytest.mark.parametrize("rules", VARIANTS)
def test_random_games(rules):
    reshuffles = sum(compare(rules, seed).reshuffles for seed in range(60))
    assert reshuffles or rules.deck is None


@st.composite
def any_rules(draw):
    players = draw(st.integers(2, 6))
    numbers = draw(st.lists(st.integers(0, 9), min_size=4 * players + 2, max_size=4 * players + 12))
    specials = draw(st.lists(st.integers(10, 12), max_size=len(numbers)))
    target = draw(st.sampled_from([{}, {"target_points": 60}, {"target_wins": 2}]))
    max_turns = draw(st.integers(1, 10))
    return Rules(
        players=players,
        deck=[(numbers + specials).count(code) for code in range(13)],
        open_cards=draw(st.booleans()),
        rounds=draw(st.integers(1, 4)),
        wrong_call_penalty=draw(st.integers(0, 100)),
        max_turns=max_turns,
        earliest_call=draw(st.just(1) | st.integers(1, max_turns)),
        **target,
    )


@given(any_rules(), st.integers(0, 2**64 - 1))
def test_any_rules(rules, seed):
    assert compare(rules, seed).win_shares


@pytest.mark.parametrize("rules", VARIANTS)
def test_perfect_memory_shows_exactly_what_was_seen(rules):
    for seed in range(4):
        game, reference = Game(rules, seed), Reference(rules, seed)
        for step, action in enumerate(wander(game, seed)):
            assert_perfect_view(game.view(step % rules.players), reference)
            reference.step(action)


def assert_perfect_view(view, reference):
    me = view.observer
    assert view.cards == by_slot(reference, lambda card, *_: card.code if me in card.seen_by else None)
    assert view.owner_has_seen == by_slot(reference, lambda card, seat, _: seat in card.seen_by)
    assert view.lay_at == by_slot(reference, lambda card, *_: reference.last_places[me].get(card))
    for name in "origin", "replaced", "swapped":
        assert getattr(view, name) == by_slot(reference, lambda card, *_, name=name: getattr(card, name))
    for name in "thrown", "passed", "totals", "wins":
        assert getattr(view, name) == tuple(getattr(reference, name))
    held = [reference.held] if reference.held else []
    assert view.held == (held[0].code if held and me == reference.player else None)
    unseen = [card for hand in reference.hands for card in hand if me not in card.seen_by]
    unseen = codes(unseen + reference.deck + (held if me != reference.player else []))
    assert view.unaccounted == tuple(unseen.count(code) for code in range(13))
    assert (view.top_discard, view.deck_size) == (reference.discards[-1].code, len(reference.deck))
    assert (view.player, view.caller, view.first_player) == (
        reference.player,
        reference.caller,
        reference.order[0],
    )
    assert (view.extra_moves, view.turn, view.round) == (
        reference.extra,
        min(reference.turns),
        reference.round,
    )
    assert view.phase == ("holding" if held else "pause" if reference.paused else "start")


@pytest.mark.parametrize("rules", VARIANTS)
def test_no_memory_shows_exactly_what_was_seen_since_the_last_decision(rules):
    def shown(card, _, slot):
        return card.code if game.player in card.fresh_for or (rules.open_cards and slot in (0, 3)) else None

    for seed in range(4):
        game, reference = Game(rules, seed, "none"), Reference(rules, seed)
        for action in wander(game, seed):
            assert game.view(game.player).cards == by_slot(reference, shown)
            reference.step(action)
