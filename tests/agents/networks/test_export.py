"""Agents as ONNX models."""

import importlib.util
import json

import numpy as np
import onnxruntime
import pytest
import torch

from own_networks import FeedForward, HistoryReader, Recurrent
from tsap_agents import SelfPlayPPO, TrainConfig, export, load, train
from tsap_env import Batch, Rules


def open_model(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def play_side_by_side(agent, session, games, steps):
    """Yields our assessment and the model's outputs. The model's states are kept as its user would."""
    batch, random = Batch(agent.rules, games, seed=5, history=True), np.random.default_rng(0)
    names, metadata = [one.name for one in session.get_inputs()], session.get_modelmeta().custom_metadata_map
    blank = np.array(json.loads(metadata.get("initial_state", "0")), np.float32)
    states = np.zeros((games, agent.rules.players, *blank.shape), np.float32)
    for _ in range(steps):
        seats = np.arange(games), batch.players
        states[batch.starts, batch.players[batch.starts]] = blank
        given = {name: states[seats] if name == "state" else getattr(batch, name) for name in names}
        probabilities, values, *next_state = session.run(None, given)
        if next_state:
            states[seats] = next_state[0]
        ours = agent.assess(batch.observations, batch.masks, batch.ids, batch.starts, batch.histories)
        assert not probabilities[~batch.masks].any()
        yield ours, probabilities, values
        batch.step((ours.probabilities * random.exponential(size=probabilities.shape)).argmax(1))


def assert_alike(agent, path, games=9, steps=25):
    for ours, probabilities, values in play_side_by_side(agent, open_model(path), games, steps):
        np.testing.assert_allclose(probabilities, ours.probabilities, atol=1e-4)
        np.testing.assert_allclose(values, ours.values, atol=1e-4)


def trained(network, **settings):
    return SelfPlayPPO(TrainConfig(network=network, steps=1_000, n_steps=16, **settings)).learn(1)


@pytest.mark.parametrize(("name", "players"), [("champion", 2), ("champion", 4), ("recurrent", 2)])
def test_onnxruntime_takes_our_actions_in_10_000_positions(name, players, tmp_path):
    session = open_model(export(name, tmp_path / "agent.onnx", players=players))
    agreed = 0
    for ours, probabilities, values in play_side_by_side(load(name, players=players), session, 200, 50):
        agreed += (probabilities.argmax(1) == ours.probabilities.argmax(1)).sum()
        np.testing.assert_allclose(probabilities, ours.probabilities, atol=1e-3)
        np.testing.assert_allclose(values, ours.values, atol=1e-4)
    assert agreed == 10_000


@pytest.mark.parametrize(
    ("network", "inputs"), [(FeedForward, []), (Recurrent, ["state"]), (HistoryReader, ["histories"])]
)
def test_a_users_network_is_exported_for_any_batch_size(network, inputs, tmp_path):
    model = trained(network, reward="margin", rules=Rules(players=3))
    path = export(model, tmp_path / "agent.onnx")
    session = open_model(path)
    assert [one.name for one in session.get_inputs()] == ["observations", "masks", *inputs]
    assert Rules(**json.loads(session.get_modelmeta().custom_metadata_map["rules"])) == Rules(players=3)
    for games in 1, 9:
        assert_alike(model.snapshot(), path, games)


class NeedsTheNewerExporter(FeedForward):
    def encode(self, inputs):
        return torch.nn.functional.rms_norm(super().encode(inputs), [16])


@pytest.mark.slow
def test_an_operator_that_tracing_lacks_is_exported_quietly(tmp_path, capfd):
    model = trained(NeedsTheNewerExporter)
    path = export(model.policy.network, tmp_path / "agent.onnx")
    assert capfd.readouterr() == ("", "")
    assert __file__.encode() not in path.read_bytes()
    assert_alike(model.snapshot(), path)


class ReadsKnowledge(FeedForward):
    def encode(self, inputs):
        return super().encode(inputs) + torch.tensor(inputs.knowledge["held"])[:, None]


class Branches(FeedForward):
    def encode(self, inputs):
        return super().encode(inputs) * (1 if inputs.observations.sum() > 1_000 else -1)


class BranchesRarely(FeedForward):
    def encode(self, inputs):
        return super().encode(inputs) * (-1 if inputs.observations.max() > 1_000 else 1)


class TakesARareNumber(FeedForward):
    def encode(self, inputs):
        return super().encode(inputs) + (inputs.observations > 1_000).sum().item()


class BranchesOnASize(FeedForward):
    def encode(self, inputs):
        return super().encode(inputs) * (-1 if len((inputs.observations > 1_000).nonzero()) else 1)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (ReadsKnowledge, "is NumPy"),
        (Branches, "torch.where"),
        (BranchesRarely, "__bool__.*torch.where"),
        (TakesARareNumber, "item"),
        pytest.param(BranchesOnASize, "torch.where", marks=pytest.mark.slow),
    ],
)
def test_a_network_that_would_play_otherwise_as_a_model_is_refused(network, cause, tmp_path):
    with pytest.raises(ValueError, match=f"{network.__name__} cannot be exported: .*{cause}"):
        export(network(Rules()), tmp_path / "agent.onnx")
    assert not list(tmp_path.iterdir())


def test_the_command_imports_a_runs_network_only_when_told_to(tsap, tmp_path):
    config = TrainConfig(network=FeedForward, steps=200, n_steps=8, curve_games=2)
    model = train(config, "run", progress=False)
    code, _, error = tsap("export", "run")
    assert code == 2 and "--trust" in error
    assert tsap("export", "run", "--trust") == (0, "Wrote agent.onnx, for 2 players\n", "")
    assert tsap("export", "run", "--network", "own_networks:FeedForward", "--out", "new/b.onnx")[0] == 0
    assert_alike(model.snapshot(), tmp_path / "new" / "b.onnx")


def test_the_command_exports_a_run_for_its_own_rules(tsap):
    rules = Rules(players=3, earliest_call=4)
    train(TrainConfig(network="mlp", rules=rules, steps=16, n_steps=16, curve_games=3), "run", progress=False)
    assert tsap("export", "run")[1] == "Wrote agent.onnx, for 3 players\n"
    assert Rules(**json.loads(open_model("agent.onnx").get_modelmeta().custom_metadata_map["rules"])) == rules


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name the agent"),
        (["counter"], "counter has no tsap_agents.Network"),
        (["champion", "--out", "taken.onnx"], "taken.onnx already exists"),
    ],
)
def test_what_cannot_be_exported_gets_one_line(arguments, message, tsap, tmp_path):
    (tmp_path / "taken.onnx").write_text("mine")
    code, _, error = tsap("export", *arguments)
    assert code == 2 and message in error and error.count("\n") == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_missing_extra_gets_one_line(tsap, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "onnx" else find(name))
    code, _, error = tsap("export", "champion")
    assert code == 2 and "pip install 'tsap-env[export]'" in error and error.count("\n") == 1
