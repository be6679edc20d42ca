"""95% intervals that hold at small sizes and near the bounds.

experiments/studies/interval_coverage.py measures them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

_PSEUDO_SAMPLES = 2  # At each bound, as in Agresti and Coull's interval for a proportion.
_RESAMPLES = 10_000
_NORMAL_REACH = 1.96  # Standard errors.


class Estimate(NamedTuple):
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float


@dataclass
class Tally:
    """Running sums over independent samples, such as deals."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, samples: np.ndarray) -> "Tally":
        self.count += len(samples)
        self.total += float(np.sum(samples))
        self.squares += float(np.sum(np.square(samples)))
        return self

    @property
    def mean(self) -> float:
        return self.total / self.count

    @property
    def variance(self) -> float:
        return max(self.squares - self.total * self.mean, 0.0) / max(self.count - 1, 1)

    def reach(self) -> float:
        """Half the width of Student's interval."""
        if self.count == 1:
            return math.inf
        return float(stdtrit(self.count - 1, 0.975)) * math.sqrt(self.variance / self.count)

    def estimate(self, floor: float = -math.inf, ceiling: float = math.inf) -> Estimate:
        """See `mean_interval`."""
        padded = Tally(self.count, self.total, self.squares)
        if math.isfinite(floor) and math.isfinite(ceiling):
            padded.add(np.repeat([floor, ceiling], _PSEUDO_SAMPLES))
        reach = padded.reach()
        return _within(self.mean, padded.mean - reach, padded.mean + reach, floor, ceiling)


def _within(mean: float, low: float, high: float, floor: float, ceiling: float) -> Estimate:
    values = mean, min(low, mean), max(high, mean)
    return Estimate(*(float(min(max(value, floor), ceiling)) for value in values))


def mean_interval(samples: ArrayLike, floor: float = -math.inf, ceiling: float = math.inf) -> Estimate:
    """The mean of independent samples, with its 95% interval.

    Give both bounds where the samples have them. The interval is then Student's after two made-up samples are
    added at each bound, so it holds for few samples and for rare outcomes: ten losses give 0 to 0.35, not
    0 to 0. Without both bounds it is plain Student's, which needs a mean that is about normal.

    Args:
        samples: one number for each independent unit, such as a deal. Average a deal's games first.
        floor: the least that a sample can be.
        ceiling: the most that a sample can be.

    Returns:
        A named tuple `(mean, low, high)`. The interval contains the mean and lies within the bounds.

    Raises:
        ValueError: there are no samples, or one is not a finite number within the bounds.

    Example:
        >>> mean, low, high = mean_interval([1, 0, 0.5, 1], floor=0, ceiling=1)
    """
    values = np.asarray(list(samples) if isinstance(samples, Iterator) else samples, float)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"samples must be a list of one or more numbers, not of shape {values.shape}")
    if not floor < ceiling:
        raise ValueError(f"floor must be below ceiling, not {floor} and {ceiling}")
    slack = 1e-6  # Shares that were summed in float32.
    bad = ~(np.isfinite(values) & (values >= floor - slack) & (values <= ceiling + slack))
    if bad.any():
        raise ValueError(f"samples must be finite numbers from {floor} to {ceiling}, not {values[bad][0]}")
    centre = float(values.mean())  # Sums of squares lose their digits far from zero.
    _, low, high = Tally().add(values - centre).estimate(floor - centre, ceiling - centre)
    return _within(centre, low + centre, high + centre, floor, ceiling)


def over_seeds(runs: Sequence[Sequence[float]], floor: float = 0.0, ceiling: float = 1.0) -> Estimate:
    """The mean of runs that differ only in their seed, each given as (mean, low, high) on deals of its own.

    The interval is Student's over the runs, whose spread holds the luck of the deals too. Runs may agree by
    chance, so it is never narrower than their own intervals allow.
    """
    means, lows, highs = np.array(runs, float).T
    tally = Tally().add(means)
    below, above = (max(tally.reach(), math.hypot(*(ends - means)) / len(means)) for ends in (lows, highs))
    return _within(tally.mean, tally.mean - below, tally.mean + above, floor, ceiling)


def stratified_bootstrap(groups: Sequence[Sequence[Sequence[float]]], weights: Sequence[float]) -> Estimate:
    """A weighted sum of the means of groups of runs. Each run is (mean, low, high), as in `over_seeds`.

    Runs are drawn again within their own group. With a few runs in a group, the percentiles of those sums
    give too narrow an interval. So each sum is divided by its own standard error: the symmetric bootstrap-t.
    A group of one run has no known spread, which makes the interval infinite.
    """
    random = np.random.default_rng(0)
    sums, variances = np.zeros((2, 1 + _RESAMPLES))
    # Sorted, so that no order of groups or runs changes the draws: b - a has the interval of a - b, mirrored.
    in_order = [sorted(tuple(run) for run in runs) for runs in groups]
    for runs, weight in sorted(zip(in_order, weights, strict=True)):
        means, lows, highs = np.array(runs, float).T
        samples = np.vstack([means, random.choice(means, (_RESAMPLES, len(means)))])  # The real one is first.
        sums += weight * samples.mean(axis=1)
        if len(means) > 1:  # Runs may agree by chance, but they vary at least by the luck of their deals.
            of_deals = np.mean(((highs - lows) / (2 * _NORMAL_REACH)) ** 2)
            variances += weight**2 * np.maximum(samples.var(axis=1, ddof=1), of_deals) / len(means)
    mean, errors, reach = float(sums[0]), np.sqrt(variances), math.inf
    if min(map(len, groups)) > 1:
        reach = float(errors[0] * max(np.quantile(np.abs(sums - mean) / errors, 0.95), _NORMAL_REACH))
    return Estimate(mean, mean - reach, mean + reach)
