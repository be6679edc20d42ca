"""Transcripts: written, typed, and entered one answer at a time."""

import itertools

import pytest

from helpers import FIXTURES, VARIANTS, finished, wander
from tsap_env import Event, Game, Rules, text
from tsap_env._support.language import translated

ALL_RULES = [*VARIANTS, Rules(earliest_call=3, open_cards=True)]
OPENING = "you: first\nyou: see 3 7\npile 5\n"


def positions(game, seed, every):
    """The game at some of its decisions, and at its end."""
    for number, _ in enumerate(wander(game, seed)):
        if number % every == 0:
            yield game
    yield game


@pytest.mark.parametrize("rules", ALL_RULES, ids=range(len(ALL_RULES)))
def test_a_transcript_gives_back_the_information_state(rules):
    for seed, language in enumerate(("en", "ru")):
        for number, game in enumerate(positions(Game(rules, seed), seed, every=17)):
            seat = number % rules.players
            transcript = text.transcript(game, seat, language=language)
            assert Game.from_transcript(transcript).information_state(seat) == game.information_state(seat)
            redealt = game.resample(seat, number, fit_history=True)
            assert text.transcript(redealt, seat, language=language) == transcript


def test_a_transcript_passes_reshuffles_and_specials_that_were_put_back():
    kinds = set()
    for seed in range(8):
        game = finished(Game(deck=(1,) * 10 + (4, 2, 4), seed=seed), seed)
        assert Game.from_transcript(text.transcript(game, 1)).information_state(1) == game.information_state(
            1
        )
        kinds |= {(event.event, event.discarded is None) for event in game.events(1)}
    assert {(Event.RESHUFFLE, True), (Event.TURN_UP, True), (Event.REPLACE, False)} <= kinds


def test_the_stored_transcript_still_opens_and_is_still_written():
    stored = (FIXTURES / "transcript_1.txt").read_text("utf-8")
    game = Game.from_transcript(stored)
    assert game.rules == Rules(players=3, open_cards=True, wrong_call_penalty=7, rounds=3)
    assert text.transcript(game, 1) == stored
    assert game.totals == finished(Game(game.rules, seed=5), 5).totals


@pytest.mark.parametrize(
    "typed",
    [
        "YOU FIRST\r\n\r\n  You   see 3,7 \r\nPILE 5\rYou draws 1\nkeep 4\nRyzhik: Draw Take 2\nry keep 2 9",
        "\ufeffyou # a comment\nsee 3 7\npile 5\ndraw 1\nput 4 7\nend\ndraw take2\ndraw\nkeep 2, discard 9",
        "вы начинает\nвидно 3 7\nстопка 5\nтянуть 1\nоставить 4\nРыжик тянуть Возьми 2\nРЫЖИК оставить 2 9",
    ],
)
def test_a_typed_transcript_reads_like_a_clean_one(typed):
    assert text.transcript(Game.from_transcript(typed), 0).splitlines()[2:] == [
        *OPENING.splitlines(),
        "you: draw 1",
        "you: keep 4, discard 7",
        "you: end",
        "Ryzhik: draw Take 2",
        "Ryzhik: draw",
        "Ryzhik: keep 2, discard 9",
    ]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (OPENING + "take 1 4", "line 4, .*that card is the 3"),
        (OPENING + "Ryzhik: take 1 4", "it is your turn"),
        (OPENING + "call", "do not allow"),
        (OPENING + "take 5 4", '"5" is not a slot'),
        (OPENING + "draw 11", '"11" is not a card'),
        (OPENING + "draw 1 2", "one word too many"),
        (OPENING + "jump", '"jump" is not a player or a move'),
        (OPENING + "Dymka: draw", "at this table: you, Ryzhik"),
        (OPENING + "take 2\nend", "not finished. Which card goes"),
        (OPENING + "take 1\nRyzhik: draw 4", "cannot have seen"),
        (OPENING + "draw", "stops too early. Which card did you draw"),
        (OPENING + "players: 3", "must come before"),
        ("you: first\npile 5", "comes first. Which card is in your slot 1"),
        ("", "Who moves first"),
        ("players: 9", "players must be"),
        ("tsap-transcript: 2", "newer than"),
    ],
)
def test_an_impossible_transcript_is_refused_with_its_reason(lines, reason):
    with pytest.raises(ValueError, match=reason):
        Game.from_transcript(lines)


def test_stated_rules_must_agree_with_the_given_ones():
    assert Game.from_transcript(OPENING, players=3).rules == Rules(players=3)
    with pytest.raises(ValueError, match=r"players: 3.*already given as 2"):
        Game.from_transcript("players: 3\n" + OPENING, Rules())


def test_a_sixth_3_is_neither_offered_nor_accepted():
    transcript = "you: first\nsee 3 3\npile 3\ndraw 3\ndiscard\nRyzhik: discard 3\nyou: draw"
    assert [card for card in range(13) if card != 3] == [
        one.value for one in text.question(transcript).answers
    ]
    with pytest.raises(ValueError, match=r"no 3 is left.*has 5") as refusal:
        text.enter(transcript, "3")
    assert "всего их 5" in translated(refusal.value, "ru")


@pytest.mark.parametrize(("rules", "language"), [(Rules(), "en"), (Rules(players=3, open_cards=True), "ru")])
def test_a_whole_game_can_be_entered_with_the_offered_answers(rules, language):
    game = finished(Game(rules, seed=4), 4)
    rivals_draw = (": draw", ": тянуть")
    goal = [
        line
        for line in text.transcript(game, 1, language=language).splitlines()
        if not line.endswith(rivals_draw)
    ]
    goal = "".join(f"{line}\n" for line in goal)
    transcript = text.new_transcript(rules)
    while (asked := text.question(transcript, language=language)).kind != "over":
        longer = (text.enter(transcript, answer.text, language=language) for answer in asked.answers)
        (transcript,) = [one for one in longer if goal.startswith(one.rstrip())]
    assert transcript == goal
    assert (asked.seat, asked.game.totals) == (1, game.totals)


def test_a_rivals_usual_turn_takes_four_answers():
    transcript = "Ryzhik: first\nyou: see 3 7\npile 5\n"
    for answer in "keep", "2", "7", "end":
        asked = text.question(transcript)
        assert answer in [one.text for one in asked.answers]
        assert not asked.your_move
        transcript = text.enter(transcript, answer)
    assert text.question(transcript).your_move
    assert transcript.endswith("Ryzhik: keep 2, discard 7\nRyzhik: end\n")


def test_undo_drops_one_line_with_what_was_added_by_itself():
    states = [text.new_transcript(open_cards=True) + "# Friday\n"]
    answers = "you, 3 7, 1 2, 5, take 2 9, end, discard 4, end, draw 0, keep 3 8, call, discard 6"
    for answer in answers.split(", "):
        states.append(text.enter(states[-1], answer))
    assert states[-1].endswith("you: show 3 5 0 7\n")
    for before, after in itertools.pairwise(states):
        assert text.undo(after) == before
    assert text.undo(states[0]) == states[0]


def test_a_game_from_a_position_has_no_transcript():
    with pytest.raises(ValueError, match="history"):
        text.transcript(Game.from_position("1 ? ? 5", discards=3, caller=1), 0)
