"""`with_search`, "champion-search", and the search in `exploit`."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest

from helpers import CALL, DISCARD, DRAW, END, KEEP, play, stacked
from tsap_agents import Belief, TrainConfig, cross, evaluate, exploit, load, small_game, with_search
from tsap_agents._search.position import Model, Position, Simulator
from tsap_agents._search.race import Prior, race
from tsap_env import Action, Batch, Column, Event, Game, IllegalActionError, Memory, Record, Rules, bots

pytestmark = pytest.mark.filterwarnings("ignore:.*was trained for")

TABLES = [
    {},
    {"players": 3, "open_cards": True},
    {"players": 6},
    {"target_points": 60, "wrong_call_penalty": 10},
    {"players": 4, "target_wins": 2, "earliest_call": 3},
    {"deck": [2] * 7 + [0] * 3 + [1] * 3, "earliest_call": 6},  # It is soon reshuffled.
]


class InPython:
    def __init__(self, agent):
        self.agent = agent

    def act(self, observations, masks):
        return self.agent.act(observations, masks)


def midgame(**rules):
    """A game of counter's in which nobody has called yet; a match is in its second round."""
    game = Game(seed=4, **rules)
    while game.round == 0 and game.rules.round_limit > 1:
        game.step(game.ask("counter"))
    while game.view(0).turn < max(2, game.rules.earliest_call - 1):
        action = game.ask("counter")
        game.step(Action.END if action == Action.CALL else action)
    return game


def position(agent, game, seed=0, **options):
    model = Model(agent, game.rules, Belief.shipped(game.rules), **options)
    return Position(Simulator(model), game.history(game.player), seed)


def assessed(agent, game):
    seat = game.player
    return agent.assess(
        game.observe(seat)[None], game.action_mask(seat)[None], histories=game.history(seat)[None]
    )


@pytest.mark.parametrize("belief", [None, "exact"])
@pytest.mark.parametrize("rules", TABLES)
def test_redealing_the_hidden_cards_changes_nothing(rules, belief):
    game = midgame(**rules)
    twin = game.resample(game.player, 1, fit_history=True)
    agent, other_seed = (
        with_search("champion-v2", game.rules, seed, rollouts=128, belief=belief) for seed in (0, 1)
    )
    one, other = assessed(agent, game), assessed(agent, twin)
    assert (twin.hands, twin.deck) != (game.hands, game.deck)
    assert np.array_equal(one.probabilities, other.probabilities) and one.values == other.values
    assert game.ask(agent) == twin.ask(agent) == one.probabilities.argmax()
    assert assessed(other_seed, game).values != one.values


def test_a_move_depends_on_neither_its_batch_nor_the_threads_nor_a_pickle():
    batch, champion = Batch(size=24, history=True), load("champion-v2")
    for _ in range(4):
        batch.step(batch.ask(champion))
    alone, shared = (with_search(champion, rollouts=256, threads=threads) for threads in (1, 3))
    actions = batch.ask(shared).tolist()
    assert actions == [batch.game(row).ask(pickle.loads(pickle.dumps(alone))) for row in range(24)]
    assert actions != batch.ask(champion).tolist() == batch.ask(with_search(champion, rollouts=0)).tolist()


@pytest.mark.parametrize(("name", "memory"), [("counter", "forget:0.3"), ("champion-v2", "perfect")])
@pytest.mark.parametrize("rules", TABLES)
def test_compiled_playouts_are_those_that_python_plays(rules, name, memory):
    game = midgame(**rules)
    agent, moves = load(name, game.rules), np.array(game.legal_actions()[:3])
    compiled, python = (position(one, game, memory=Memory.parse(memory)) for one in (agent, InPython(agent)))
    assert compiled._simulator.compiled and not python._simulator.compiled
    shares = compiled.play_out(moves, 40)
    assert np.array_equal(shares, python.play_out(moves, 40)) and shares.std() > 0


@pytest.mark.slow
@pytest.mark.parametrize("sample", [False, True])
def test_the_exact_belief_foretells_what_real_games_with_that_history_win(sample):
    rules = small_game("specials")
    agent = load("champion-v2", rules, sample=sample)
    batch = Batch(rules, 150_000, opponents=agent, seat=1, history=True, autoreset=False)
    histories = batch.histories
    _, firsts, groups, sizes = np.unique(
        histories.reshape(batch.size, -1).view(f"V{histories[0].nbytes}").ravel(), True, True, True
    )
    common = np.argsort(-sizes)[:12]
    games = [batch.game(firsts[group]) for group in common]
    batch.play(agent)
    real = [batch.scores.win_shares[groups == group, 1].mean() for group in common]
    exact, learned = (
        [position(agent, game, is_exact=is_exact).play_out(np.array([-1]), 2_048).mean() for game in games]
        for is_exact in (True, False)
    )
    errors = np.sqrt(0.25 / sizes[common] + 0.25 / 2_048)
    assert np.abs((np.array(exact) - real) / errors).max() < 3
    assert np.abs((np.array(learned) - real) / errors).max() > 3


