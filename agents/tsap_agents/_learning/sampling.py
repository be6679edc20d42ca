"""Which decisions each gradient step learns from, and how much each of them counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsap_agents._learning.rollout import Rollout
from tsap_agents._learning.team import Team

_KEEP_FACTOR = 4  # A decision whose action had probability p is kept with probability 4 (1 - p).


class Sample(NamedTuple):
    """This process's part of a minibatch. The weights and the moments are those of the whole."""

    rollout: Rollout
    rows: np.ndarray  # Into [step, game], flattened.
    weights: np.ndarray
    games: range | None = None  # Set if the rows are all the steps of these games.
    advantage_mean: float = 0.0
    advantage_std: float = 1.0


def draw_samples(
    rollouts: Sequence[Rollout],
    batch_size: int | None,
    sure_share: float,
    random: np.random.Generator,
    team: Team,
) -> list[Sample]:
    """One pass's minibatches, in random order. Every process of a team gets as many."""
    samples = []
    for rollout in rollouts:
        size = batch_size or rollout.values.size * team.size
        if sure_share == 1 or rollout.first_state is not None:
            samples += _whole_games(rollout, size / team.size)
        else:
            samples += _importance_samples(rollout, size, sure_share, random, team)
    samples = [samples[index] for index in random.permutation(len(samples))]
    sums = team.sum(np.array([_weighted_powers(sample) for sample in samples]))
    return [_normalized(sample, *of_sample) for sample, of_sample in zip(samples, sums, strict=True)]


def _whole_games(rollout: Rollout, size: float) -> list[Sample]:
    """All the steps of as many games as make about `size` decisions."""
    steps, games = rollout.values.shape
    count = min(max(round(steps * games / size), 1), games)
    spans = [range(games * part // count, games * (part + 1) // count) for part in range(count)]
    rows = [(games * np.arange(steps)[:, None] + np.array(span)).ravel() for span in spans]
    has_target = rollout.has_target.ravel()
    return [Sample(rollout, kept, has_target[kept], span) for kept, span in zip(rows, spans, strict=True)]


def _importance_samples(
    rollout: Rollout, size: int, sure_share: float, random: np.random.Generator, team: Team
) -> list[Sample]:
    """Few of the near-certain decisions, which teach little, weighted so that the gradient is unbiased."""
    chances = np.clip(_KEEP_FACTOR * (1 - np.exp(rollout.log_probs.ravel())), sure_share, 1)
    kept = np.flatnonzero(rollout.has_target.ravel() & (random.random(len(chances), np.float32) < chances))
    total = int(team.sum(np.array([len(kept)]))[0])
    count = max(round(total / size), 1)
    parts = map(np.sort, np.array_split(random.permutation(kept), count)) if total else ()
    nothing = Sample(rollout, np.zeros(1, int), np.zeros(1))  # The other processes still wait for this one.
    return [Sample(rollout, rows, 1 / chances[rows]) if len(rows) else nothing for rows in parts]


def _weighted_powers(sample: Sample) -> list[float]:
    advantages = sample.rollout.advantages.ravel()[sample.rows].astype(float)
    return [(sample.weights * advantages**power).sum() for power in (0, 1, 2)]


def _normalized(sample: Sample, weight: float, advantages: float, squares: float) -> Sample:
    weight = max(weight, 1)
    mean = advantages / weight
    std = max(squares / weight - mean**2, 0) ** 0.5
    return sample._replace(weights=sample.weights / weight, advantage_mean=mean, advantage_std=std)
