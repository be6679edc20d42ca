"""Records, transcripts and rendering."""

import json

import pytest

import tsap_env
from helpers import CALL, DISCARD, DRAW, KEEP, TAKE, VARIANTS, finished, play, snapshot, stacked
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
        ({"format_version": 2}, "newer"),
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
