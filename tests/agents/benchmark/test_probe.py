"""The probe, on agents whose memory is known."""

import numpy as np
import pytest

from tsap_agents import TrainConfig, probe, train
from tsap_agents._benchmark.probe import Shown
from tsap_agents.networks import Assessment
from tsap_env import CODES, Batch, Rules, bots, decode_observations

RULES = Rules(earliest_call=6)


class Notebook:
    """It plays as `counter`. Its state names the card last shown in each place, for so many turns."""

    def __init__(self, turns):
        self.turns, self.bot = turns, bots.make("counter", RULES)
        self.cards, self.shown_at = np.full((2, 10_000, 8), -1)

    def act(self, observations, masks):
        return self.bot.act(observations, masks)

    def assess(self, observations, masks, ids):
        knowledge = decode_observations(observations, RULES)
        visible, turn = knowledge["cards"][:, :2].reshape(-1, 8), knowledge["turn"][:, None]
        self.cards[ids] = np.where(visible < 0, self.cards[ids], visible)
        self.shown_at[ids] = np.where(visible < 0, self.shown_at[ids], turn)
        state = (self.cards[ids, :, None] == np.arange(CODES)) & (turn - self.shown_at[ids] <= self.turns)[
            ..., None
        ]
        return Assessment(np.eye(masks.shape[1])[self.act(observations, masks)], np.zeros(len(ids)), state)


class ImaginaryNotebook(Notebook):
    def assess(self, observations, masks, ids):
        assessed = super().assess(observations, masks, ids)
        return assessed._replace(state=1j * assessed.state)


def test_the_imaginary_half_of_a_state_is_read():
    assert probe(ImaginaryNotebook(turns=2), RULES, games=200)[0]["recall"] > 0.9


def test_a_run_is_probed_under_its_own_rules(tmp_path):
    config = TrainConfig(network="gru", memory="none", rules=RULES, steps=16, n_steps=16, curve_games=2)
    train(config, tmp_path, progress=False)
    assert probe(tmp_path, games=6) == probe(tmp_path, RULES, games=6)


def test_it_finds_how_long_a_card_is_kept_and_that_swaps_are_not_followed():
    rows = {(row["cards"], row["turns"]): row for row in probe(Notebook(turns=2), RULES, games=600)}
    assert all(rows["own", turns]["recall"] > 0.95 for turns in (0, 1, 2))
    for forgotten in rows["own", 3], rows["own", 4]:
        assert forgotten["recall"] < forgotten["chance"] + 0.06 < 0.35
    assert rows["swapped", 1]["ci_high"] < 0.6 and ("swapped", 0) not in rows
    assert rows["own", 0]["games"] == 300


@pytest.mark.parametrize("rules", [RULES, Rules(players=3, rounds=2, earliest_call=3)])
def test_the_cards_that_it_asks_about_are_those_that_a_perfect_memory_has(rules):
    forgetful, perfect = (
        Batch(rules, 64, memory=memory, opponents="counter") for memory in ("none", "perfect")
    )
    shown, swaps = Shown.nothing(64, 4 * rules.players), 0
    for _ in range(40):
        shown = shown.updated(forgetful.knowledge, np.ones(64, bool))
        assert (shown.cards == perfect.knowledge["cards"][:, : rules.players].reshape(64, -1)).all()
        assert (perfect.knowledge["swapped"][:, : rules.players].reshape(64, -1)[shown.swapped] >= 0).all()
        swaps += shown.swapped.sum()
        actions = perfect.ask("counter")
        forgetful.step(actions), perfect.step(actions)
    assert swaps > 100


def test_our_recurrent_agent_recalls_its_cards_and_follows_swaps():
    rows = [row for row in probe("recurrent", games=3_000) if row["turns"] == 2]
    assert [row["cards"] for row in rows if row["ci_low"] > row["chance"] + 0.1] == ["own", "swapped"]


def test_an_agent_without_a_state_is_refused():
    with pytest.raises(ValueError, match="counter has no recurrent state"):
        probe("counter", games=2)
