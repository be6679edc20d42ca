"""A belief reads a seat's history alone, deals games that fit it, and learns what choices say."""

import importlib
import json
import pickle

import numpy as np
import pytest
import safetensors.numpy

from helpers import CALL, DISCARD, DRAW, END, FIXTURES, KEEP, ROOT, VARIANTS, finished, play, stacked, wander
from tsap_agents import Belief
from tsap_agents._search.belief_deals import deal_copies, new_scratch
from tsap_agents._search.belief_fit import examples
from tsap_env import NUMBERS, Batch, Game, decode_observations, encode_action


@pytest.mark.parametrize("rules", VARIANTS)
def test_every_deal_fits_the_history_and_the_chances_keep_what_was_seen(rules):
    belief, game = Belief.shipped(rules), Game(rules, 2)
    for step, _ in zip(range(150), wander(game, 2), strict=False):
        if step % 7:
            continue
        seat = step % rules.players
        for twin in belief.sample(game.history(seat), 2, seed=step):
            cards = [
                *np.ravel(twin.hands),
                *twin.deck,
                *twin.discards,
                *[twin.held] * (twin.held is not None),
            ]
            assert tuple(np.bincount(cards, minlength=13)) == rules.copies
            assert np.array_equal(twin.history(seat), game.history(seat))
            assert np.array_equal(twin.observe(seat), game.observe(seat))
            rival = (seat + 1) % rules.players
            assert Game.from_history(twin.history(rival), rules).view(rival) == twin.view(rival)
        chances = belief.probabilities(game.history(seat))
        truth = np.take_along_axis(chances, np.roll(game.hands, -seat, axis=0)[..., None], 2)[..., 0]
        seen = decode_observations(game.observe(seat), rules)["cards"][: rules.players] >= 0
        assert np.allclose(chances.sum(2), 1)
        assert (truth[seen] == 1).all() and (truth > 0).all()
    assert (belief.probabilities(finished(game).history(0)).argmax(2) == game.hands).all()


@pytest.mark.parametrize("rules", VARIANTS[:3])
def test_a_true_games_hidden_cards_change_nothing(rules):
    belief, game, seeds = Belief.shipped(rules), Game(rules, 5), np.arange(3)
    for step, _ in zip(range(60), wander(game, 5), strict=False):
        twins = game, game.resample(1, step, fit_history=True)
        one, other = (belief._deal(twin._games, twin._log, 1, seeds, keep_logs=False)[0] for twin in twins)
        assert all(np.array_equal(one[name], other[name]) for name in ("hands", "held"))


def test_the_network_deals_with_the_chances_that_training_gives_it():
    belief, batch = Belief.shipped(players=3), Batch(players=3, size=8, history=True)
    for _ in range(14):
        batch.step(batch.ask("counter"))
    for row in range(batch.size):
        games, logs = batch._games[row : row + 1], batch._logs[row : row + 1]
        readings, dealt = belief._read(games, logs, games["player"]), np.zeros((25, 13))
        deal_copies(games, logs, readings, belief._layers, np.zeros(1, np.uint64), new_scratch(), dealt)
        units, pools, _ = examples(batch, np.array([row]))
        for number, (weight, bias) in enumerate(belief._weights):
            units = (units.clip(0) if number else units) @ weight.T.astype(float) + bias
        odds = pools * np.exp(units)
        has_clues = readings["hidden"]["cards"]["has_clues"][0]
        assert dealt[has_clues] == pytest.approx(odds / odds.sum(1, keepdims=True), abs=1e-4)


