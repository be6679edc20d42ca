"""The constants of `counter`. experiments/tune_counter.py finds them."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Reading a hidden card. A tilt t weighs the number v by exp(-t * v).
    tilt_seen: float = 0.181  # Its owner has seen it,
    tilt_seen_per_turn: float = 0.003  # and has had turns in which to replace it.
    tilt_drawn: float = -0.065
    tilt_given: float = -0.220
    tilt_taken: float = 0.429
    tilt_caller: float = 0.529
    above_replaced: float = 1.182  # Log-odds against a kept number that is no lower than the one it replaced,
    above_refused: float = 2.411  # and against one that is higher than a number which its owner turned down.
    # Choosing a move, in points.
    learning_bonus: float = 0.042  # For replacing an unknown card with a known one.
    special_bonus: float = -0.227
    draw_bonus: float = 0.843
    draw_bonus_per_unknown: float = -0.031
    last_draw_bonus: float = 0.778
    swap_share: float = 0.969  # Of its worst card, that a drawn Swap is expected to shed.
    keep_margin: float = 0.000
    swap_margin: float = 0.335
    swap_known_bonus: float = 1.225
    swap_harm: float = 0.855  # The weight of the harm to the leading rival.
    # Calling: the lead that it needs.
    call_lead: float = 2.069
    call_lead_per_turn: float = -0.182
    call_lead_per_unknown: float = -0.164
    call_lead_per_rival: float = 1.727
    call_lead_per_point: float = 0.318  # Of its own sum.
    call_lead_per_gift: float = 0.685  # Per point by which the top discard is under the mean.
