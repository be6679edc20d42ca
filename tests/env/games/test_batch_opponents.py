"""A batch with fixed opponents, and all that a batch tells of its games."""

import numpy as np
import pytest

from helpers import CALL, VARIANTS, finished, never_calls, random_legal, snapshot, wander
from tsap_env import (
    Batch,
    Column,
    Event,
    Game,
    IllegalActionError,
    Record,
    Rules,
    bots,
    decode_observations,
    encode_observations,
)
from tsap_env._observation.vector import _encode_rows


def steps(batch, count):
    generator = np.random.default_rng(0)
    for _ in range(count):
        yield batch.step(random_legal(batch.masks, generator))


@pytest.mark.parametrize("opponents", [None, "counter", never_calls])
@pytest.mark.parametrize("rules", VARIANTS)
def test_every_reading_agrees_with_the_game_that_it_comes_from(rules, opponents):
    batch = Batch(rules, 3, 1, "forget:0.2", opponents=opponents, history=True)
    for _ in steps(batch, 60):
        game, seat = batch.game(2), batch.players[2]
        assert game.player == seat == batch.seats[2] == batch.ids[2] - 2 * rules.players
        assert np.array_equal(batch.observations[2], game.observe(seat))
        assert np.array_equal(batch.masks[2], game.action_mask(seat))
        assert np.array_equal(batch.hands[2], game.hands)
        assert batch.held[2] == (-1 if game.held is None else game.held)
        assert np.array_equal(batch.deck_counts[2], np.bincount(game.deck, minlength=13))
        assert tuple(batch.scores.totals[2]) == game.totals
        history, padded = game.history(seat), batch.histories[2]
        assert np.array_equal(padded[: len(history)], history)
        assert (padded[len(history) :, Column.EVENT] == Event.PADDING).all()
        assert batch.starts[2] == (
            not ((history[:, Column.SEAT] == 0) & (history[:, Column.ACTION] >= 0)).any()
        )
        assert decode_observations(batch.observations, rules).tobytes() == batch.knowledge.tobytes()
        assert np.array_equal(encode_observations(batch.knowledge), batch.observations)
        assert all(map(np.array_equal, bots.identify(batch.knowledge), (batch.ids, batch.starts)))
    record = Record.of(game)
    assert (record.seed, snapshot(record.replay())) == (batch.seeds[2], snapshot(game))
    assert list(record.actions) == [action for action in batch.actions[2] if action >= 0]


def test_observations_that_are_first_read_late_are_the_same():
    early, late = Batch(size=20, threads=2), Batch(size=20, threads=2)
    kept = early.observations
    for _ in range(2):
        list(steps(early, 30)), list(steps(late, 30))
        assert np.array_equal(kept, late.observations)


def test_a_history_of_fixed_length_has_the_last_rows_and_none_is_kept_unasked():
    short, whole, plain = (Batch(size=4, rounds=9, history=history) for history in (16, True, False))
    for batch in short, whole, plain:
        list(steps(batch, 40))
    assert np.array_equal(short.histories[1], whole.game(1).history(whole.players[1])[-16:])
    assert np.array_equal(plain.observations, whole.observations)
    for read in lambda: plain.histories, lambda: plain.game(0).history(0), lambda: Record.of(plain.game(0)):
        with pytest.raises(ValueError, match="history=True"):
            read()


@pytest.mark.parametrize("reward", ["win", "margin"])
@pytest.mark.parametrize("threads", [1, 2])
def test_restarting_by_itself_is_restarting_by_hand(reward, threads):
    options = {"size": 40, "reward": reward, "players": 3, "rounds": 2, "opponents": ["random", never_calls]}
    auto, manual = Batch(threads=threads, history=True, **options), Batch(autoreset=False, **options)
    generator, earned, games = np.random.default_rng(0), np.zeros((40, 3)), 0
    for _ in range(80):
        actions = random_legal(auto.masks, generator)
        result = auto.step(actions)
        assert all(map(np.array_equal, result, manual.step(actions)))
        over, scores = manual.dones, manual.scores
        earned += result.rewards
        assert np.array_equal(over, result.dones)
        assert np.array_equal(result.totals[over], scores.totals[over])
        assert np.array_equal(result.win_shares, scores.win_shares)
        assert earned == pytest.approx(scores.rewards, abs=1e-4)
        manual.reset(over)
        earned[over], games = 0, games + over.sum()
        assert np.array_equal(auto.observations, manual.observations)
    assert games > 40


def test_a_showdown_is_told_as_it_stood_before_chance():
    batch, seen = Batch(size=30, rounds=3, autoreset=True, history=True), 0
    generator = np.random.default_rng(0)
    for _ in range(40):
        before, actions = [batch.game(row) for row in range(30)], random_legal(batch.masks, generator)
        batch.step(actions)
        for row, hands, numbers, caller, index, totals, _ in zip(*batch.showdowns, strict=True):
            game, start = before[row], len(before[row].history(0))
            assert (index, tuple(totals), caller) == (game.round, game.totals, game.caller)
            assert np.array_equal(numbers, np.bincount(game.deck, minlength=13)[:10])
            game.step(actions[row])
            assert hands.ravel().tolist() == [e.card for e in game.events(0, start) if e.event == Event.SHOW]
            seen += 1
    assert seen > 30