def test_the_shipped_belief_reads_a_call_and_a_swap():
    def mean_card(place, *actions):
        game = play(stacked([[4, 5, 5, 4], [1, 5, 5, 2]], 8, [9, 7, 10]), DRAW, DISCARD, END, *actions)
        numbers = Belief.shipped().probabilities(game.history(0))[place][:NUMBERS]
        return numbers @ np.arange(NUMBERS) / numbers.sum()

    assert mean_card((1, 0), DRAW, DISCARD, CALL) < mean_card((1, 0), DRAW, DISCARD, END) - 1
    assert mean_card((0, 1), DRAW, DISCARD, END, DRAW, DISCARD, END) == pytest.approx(4.5, abs=0.7)
    game = play(stacked([[4, 5, 5, 4], [9, 5, 5, 2]], 8, [9, 10]), DRAW, DISCARD, END, DRAW)
    game.step(encode_action("swap", 0, 1, 1))
    assert Belief.shipped().probabilities(game.history(0))[0, 1, 6:NUMBERS].sum() > 0.6


def test_the_samples_have_the_stated_chances_and_a_seed_repeats_them():
    belief, history = Belief.shipped(), play(Game(seed=7), 1, END, 2, CALL).history(0)
    hands = np.array([game.hands for game in belief.sample(history, 3_000, seed=1)])
    assert np.eye(13)[hands].mean(0) == pytest.approx(belief.probabilities(history), abs=0.04)
    assert [game.hands for game in belief.sample(history, 5, seed=1)] == [
        tuple(map(tuple, h)) for h in hands[:5]
    ]
    assert belief.sample(history, 0) == []


class KeepsOdd:
    """It keeps an odd number in slot 1, and calls at once. No belief about low cards would guess that."""

    def act(self, observations, masks):
        held = decode_observations(observations)["held"]
        wanted = np.where(held < 0, DRAW, np.where((held % 2 == 1) & (held < NUMBERS), KEEP + 1, DISCARD))
        return np.where(masks[:, CALL], CALL, np.where(masks[:, END], END, wanted))


def test_a_fitted_belief_learns_the_agents_habit_and_survives_saving(tmp_path):
    belief = Belief.fit(KeepsOdd(), decisions=150_000)
    history = play(stacked([[1, 2, 3, 4], [5, 6, 7, 8]], 9, [3]), DRAW, KEEP + 1, CALL).history(1)
    assert belief.probabilities(history)[1, 1, 1:NUMBERS:2].sum() > 0.9
    belief.save(tmp_path / "new" / "odd.safetensors")
    for twin in Belief.load(tmp_path / "new" / "odd.safetensors"), pickle.loads(pickle.dumps(belief)):
        assert np.array_equal(twin.probabilities(history), belief.probabilities(history))
    with pytest.raises(ValueError, match="fitted for 2 players, not 3"):
        Belief.load(tmp_path / "new" / "odd.safetensors", players=3)


def test_a_stored_belief_gives_the_chances_that_it_gave():
    belief, game = Belief.load(FIXTURES / "belief_v1.safetensors"), Game(seed=3)
    means = [belief.probabilities(game.history(0))[1] @ np.arange(13) for _ in wander(game, 3)]
    assert np.allclose(means, json.loads((FIXTURES / "belief_v1.json").read_text()), atol=0.02)


def test_a_damaged_or_newer_file_and_an_impossible_history_are_refused(tmp_path):
    path, stored = tmp_path / "belief.safetensors", (FIXTURES / "belief_v1.safetensors").read_bytes()
    for content, message in [
        (stored[:-9], "missing or damaged"),
        (stored.replace(b'version\\": 1', b'version\\": 2'), "newer"),
        (stored.replace(b'\\"rules', b'\\"tules'), "damaged"),
        (stored[:-2] + np.float16("nan").tobytes(), "finite"),
        (safetensors.numpy.save({"a": np.zeros(1)}), "damaged"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            Belief.load(path)
    with pytest.raises(ValueError, match=r"event 9 .* impossible"):
        Belief.shipped().probabilities(Game(players=3).history(0))


def test_the_study_finds_the_shipped_belief_better_than_a_uniform_deal(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "experiments" / "studies")
    cards = importlib.import_module("belief_quality").losses(Belief.shipped(), "champion-v2", 300)
    uniform, believed = cards[cards[:, 1] > 0, 2:].mean(0)
    assert believed < uniform - 0.15
