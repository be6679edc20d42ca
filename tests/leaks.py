"""Checks of what a server sent to a person who was playing, against the engine's own view of that seat."""

import json
from dataclasses import replace

from helpers import TAKE_TWO

# Every key that may be sent during play. A new one must be looked at before it is added here.
_KEYS = """
    agents id name thinks names en ru players memories max_record_bytes resumable is_open code error
    chance probability
    game you seats cat agent slots is_match other_rules step frames moves extra_moves turn is_over
    rules deck open_cards rounds target_points target_wins wrong_call_penalty max_turns earliest_call
    event kind is_move action seat slot card other_seat other_slot discarded
    board round cards face_up totals wins discards holder held caller scores round_winners winners
"""


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def check_no_leak(responses, record, you):
    """`responses` are the bodies, in order, up to the game's end. Returns how many frames were checked."""
    frames = []
    for body in responses:
        assert str(record.seed) not in body
        answer = json.loads(body)
        assert keys_in(answer) <= set(_KEYS.split())
        if "frames" in answer:
            is_whole = answer["frames"][0]["event"]["kind"] == "deal"
            assert not is_whole or answer["frames"][: len(frames)] == frames
            frames = answer["frames"] if is_whole else frames + answer["frames"]
    game = replace(record, memory=("perfect",) * record.rules.players).replay(0)
    actions, is_showdown = iter(record.actions), False
    for frame in frames:
        event, board, before = frame["event"], frame["board"], game.view(you)
        if event["is_move"]:
            game.step(next(actions))
            is_showdown = game.done or game.round != before.round
            is_public = event["kind"] in ("take", "discard") or (event["kind"], event["card"]) == (
                "draw",
                TAKE_TWO,
            )
            is_open = record.rules.open_cards and event["kind"] == "keep" and event["slot"] in (0, 3)
            assert event["card"] is None or event["seat"] == you or is_public or is_open
        is_showdown &= event["kind"] != "deal"
        view = game.view(you)
        if not is_showdown:
            assert board["cards"] == [list(hand) for hand in view.cards]
            assert board["held"] == view.held or event["kind"] == "reshuffle"
        elif event["is_move"]:  # The round's last move: the view after it is already of the showdown.
            known = {card for hand in before.cards for card in hand} | {event["card"], None}
            assert {card for hand in board["cards"] for card in hand} | {board["held"]} <= known
    assert next(actions, None) is None
    return len(frames)