class Witness:
    """Plays as counter. It checks that it is shown each decision once, with its true history."""

    def __init__(self):
        self.counter, self.decisions = bots.make("counter"), {}

    def act(self, observations, masks, ids, starts, histories):
        for name, is_first, history, observation in zip(ids, starts, histories, observations, strict=True):
            history = history[history[:, Column.EVENT] != Event.PADDING]
            made = np.sum((history[:, Column.SEAT] == 0) & (history[:, Column.ACTION] >= 0))
            assert made == (0 if is_first else self.decisions[name])
            self.decisions[name] = made + 1
            game = Game.from_history(history)
            assert np.array_equal(game.observe(game.player), observation)
        return self.counter.act(observations, masks)


@pytest.mark.parametrize("belief", [None, "exact"])
def test_an_agent_with_a_memory_is_shown_the_past_of_each_deal_and_keeps_its_own(belief):
    witness, game = Witness(), Game(seed=2)
    agent, calls = with_search(witness, rollouts=16, belief=belief), 0
    while calls < 5:
        game.step(game.ask(agent))
        calls += 1
    assert sum(witness.decisions.values()) == calls


@pytest.mark.slow
def test_the_gains_of_its_moves_add_up_to_what_it_wins():
    agent = with_search("hasty", rollouts=128)
    result = evaluate(agent, "hasty", games=2_000, per_game=True, correct_luck=True)
    gains = [agent.gain_in(result.per_game.record(row), row % 2) for row in range(600)]
    assert 0.5 + np.mean(gains) == pytest.approx(result.win_share, abs=0.02)
    assert result.ci_low > 0.55


@pytest.mark.parametrize("agent", ["recurrent", lambda observation, mask: int(np.flatnonzero(mask)[-1])])
def test_any_agent_finds_the_plain_move(agent):
    game = stacked([(9, 0, 0, 1), (5, 5, 5, 5)], 8, [0], max_turns=1)
    searcher = with_search(agent, game.rules, rollouts=512)
    game.ask(searcher)  # A recurrent agent must be shown every decision.
    assert play(game, DRAW).ask(searcher) == KEEP


def noisy(worths, spent):
    random = np.random.default_rng(0)

    def play_out(actions, count):
        spent.append(len(actions) * count)
        return random.normal(worths[actions], 0.2, (count, len(actions))) + random.normal(0, 0.4, (count, 1))

    return play_out


def test_the_race_follows_clear_evidence_and_else_the_policy_within_its_effort():
    probabilities, masks = np.array([0.9, 0.05, 0.05, 0.0]), np.arange(4) < 3
    prior, spent = Prior.of(probabilities, masks, is_policy=True), []
    assert race(noisy(np.array([0, 0, 0.1, 9]), spent), prior, 10**6).argmax() == 2
    assert sum(spent) < 10_000
    alike = noisy(np.zeros(4), spent)
    for _ in range(20):
        spent.clear()
        assert race(alike, prior, 50).argmax() == 0
        assert 0 < sum(spent) <= 50
    sure = Prior.of(np.array([1, 1e-20, 1e-20, 0]), masks, is_policy=True)
    assert race(None, sure, 1_000).argmax() == 0


def test_memory_does_not_grow_with_the_effort():
    now, peaks = position(load("hasty"), Game()), []
    now.play_out(np.array([0]), 1)
    for count in 4_096, 65_536:
        tracemalloc.start()
        now.play_out(np.array([0, 1]), count)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0] < 16 * 2**20


