"""Records, transcripts and rendering."""

import io
import json
import re

import numpy as np
import pytest
from PIL import Image

import tsap_env
from helpers import CALL, DISCARD, DRAW, KEEP, SWAP, TAKE, VARIANTS, finished, play, snapshot, stacked
from tsap_env import Game, Record

HANDS = [(1, 2, 4, 4), (5, 6, 7, 8)]


@pytest.mark.parametrize("rules", VARIANTS)
def test_a_record_replays_exactly(rules, tmp_path):
    game = finished(Game(rules, 2**64 - 1, ["forget:0.25"] + ["none"] * (rules.players - 1)))
    Record.of(game).save(tmp_path / "game.json")
    record = Record.load(tmp_path / "game.json")
    assert record == Record.of(game)
    assert snapshot(record.replay()) == snapshot(game)
    assert record.transcript().isascii()
    assert record.transcript(0, "ru").count("\n") == record.transcript(0).count("\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_saved_by_an_editor_reads_the_same(encoding, tmp_path):
    record = Record.of(play(stacked(HANDS, 3), DRAW))
    (tmp_path / "game.json").write_text(
        json.dumps(json.loads(record.to_json()), indent=1), encoding, newline="\r\n"
    )
    assert Record.load(tmp_path / "game.json") == record


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"format_version": 3}, "newer"),
        ({"format_version": "1"}, "format_version"),
        ({"format": "other"}, "another kind"),
        ({"actions": [0, 0, 0, 15, 15]}, "position"),
        ({"actions": "0"}, "list"),
        ({"actions": [0], "seed": 99}, "checksum"),
        ({"rules": {"players": 9}}, "players"),
        ({"rules": {"jokers": 2}}, "jokers"),
        ({"memory": "some"}, "memory"),
        ({"seed": None}, "seed"),
    ],
)
def test_a_damaged_or_newer_record_is_refused_with_the_reason(change, reason):
    fields = json.loads(Record.of(play(Game(), DRAW)).to_json())
    with pytest.raises(ValueError, match=reason):
        Record.from_json(json.dumps(fields | change))


def test_a_cut_off_record_is_refused():
    with pytest.raises(ValueError, match="not JSON"):
        Record.from_json(Record.of(Game()).to_json()[:-9])


def test_a_resampled_game_has_no_record():
    with pytest.raises(ValueError, match="resampled"):
        Record.of(Game().resample(0, 0))


def test_a_transcript_tells_a_seat_only_what_it_saw():
    record = Record.of(play(stacked(HANDS, 3, [0]), TAKE + 2, CALL, DRAW, KEEP + 1))
    assert record.transcript(0).splitlines() == [
        "round 1: seat 0 moves first, and the discards start with the 3",
        "seat 0 sees the 1 in slot 0 and the 4 in slot 3",
        "seat 0 takes the 3 from the discards into slot 2, discarding the 4",
        'seat 0 calls "Tsap-Tsarapych!"',
        "seat 1 draws a card",
        "seat 1 puts it into slot 1, discarding the 6",
        "the cards are shown, and any special is replaced from the deck",
        "seat 0 has 1 2 3 4 and scores 10 (total 10)",
        "seat 1 has 5 0 7 8 and scores 20 (total 20)",
        "the game goes to seat 0",
    ]
    assert "seat 1 draws the 0" in record.transcript()


def test_the_text_shows_what_the_seat_knows_who_called_and_the_score():
    game = play(stacked(HANDS, 3, [9, 0]), DRAW, DISCARD, CALL, DRAW)
    assert tsap_env.render(game, 0).splitlines() == [
        "round 1, as seat 0 knows it",
        "slot       0     1     2     3",
        "seat 0   [ 1 ] [ ? ] [ ? ] [ 4 ]  points 0, wins 0  called",
        "seat 1   [ ? ] [ ? ] [ ? ] [ ? ]  points 0, wins 0  to move",
        "deck: 61   discards: [9]   drawn: [?]",
    ]
    assert "[ 5 ] [ 6 ] [ 7 ] [ 8 ]" in tsap_env.render(game)


def test_people_are_told_with_names_slots_from_one_and_the_replacements():
    game = play(
        stacked([(1, 2, 4, 4), (5, 6, SWAP, 8)], 3, [SWAP, SWAP, 0]), TAKE, CALL, DRAW, 16 + 4 * 2 + 3
    )
    style = {"names": ["", "Murka {0}"], "first_slot": 1, "you": 0}
    assert tsap_env.narrate(game.events(0), game.rules, **style) == [
        "round 1: you move first, and the discards start with the 3",
        "you see the 1 in slot 1 and the 4 in slot 4",
        "you take the 3 from the discards into slot 1, discarding the 1",
        'you call "Tsap-Tsarapych!"',
        "Murka {0} draws a card",
        "Murka {0} plays Swap: its slot 3 for your slot 4",
        "the cards are shown, and any special is replaced from the deck",
        "you have a Swap in slot 4: the Swap from the deck replaces it",
        "you have a Swap in slot 4: the 0 from the deck replaces it",
        "you have 3 2 4 0 and score 9 (total 9)",
        "Murka {0} has 5 6 4 8 and scores 23 (total 23)",
        "the game goes to you",
    ]
    assert tsap_env.render(game, 0, **style).splitlines()[:3] == [
        "round 1, as you know it",
        "slot        1     2     3     4",
        "You       [ 3 ] [ 2 ] [ 4 ] [ 0 ]  points 9, wins 1  called, winner",
    ]


@pytest.mark.parametrize(
    ("language", "third_person"), [("en", r"(you|and) \w+s\b| its "), ("ru", r"\w[еёи]т\b")]
)
def test_every_verb_agrees_with_you(language, third_person):
    lines = []
    for seed in range(8):
        game = finished(Game(seed=seed, open_cards=bool(seed % 2)), seed)
        lines += tsap_env.narrate(game.events(0), game.rules, language=language, you=0)
    own = [line for line in lines if line.startswith(("you ", "вы ")) and "replaces" not in line]
    assert len(own) > 50
    assert [line for line in own if re.search(third_person, line)] == []


@pytest.mark.parametrize("style", [{"names": ["one"]}, {"first_slot": 2}, {"you": 2}, {"language": "fr"}])
def test_a_bad_style_is_named(style):
    with pytest.raises(ValueError, match=next(iter(style))):
        tsap_env.render(Game(), **style)


def test_a_long_gif_is_refused_before_an_action_is_played():
    with pytest.raises(ValueError, match="at most 2,000 actions"):
        Record(tsap_env.Rules(), ("perfect",) * 2, 0, (CALL,) * 100_000).gif()


def test_a_notebook_shows_what_the_seat_to_move_sees():
    def shown(game):
        return np.asarray(Image.open(io.BytesIO(game._repr_png_())))

    game, over = play(Game(seed=1), TAKE, CALL, DRAW), finished(Game())
    assert np.array_equal(shown(game), tsap_env.render(game, 1, "rgb_array"))
    assert np.array_equal(shown(game), shown(game.resample(1, 0)))
    assert np.array_equal(shown(over), tsap_env.render(over, None, "rgb_array"))
