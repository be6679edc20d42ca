"""The game inside OpenSpiel, held to OpenSpiel's own checks and algorithms."""

import pickle
import random

import numpy as np
import pytest

import tsap_agents
from helpers import CALL, DRAW, VARIANTS, wander
from tsap_env import Event, Game, IllegalActionError, Rules

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import observation, policy  # noqa: E402
from open_spiel.python.algorithms import (  # noqa: E402
    exploitability,
    generate_playthrough,
    ismcts,
    mcts,
    outcome_sampling_mccfr,
)

from tsap_env.openspiel import as_bot, as_policy, load_game  # noqa: E402

TINY = tsap_agents.small_game("tiny")


def decisions(game, seed):
    """The states of one random game at which a seat is to move. Rare calls make long rounds."""
    state, chance = game.new_initial_state(), random.Random(seed)
    while not state.is_terminal():
        if state.is_chance_node():
            state = state.child(chance.choices(*zip(*state.chance_outcomes(), strict=True))[0])
        else:
            yield state
            legal = [action for action in state.legal_actions() if action != CALL or chance.random() < 0.15]
            state = state.child(DRAW if DRAW in legal and chance.random() < 0.5 else chance.choice(legal))


def state_of(spiel_game, game):
    """The OpenSpiel state that has had the same cards and actions as one of our games."""
    state = spiel_game.new_initial_state()
    for event in game.events(None):
        if event.action is not None:
            state.apply_action(event.action)
        if event.event in (Event.DEAL, Event.TURN_UP, Event.DRAW, Event.REPLACE):
            state.apply_action(event.card)
    return state


@pytest.mark.parametrize(
    "rules", [*(Rules(players=n) for n in range(2, 7)), VARIANTS[1], VARIANTS[5]], ids=str
)
def test_random_sim_test_passes(rules):
    game = load_game(rules, tensor_events=16)  # The check turns each tensor into a list, at each move.
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)


@pytest.mark.parametrize("rules", VARIANTS, ids=str)
def test_it_is_the_same_game(rules):
    spiel_game, game = load_game(rules), Game(rules, seed=3)
    for step, _ in enumerate(wander(game, seed=3)):
        if step % 10 == 0:
            state = state_of(spiel_game, game)
            assert (state.current_player(), state.legal_actions()) == (game.player, game.legal_actions())
            for seat in range(rules.players):
                assert state.information_state_string(seat) == game.information_state(seat)
                assert np.array_equal(state.observation_tensor(seat), game.observe(seat))
    state, players = state_of(spiel_game, game), rules.players
    assert state.is_terminal()
    assert state.returns() == pytest.approx([(players * one - 1) / (players - 1) for one in game.win_shares])
    for copy in pyspiel.load_game(str(spiel_game)), pickle.loads(pickle.dumps(spiel_game)):
        assert copy.new_initial_state().node.rules == rules
    assert str(pickle.loads(pickle.dumps(state))) == str(state)


def test_the_information_state_tensor_tells_apart_exactly_what_the_string_does():
    game, tensors = load_game(tsap_agents.small_game("specials")), {}
    observer = observation.make_observation(game, observation.INFO_STATE_OBS_TYPE)
    for seed in range(200):
        for state in decisions(game, seed):
            observer.set_from(state, 0)
            history = observer.dict["history"].tobytes()
            assert tensors.setdefault(state.information_state_string(0), history) == history
    assert len(set(tensors.values())) == len(tensors) > 500
    observer.set_from(state, 1)
    assert np.array_equal(state.information_state_tensor(1), observer.tensor)


@pytest.mark.parametrize("rules", [Rules(), *VARIANTS[1:3], *VARIANTS[4:]], ids=str)
def test_resampling_changes_only_what_the_seat_has_not_witnessed(rules):
    chance, changed = random.Random(0), []
    for seed in range(3):
        for state in chance.sample(list(decisions(load_game(rules, tensor_events=64), seed)), 6):
            seat = chance.randrange(rules.players)
            other = state.resample_from_infostate(seat, chance.random)
            for view in "information_state", "observation":
                for form in "string", "tensor":
                    assert getattr(other, f"{view}_{form}")(seat) == getattr(state, f"{view}_{form}")(seat)
            assert other.current_player() == state.current_player()
            changed.append(other.history() != state.history())
    assert np.mean(changed) > 0.5