@pytest.mark.parametrize(
    "keywords", [{"rollouts": -1}, {"rollouts": 1.5}, {"belief": "true"}, {"threads": 0}, {"memory": "some"}]
)
def test_bad_arguments_are_named(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        with_search("counter", **keywords)


def test_what_cannot_be_searched_is_refused_or_told():
    agent, game = with_search("counter"), Game()
    observations, masks = game.observe(0)[None], game.action_mask(0)[None]
    with pytest.raises(ValueError, match="history"):
        agent.act(observations, masks)
    with pytest.raises(ValueError, match="mask"):
        agent.act(observations, np.ones_like(masks), histories=game.history(0)[None])
    with pytest.raises(IllegalActionError, match="search"):
        game.ask(with_search(lambda observation, mask: Action.DRAW))


@pytest.mark.parametrize("hand", ["1 ? ? 5", "1 2 ? 5"])
def test_a_position_in_mid_game_is_refused_with_the_way_to_give_its_past(hand):
    described = Game.from_position(hand, discards=3, turn=3)
    with pytest.raises(ValueError, match=r"Give the game's past with Game\.from_transcript"):
        described.ask(with_search("counter"))
    with pytest.raises(ValueError, match="Give the game's past"):
        assessed(load("champion-search"), described)


@pytest.mark.parametrize("memory", ["none", "forget:0.5"])
def test_a_search_never_uses_what_its_seat_has_forgotten(memory):
    agent = with_search("counter", rollouts=16, memory=memory)
    for measure in (
        lambda: evaluate(agent, games=2, memory=memory),
        lambda: evaluate("hasty", "champion-search", games=2, opponent_memory=memory),
        lambda: evaluate(cross(agent, "counter"), games=20, memory=memory),
        lambda: Batch(size=20, memory=memory, history=True, autoreset=False).play(agent),
    ):
        with pytest.raises(ValueError, match="only with a perfect memory"):
            measure()


@pytest.mark.parametrize("rules", [{}, {"players": 3, "rounds": 2}])
def test_the_agent_under_a_search_is_shown_what_its_own_memory_setting_shows(rules):
    shown = []

    def noting(observation, mask):
        shown.append(observation.copy())
        return CALL if mask[CALL] and len(shown) % 7 == 0 else int(mask.argmax())

    agent = with_search(noting, rollouts=0, memory="none", **rules)
    perfect, forgetful = Game(seed=3, **rules), Game(seed=3, memory="none", **rules)
    while not perfect.done:
        action = perfect.ask(agent)
        assert np.array_equal(shown[-1], forgetful.observe(forgetful.player))
        perfect.step(action), forgetful.step(action)
    assert len(shown) > 10


def test_champion_search_is_an_agent_of_the_commands(tsap):
    assert repr(pickle.loads(pickle.dumps(load(" Champion-Search", Rules(players=3))))) == "champion-search"
    result = json.loads(tsap("eval", "champion-search", "--against", "random", "--games", 4, "--json")[1])
    assert (result["agent"], result["games"]) == ("champion-search", 4)


@pytest.mark.slow
def test_exploit_reports_both_bounds(tmp_path, tsap):
    config = TrainConfig(rules=small_game("specials"), steps=1_000, n_steps=16, curve_games=2)
    found = exploit("hasty", config, tmp_path / "run", games=1_000, rollouts=256, progress=False)
    assert (found.games, found.search.games, found.search.against) == (1_000, 1_000, "hasty")
    assert found.search.ci_low > 0.5
    command = "exploit", "hasty", "--steps", 1_000, "--n-steps", 16, "--curve-games", 2, "--games", 100
    assert "the search" in tsap(*command)[1]
    told = json.loads(tsap(*command, "--search-games", 100, "--rollouts", 128, "--correct-luck", "--json")[1])
    assert told["search"]["luck_gain"] > 1 and told["search"]["win_share"] > 0.5
    assert json.loads(tsap(*command, "--search-games", 0, "--json")[1])["search"] is None
    assert "rollouts" in tsap(*command, "--search-games", 0, "--rollouts", 8)[2]


def test_the_response_is_reported_before_the_search_begins(tmp_path, monkeypatch, capsys):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("tsap_agents._search.agent.SearchAgent._search", interrupt)
    config = TrainConfig(steps=64, num_envs=8, n_steps=8, curve_games=2)
    with pytest.raises(KeyboardInterrupt):
        exploit("counter", config, tmp_path / "run", games=100)
    assert "The response takes" in capsys.readouterr().err


def test_exploit_measures_a_search_against_the_search_and_not_the_agent_under_it(tmp_path):
    rules = small_game("specials")
    frozen = with_search("random", rules, rollouts=64)
    config = TrainConfig(rules=rules, steps=64, num_envs=8, n_steps=8, curve_games=2)
    options = {"games": 2, "search_games": 100, "rollouts": 64, "progress": False}
    corrected = exploit(frozen, config, tmp_path / "run", correct_luck=True, **options).search
    assert corrected.against == "random-search"
    assert corrected.ci_low < corrected.win_share + corrected.luck < corrected.ci_high
    assert corrected.ci_low < 0.52


def test_the_gains_of_an_agent_that_samples_in_secret_average_zero_against_itself():
    random = np.random.default_rng(0)

    def fickle(observation, mask):
        """It plays a drawn card well nine times in ten."""
        if mask[KEEP] and mask[DISCARD]:
            return int(random.choice([KEEP, DISCARD], p=[0.9, 0.1]))
        return END if mask[END] else int(mask.argmax())

    agent, agent_gain = with_search(fickle, max_turns=1), {}
    for action in KEEP, DISCARD:
        game = play(stacked([(9, 0, 0, 1), (2, 2, 2, 2)], 8, [0], max_turns=1), DRAW, action)
        agent_gain[action] = np.mean([agent.gain_in(Record.of(game), 0) for _ in range(40)])
    assert agent_gain[DISCARD] < -0.1
    assert 0.9 * agent_gain[KEEP] + 0.1 * agent_gain[DISCARD] == pytest.approx(0, abs=0.03)
