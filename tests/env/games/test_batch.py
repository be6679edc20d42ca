import copy
import multiprocessing
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from helpers import END, VARIANTS, random_legal
from reference import Reference
from tsap_env import Batch, Game, IllegalActionError, Rules
from tsap_env._games.stepping import advance_together
from tsap_env._support.jit import kernel
from tsap_env._support.workers import Workers, offer_all


def run(batch, steps=60):
    generator, seen = np.random.default_rng(0), []
    for _ in range(steps):
        result = batch.step(random_legal(batch.masks, generator))
        seen.append(
            b"".join(array.tobytes() for array in (*result, batch.observations, batch.masks, batch.players))
        )
    return seen


@pytest.mark.parametrize("reward", ["win", "margin"])
@pytest.mark.parametrize("rules", VARIANTS)
def test_game_zero_is_the_game_of_that_seed_with_the_right_payoffs(rules, reward):
    batch, game, reference = (
        Batch(rules, 3, 9, "forget:0.2", reward),
        Game(rules, 9, "forget:0.2"),
        Reference(rules, 9),
    )
    generator, earned = np.random.default_rng(1), np.zeros(rules.players)
    while not game.done:
        assert batch.players[0] == game.player
        assert np.array_equal(batch.observations[0], game.observe(game.player))
        assert np.array_equal(batch.masks[0], game.action_mask(game.player))
        actions = random_legal(batch.masks, generator)
        result = batch.step(actions)
        game.step(actions[0])
        reference.step(actions[0])
        earned += result.rewards[0]
        assert result.dones[0] == game.done
    wins = (rules.players * np.array(game.win_shares) - 1) / (rules.players - 1)
    assert earned == pytest.approx(wins if reward == "win" else reference.margins, abs=1e-4)
    assert (tuple(result.totals[0]), tuple(result.win_shares[0])) == (game.totals, game.win_shares)
    assert batch.masks[0].any()


def test_seeds_games_and_episodes_share_no_deals():
    decks = set()
    for seed in 0, 1:
        batch = Batch(size=200, seed=seed)
        run(batch)
        decks |= set(batch.seeds.tolist()) | set(Batch(size=200, seed=seed).seeds.tolist())
    assert len(decks) == 800


def test_the_shuffle_is_fair():
    first_cards = Batch(size=20_000).hands[:, 0, 0]
    assert np.bincount(first_cards) / 20_000 == pytest.approx(np.array([5] * 10 + [8, 7, 7]) / 72, abs=0.008)


@pytest.mark.parametrize(
    "actions", [[0, 0, END], [0, 0, -32], [0, 0, 32], [0, 0], [[0], [0], [0]], [0.0] * 3, [False] * 3]
)
def test_one_bad_action_leaves_every_game_as_it_was(actions):
    batch = Batch(size=3)
    with pytest.raises(IllegalActionError):
        batch.step(actions)
    assert run(batch) == run(Batch(size=3))


@pytest.mark.parametrize(
    "options", [{"size": 0}, {"size": 10**12}, {"reward": "score"}, {"threads": 0}, {"seed": -1}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=repr(*options.values())):
        Batch(**options)


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_do_not_change_the_results(threads):
    assert run(Batch(Rules(players=3), 4, threads=threads)) == run(Batch(Rules(players=3), 4))


def share_a_step(workers, helper_does):
    """Stand in for the stepping kernel: the caller offers the parts, takes none, and waits for them."""

    def work(tickets, first_part):
        if first_part == 0:
            offer(tickets)
            deadline = time.monotonic() + 60
            while tickets.any() and time.monotonic() < deadline:
                time.sleep(0.001)
            assert not tickets.any()
        else:
            while not tickets.all():
                time.sleep(0.001)
            helper_does(tickets)

    workers.run(work)


@kernel
def offer(tickets):
    offer_all(tickets)


def test_a_helper_thread_does_its_share_of_the_real_kernel(monkeypatch):
    batch, alone, threads = Batch(size=64, threads=2), Batch(size=64), []

    def only_helpers_work(tickets, first_part, *arguments):
        if first_part:
            threads.append(threading.current_thread())
            while not tickets.all():
                time.sleep(0.001)
            advance_together(tickets, first_part, *arguments)
        else:
            offer(tickets)
            deadline = time.monotonic() + 60
            while tickets.any() and time.monotonic() < deadline:
                time.sleep(0.001)

    monkeypatch.setattr("tsap_env._games.runner.advance_together", only_helpers_work)
    batch.observations, alone.observations  # noqa: B018 (new arrays, so that a new helper starts)
    assert run(batch, 1) == run(alone, 1)
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


def test_a_helpers_exception_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        share_a_step(Workers(2), lambda tickets: 1 / 0)


def test_helpers_that_have_slept_or_serve_other_batches_change_nothing():
    def with_pauses(threads):
        batch, seen = Batch(size=300, threads=threads), []
        for _ in range(5):
            seen += run(batch, 20)
            time.sleep(0.02)
        return seen

    with ThreadPoolExecutor(3) as pool:
        alone, *shared = pool.map(with_pauses, [1, 2, 2])
    assert shared == [alone, alone]


def test_a_result_outlives_later_steps():
    batch, generator = Batch(size=50), np.random.default_rng(0)
    results = [batch.step(random_legal(batch.masks, generator)) for _ in range(20)]
    assert len({result.totals.tobytes() for result in results}) > 10
    assert not any(part[~result.dones].any() for result in results for part in result)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_has_the_same_future(duplicate):
    batch = Batch(size=8, threads=2)
    run(batch, 5)
    twin = duplicate(batch)
    assert run(twin) == run(batch)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_threaded_batch_works_in_a_forked_child():
    batch = Batch(size=8, threads=2)
    run(batch, 5)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(run, [batch]).get(60) == run(batch)