@pytest.mark.parametrize("agent", ["threshold", "random"])
def test_its_exploitability_is_ours(agent):
    game = load_game(TINY)
    theirs = policy.UniformRandomPolicy(game) if agent == "random" else as_policy(game, agent)
    ours = tsap_agents.exploitability(agent, TINY)
    # Returns run from -1 to 1, and win shares from 0 to 1.
    assert ours > 0.01 and exploitability.exploitability(game, theirs) / 2 == pytest.approx(ours, abs=1e-9)


def test_is_mcts_plays_the_full_game():
    game, generator = load_game(), np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, generator), 2.0, 20, random_state=generator)
    for state in list(decisions(game, 0))[:8]:
        assert bot.step(state) in state.legal_actions()


def test_outcome_sampling_mccfr_runs_on_the_full_game():
    game = load_game()
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(game)
    for _ in range(30):
        solver.iteration()
    state = next(decisions(game, 0))
    assert sum(solver.average_policy().action_probabilities(state).values()) == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:.*was trained for")
@pytest.mark.parametrize("name", ["counter", "champion", "recurrent"])
def test_a_wrapped_agent_chooses_as_it_does_here(name):
    rules = Rules(players=3)
    spiel_game, game, agent = load_game(rules), Game(rules, seed=1), tsap_agents.load(name, rules)
    wrapped, started = as_policy(spiel_game, tsap_agents.load(name, rules)), set()
    while (seat := game.player) is not None:
        arguments = game.observe(seat)[None], game.action_mask(seat)[None]
        (action,) = agent.act(*arguments, ids=np.array([seat]), starts=np.array([seat not in started]))
        assert wrapped.action_probabilities(state_of(spiel_game, game))[action] == 1
        started.add(seat)
        game.step(action)


def test_a_wrapped_solution_keeps_its_probabilities():
    solution, game = tsap_agents.solve(TINY, progress=False), Game(TINY, seed=2)
    spiel_game = load_game(TINY)
    given = as_policy(spiel_game, solution).action_probabilities(state_of(spiel_game, game))
    ours = solution.assess(game.observe(0)[None], game.action_mask(0)[None], game.history(0)[None])
    assert list(given.values()) == pytest.approx(ours.probabilities[0, game.legal_actions()])
    assert max(given.values()) < 1


def test_bad_input_is_refused():
    game = load_game(TINY)
    with pytest.raises(IllegalActionError, match="card 5 cannot come next"):
        game.new_initial_state().apply_action(5)
    with pytest.raises(IllegalActionError, match="illegal for seat 0"):
        next(decisions(game, 0)).apply_action(CALL)
    with pytest.raises(ValueError, match="chance node"):
        game.new_initial_state().resample_from_infostate(0, random.random)
    with pytest.raises(ValueError, match="13 whole counts"):
        pyspiel.load_game("tsap_tsarapych", {"deck": "1_2_x"})
    with pytest.raises(TypeError, match="load_game"):
        as_policy(pyspiel.load_game("kuhn_poker"), "counter")


def test_bots_play_whole_games_also_where_drawing_is_the_only_action():
    game = load_game(earliest_call=2)
    bots = [as_bot(game, "counter", 0), as_bot(game, "random", 1)]
    twins = pickle.loads(pickle.dumps(bots))
    returns, again = (
        [pyspiel.evaluate_bots(game.new_initial_state(), table, seed)[0] for seed in range(40)]
        for table in (bots, twins)
    )
    assert returns == again and np.mean(returns) > 0.3
    forced = next(state for state in decisions(game, 0) if state.legal_actions() == [DRAW])
    assert bots[forced.current_player()].step_with_policy(forced) == ([(DRAW, 1.0)], DRAW)
    with pytest.raises(ValueError, match="seat"):
        as_bot(game, "counter", 2)


def test_openspiel_writes_a_playthrough():
    assert "IsTerminal() = True" in generate_playthrough.playthrough("tsap_tsarapych", None, seed=0)
