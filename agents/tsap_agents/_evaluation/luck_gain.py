"""How much a correction for luck narrowed an interval."""

import warnings

from tsap_agents._support.intervals import Tally

_FEWEST_DEALS = 500  # With fewer, the gain itself is too noisy to warn about.
_LEAST_USEFUL_GAIN = 1.1


class NoGainWarning(UserWarning):
    """Correcting for luck did not narrow an interval."""


def gain_of(plain: Tally, corrected: Tally, floor: float) -> float:
    """The ratio of the squared widths of two intervals."""
    before, after = (tally.estimate(floor, 1.0) for tally in (plain, corrected))
    return ((before.high - before.low) / (after.high - after.low)) ** 2 if after.high > after.low else 1.0


def warn_if_no_gain(gain: float | None, deals: int) -> None:
    if gain is None or deals < _FEWEST_DEALS or gain >= _LEAST_USEFUL_GAIN:
        return
    if abs(gain - 1) > 1e-4:  # At exactly 1 there was no luck to take out, as when an agent meets itself.
        message = (
            f"correct_luck does not help these rules and agents: it is worth {gain:.2f} times the games. "
            "The result is still unbiased" + (", but its interval is narrower without it" if gain < 1 else "")
        )
        warnings.warn(message, NoGainWarning, stacklevel=3)