def test_play_gives_the_same_games_inside_the_kernel_and_outside():
    class Outside:
        def act(self, observations, masks):
            return bots.make("threshold").act(observations, masks)

    sheets = []
    for agent in "threshold", Outside():
        batch = Batch(size=50, opponents="counter", autoreset=False)
        batch.reset(seed=3, deals=np.arange(50) // 2, seats=np.arange(50) % 2)
        assert np.array_equal(batch.seeds[::2], batch.seeds[1::2])
        batch.play(agent, np.arange(10))
        assert np.array_equal(batch.dones, np.arange(50) < 10)
        batch.play(agent)
        sheets.append(batch.scores)
    assert all(map(np.array_equal, *sheets))
    assert (sheets[0].win_shares.sum(axis=1) == 1).all()
    with pytest.raises(IllegalActionError, match="game 0 is over"):
        batch.step(np.zeros(50, int))


@pytest.mark.parametrize("names", ["", "ids", "starts", "histories", "starts, ids", "**more"])
def test_an_agent_gets_what_it_names(names):
    got, scope = [], {}
    source = f"def act(self, observations, masks, {names}): got.append(locals()); return masks.argmax(axis=1)"
    exec(source, {"got": got}, scope)
    agent = type("Agent", (), scope)()
    Batch(size=2, opponents=agent, seat=1, max_turns=1, deck=(5,) * 10 + (0, 0, 0))
    Game().ask(agent)
    expected = {"ids", "starts"} if "*" in names else set(names.replace(",", " ").split())
    for call in got[0], got[-1]:
        given = call.get("more", call).keys() - {"self", "observations", "masks"}
        assert given == expected
        assert all(len(call.get("more", call)[name]) == len(call["masks"]) for name in given)


def test_a_fork_goes_on_alone_in_its_games():
    batch = Batch(size=6, opponents="random")
    list(steps(batch, 3))
    before, fork = batch.observations.copy(), batch.fork([1, 4])
    assert np.flatnonzero(~fork.dones).tolist() == [1, 4]
    fork.play("hasty")
    assert fork.dones.all()
    assert np.array_equal(batch.observations, before)
    assert not batch.dones.any()


def test_a_batch_of_games_in_mid_play_has_their_futures_and_resamples_as_they_do():
    game = Game(Rules(players=3, rounds=2), 5, ["none", "perfect", "forget:0.5"])
    list(zip(range(20), wander(game, 5), strict=False))
    batch = Batch.of([game] * 3, history=True)
    batch.resample(1, [7, 8], [0, 1], fit_history=True)
    twins = [game.resample(1, 7, fit_history=True), game.resample(1, 8, fit_history=True), game]
    for row, twin in enumerate(twins):
        copy = finished(batch.game(row))
        assert snapshot(copy) == snapshot(finished(twin))
        assert np.array_equal(copy.history(None), twin.history(None))


def test_opponents_can_be_changed_between_steps():
    batch = Batch(size=200, opponents=never_calls, seat=0, autoreset=False)
    batch.set_opponents("hasty")
    batch.play(never_calls)
    assert (batch.scores.caller == 1).all()
    assert (batch.scores.call_turn == 1).all()


def test_after_an_opponent_fails_its_view_is_not_played_on():
    batch = Batch(size=2, opponents="counter", seat=0)
    batch.set_opponents(lambda observation, mask: CALL)
    with pytest.raises(IllegalActionError, match="<lambda>"):
        list(steps(batch, 9))
    with pytest.raises(RuntimeError, match="opponent failed"):
        next(steps(batch, 1))
    batch.reset()
    assert batch.masks[:, 0].all()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: Batch(seat=0), "need opponents"),
        (lambda: Batch(opponent_memory="none"), "need opponents"),
        (lambda: Batch(size=1).reset(seats=0), "needs opponents"),
        (lambda: Batch(size=1).set_opponents("hasty"), "no opponents"),
        (lambda: Batch(size=1).play("hasty"), "autoreset=False"),
        (lambda: Batch(history=0), "history"),
        (lambda: Batch(size=2).step([0, 0], [1, 1]), "different numbers"),
        (lambda: Batch(size=2).step([0], [-1]), "different numbers"),
        (lambda: Batch(size=2).reset(seed=[1, -1]), "seed must be"),
        (lambda: Batch(size=2).resample(2, 0), "seats must be"),
        (lambda: Batch(size=2).game(2), "row"),
        (lambda: Batch.of([Game(), Game(players=3)]), "same rules"),
        (lambda: decode_observations(np.zeros(5)), "413 floats"),
    ],
)
def test_misuse_is_named(use, message):
    with pytest.raises(ValueError, match=message):
        use()


def test_any_floats_decode_to_codes_in_range_and_bad_codes_are_not_encoded():
    noise = np.random.default_rng(0).normal(0, 1e3, Batch(size=50).observations.shape)
    noise[::2, ::3], noise[::3, ::2] = np.nan, np.inf
    knowledge = decode_observations(noise)
    assert encode_observations(knowledge).shape == noise.shape
    knowledge["cards"][7, 1, 2] = 100
    with pytest.raises(ValueError, match="out of its range"):
        encode_observations(knowledge)


@pytest.mark.parametrize("players", range(2, 7))
def test_encoding_writes_a_whole_vector_and_nothing_beside_it(players):
    batch = Batch(size=1, players=players, autoreset=False)
    generator = np.random.default_rng(players)
    while not batch.dones[0]:
        batch.step(random_legal(batch.masks, generator))
        rows = np.full((3, batch.observations.shape[1]), np.nan, np.float32)
        _encode_rows(batch.knowledge.copy(), rows[1:2])
        assert np.isnan(rows[::2]).all()
        assert np.array_equal(rows[1], batch.observations[0])
