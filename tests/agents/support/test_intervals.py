import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from tsap_agents import evaluate, mean_interval
from tsap_agents._evaluation.compare import with_seeds
from tsap_agents._evaluation.ratings import rate
from tsap_agents._support.intervals import over_seeds, stratified_bootstrap


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize("size", [1, 2, 3, 5, 10, 30, 100, 400])
@pytest.mark.parametrize(("usual", "rare", "floor"), [(0, 1, 0), (1, 0.5, 0), (0, 0.5, -1)])
def test_samples_of_two_values_are_covered_at_every_probability(size, usual, rare, floor):
    chances = np.concatenate([np.geomspace(1e-5, 0.01, 50), np.linspace(0.01, 0.999, 500)])
    truths = usual + (rare - usual) * chances
    ends = np.array([mean_interval([rare] * k + [usual] * (size - k), floor, 1) for k in range(size + 1)])
    covered = (ends[:, 1:2] <= truths) & (truths <= ends[:, 2:])
    assert (binom.pmf(np.arange(size + 1)[:, None], size, chances) * covered).sum(axis=0).min() >= 0.93


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_an_interval_contains_its_mean_and_stays_within_its_bounds(samples):
    mean, low, high = mean_interval(samples, 0, 1)
    assert 0 <= low <= mean <= high <= 1
    assert high > low
    assert mean == pytest.approx(np.mean(samples))


def test_without_bounds_and_at_large_sizes_it_is_students():
    assert mean_interval([1, 2, 3]) == pytest.approx((2, -0.48414, 4.48414), abs=1e-5)
    assert mean_interval(np.add([1, 2, 3], 1e9)).high - 1e9 == pytest.approx(4.48414, abs=1e-4)
    samples = np.random.default_rng(0).choice([0, 0.5, 1], 50_000, p=[0.2, 0.5, 0.3])
    assert mean_interval(samples, 0, 1) == pytest.approx(mean_interval(samples), abs=1e-5)


@pytest.mark.parametrize("arguments", [([],), ([[1, 2]],), ([np.nan],), ([2], 0, 1), ([0], 1, 0)])
def test_bad_samples_are_refused(arguments):
    with pytest.raises(ValueError, match="must be"):
        mean_interval(*arguments)


def test_a_weak_agent_is_covered_in_few_games():
    results = [evaluate("random", "counter", players=6, games=10, seed=seed) for seed in range(100)]
    assert np.mean([result.win_share == 0 for result in results]) > 0.5
    assert np.mean([result.ci_low <= 0.0345 <= result.ci_high for result in results]) >= 0.93


@pytest.mark.parametrize(
    ("runs", "games", "truth", "spread"), [(2, 5, 0.03, 0), (3, 400, 0.5, 0.05), (8, 20, 0.97, 0)]
)
def test_the_interval_over_seeds_covers(runs, games, truth, spread):
    generator = np.random.default_rng(0)

    def run():
        return mean_interval(generator.random(games) < generator.normal(truth, spread), 0, 1)

    assert np.mean([covers(over_seeds([run() for _ in range(runs)]), truth) for _ in range(500)]) >= 0.93


@pytest.mark.parametrize(
    ("runs", "spreads"), [((2, 8), (0.03, 0.003)), ((3, 3), (0.01, 0.01)), ((2, 1), (0.02, 0))]
)
def test_the_difference_of_groups_covers_their_seeds(runs, spreads):
    generator = np.random.default_rng(0)

    def difference():
        a, b = (generator.normal(0.5, spread, count) for count, spread in zip(runs, spreads, strict=True))
        return with_seeds(mean_interval(generator.normal(a.mean() - b.mean(), 0.05, 1_000), -1, 1), a, b)

    assert np.mean([covers(difference(), 0) for _ in range(1_000)]) >= 0.93


@pytest.mark.parametrize("games", [2, 20, 2_000])
@pytest.mark.parametrize("truth", [(-100, 20, 80), (-700, 100, 600)])
def test_ratings_are_covered_even_after_clean_sweeps(games, truth):
    generator, truth, pairs = np.random.default_rng(0), np.array(truth), [(0, 1), (1, 2), (2, 0)]
    shares = 1 / (1 + 3 * 10 ** ((truth[None] - truth[:, None]) / 400))
    assert rate(shares[..., None] + [0, -1e-5, 1e-5], pairs, 4, 10**6)[0] == pytest.approx(truth)
    covered = []
    for _ in range(300):
        entries = np.zeros((3, 3, 3))
        for pair in pairs:
            entries[pair] = mean_interval(generator.random(games) < shares[pair], 0, 1)
        _, low, high = rate(entries, pairs, 4, games)
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered, axis=0).min() >= 0.93


@pytest.mark.parametrize(
    ("seeds", "weights", "most"), [(5, [1, -1], 0.98), (3, [0.2] * 5, 0.98), (3, [1, -1], 0.995)]
)
def test_the_stratified_bootstrap_covers_the_truth_95_times_in_100(seeds, weights, most, monkeypatch):
    """With only six runs in all, it errs on the wide side."""
    monkeypatch.setattr("tsap_agents._support.intervals._RESAMPLES", 400)
    random, truths = np.random.default_rng(0), np.arange(len(weights))[:, None]
    covered = []
    for _ in range(600):
        means = random.normal(truths, 1 + truths, (len(weights), seeds))
        _, low, high = stratified_bootstrap(means[..., None] + [0, -0.1, 0.1], weights)
        covered.append(low <= truths[:, 0] @ weights <= high)
    assert 0.925 < np.mean(covered) < most


def test_runs_that_agree_by_chance_keep_the_width_of_their_own_intervals():
    assert stratified_bootstrap([[(0.5, 0.4, 0.6)] * 4], [2]) == pytest.approx((1, 0.9, 1.1))
