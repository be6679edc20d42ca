"""The constants of `counter`. experiments/recipes/tune_counter.py finds them."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """The constants of `counter`, to vary it: `make("counter", tuning=Tuning(call_lead=4))`.

    The `tilt_` and `above_` fields say how it reads a hidden card, the `call_lead` fields how large a lead it
    wants before it calls, and the rest how it chooses a move. The source has a comment on each.
    """

    # Reading a hidden card. A tilt t weighs the number v by exp(-t * v).
    tilt_seen: float = 0.158  # Its owner has seen it,
    tilt_seen_per_turn: float = 0.024  # and has had turns in which to replace it.
    tilt_drawn: float = 0.001
    tilt_given: float = -0.340
    tilt_taken: float = 0.269
    tilt_caller: float = 0.301
    above_replaced: float = -0.772  # Log-odds against a kept number no lower than the one it replaced,
    above_refused: float = 2.261  # and against one that is higher than a number which its owner turned down.
    # Choosing a move, in points.
    learning_bonus: float = -0.121  # For replacing an unknown card with a known one.
    special_bonus: float = 0.728
    draw_bonus: float = 1.538
    draw_bonus_per_unknown: float = -0.309
    last_draw_bonus: float = 0.513
    swap_share: float = 1.261  # Of its worst card, that a drawn Swap is expected to shed.
    keep_margin: float = -5.399  # Below zero it bluffs: it keeps a worse card sooner than show a refusal.
    swap_margin: float = -1.671
    swap_known_bonus: float = 2.195
    swap_harm: float = 3.491  # The weight of the harm to the leading rival.
    # Calling: the lead that it needs.
    call_lead: float = 2.359
    call_lead_per_turn: float = -0.835
    call_lead_per_unknown: float = 0.248
    call_lead_per_rival: float = 4.602
    call_lead_per_point: float = 0.395  # Of its own sum.
    call_lead_per_gift: float = 0.720  # Per point by which the top discard is under the mean.
