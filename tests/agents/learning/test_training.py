import csv
import json
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pytest
import torch
from torch import nn

from helpers import ROOT
from tsap_agents import Network, SelfPlayPPO, TrainConfig, evaluate, exploit, objectives, train
from tsap_agents._learning.optimizer import orthogonalized
from tsap_env import Rules, observation_space

TINY = TrainConfig(steps=5_000, threads=1, width=16, slot_width=8, n_steps=16)


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def test_a_short_training_beats_random(short_run):
    assert evaluate(short_run, "random", games=4_000).ci_low > 0.7


def test_a_run_folder_describes_itself(short_run):
    description = json.loads((short_run / "run.json").read_text())
    assert (description["seed"], description["config"]["steps"]) == (0, 150_000)
    assert description["versions"]["torch"] == torch.__version__
    rows = list(csv.DictReader((short_run / "metrics.csv").read_text().splitlines()))
    assert int(rows[-1]["steps"]) >= 150_000
    assert all(
        rows[-1][name] for name in ("approx_kl", "clip_fraction", "explained_variance", "steps_per_second")
    )
    assert float(rows[-1]["win_share"]) > float(rows[0]["win_share"])
    assert (short_run / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert list((short_run / "tensorboard").glob("events.*"))


def test_the_same_seed_gives_the_same_run_and_leaves_global_chance_alone(tmp_path):
    before = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        train(replace(TINY, seed=seed), tmp_path / name, progress=False)
    assert weights(tmp_path / "a") == weights(tmp_path / "b") != weights(tmp_path / "c")
    assert before == (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())


def test_a_run_is_never_overwritten(short_run):
    before = weights(short_run)
    with pytest.raises(ValueError, match="already exists"):
        train(TINY, short_run)
    assert weights(short_run) == before


@pytest.mark.parametrize(
    "changes",
    [
        {
            "opponents": "counter",
            "reward": "margin",
            "rules": Rules(players=3, target_points=30, wrong_call_penalty=5),
        },
        {"opponents": ["recurrent"], "opponent_memory": "none", "memory": "none", "precision": "float32"},
        {"table_sizes": [2, 2, 6], "rules": Rules(open_cards=True), "memory": "forget:0.2", "n_epochs": 2},
        {"init": "champion-v1", "steps": 1, "width": 128, "slot_width": 32},
        {"variants": [{}, {"target_wins": 2, "deck": "random"}], "opponents": "hasty"},
        {"opponents": "hasty", "self_play": 0.5, "table_sizes": [3, 4]},
    ],
    ids=str,
)
def test_it_trains_under_any_settings(changes, tmp_path):
    config = replace(TINY, **changes)
    model = train(config, tmp_path / "run", progress=False)
    options = {"rules": config.rules, "memory": config.memory, "games": 30}
    assert evaluate(tmp_path / "run", **options).mean_score == evaluate(model, **options).mean_score
    assert (model.policy.network.memory is not None) == (config.memory == "none")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steps": 0}, "steps"),
        ({"num_envs": 10**6}, "limit of 2,097,152"),
        ({"steps": True}, "steps cannot be True"),
        ({"n_steps": 8.5}, "n_steps must be a valid integer"),
        ({"subtract_luck": "maybe"}, "subtract_luck must be a valid boolean"),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"table_sizes": [2, 7]}, "table size"),
        ({"opponents": "nobody"}, "nobody"),
        ({"opponents": ["hasty", "counter"], "rules": Rules(players=3), "table_sizes": [3, 4]}, "table of 4"),
        ({"init": "counter"}, "no weights"),
        ({"init": "champion", "network": "recurrent"}, "is not"),
        ({"variants": [{"playrs": 3}]}, "Did you mean 'players'"),
        ({"variants": [3]}, "variants must be a list"),
        ({"network_options": {"depth": 3}}, "depth"),
        ({"network_options": {"width": len}}, "network_options must be"),
        ({"shaped_reward": "bonus"}, "module:name"),
        ({"device": "abacus"}, "abacus"),
    ],
)
def test_a_bad_config_is_refused_and_leaves_no_folder(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(replace(TINY, **changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("memory", ["perfect", "none"])
def test_the_update_sees_the_probabilities_that_the_rollout_played(memory):
    init = "recurrent" if memory == "none" else "champion"
    config = TrainConfig(steps=5_000, n_steps=16, memory=memory, rules=Rules(players=3), init=init)
    model = SelfPlayPPO(replace(config, learning_rate=0, batch_size=64, precision="float32")).learn(2_000)
    assert abs(model.logger.name_to_value["train/approx_kl"]) < 1e-6


def test_muon_evens_out_the_singular_values():
    matrix = torch.randn(40, 24, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, 1, 24)
    matrix[:, 0] = 0
    result = orthogonalized(matrix)
    assert not result[:, 0].any()
    assert torch.linalg.svdvals(result)[:-1].tolist() == pytest.approx([0.9] * 23, abs=0.35)


def test_a_dead_units_momentum_is_dropped_before_it_makes_subnormal_numbers():
    matrix = torch.randn(24, 40, generator=torch.Generator().manual_seed(0))
    matrix[:2] *= torch.tensor([[1e-20], [1e-5]])
    result = orthogonalized(matrix)
    assert not result[0].any()
    assert result[1].all()


def test_the_games_are_shared_among_the_variants_and_a_random_deck_changes():
    variants = [{}, {}, {"open_cards": True}, {"players": 6, "deck": "random"}]
    model = SelfPlayPPO(replace(TINY, num_envs=14, table_sizes=[2, 3], variants=variants)).learn(1)
    games = [
        (one.batch.rules.players, one.batch.rules.open_cards, one.lineup.size)
        for one in model._learner.collectors
    ]
    assert games == [(2, False, 4), (3, False, 4), (2, True, 2), (3, True, 2), (6, False, 2)]
    model = SelfPlayPPO(replace(TINY, num_envs=2, n_steps=256, variants='{deck = "random"}'))
    assert len({model.learn(1)._learner.collectors[0].batch.rules.deck for _ in range(3)}) == 3


@pytest.mark.parametrize(
    "changes",
    [
        {"optimizer": "adam"},
        {"muon_scale": 1.0},
        {"vf_coef": 0.5},
        {"final_learning_rate": 1e-3},
        {"sure_share": 1.0},
        {"average_showdowns": False},
        {"precision": "bfloat16"},
        {"max_grad_norm": 1e-5},
        {"normalize_advantage": False},
        {"clip_range_vf": 1e-4},
    ],
    ids=str,
)
def test_each_setting_of_the_method_changes_the_weights(changes):
    base = replace(TINY, precision="float32", batch_size=128)
    one, other = (
        SelfPlayPPO(config).learn(500).policy.network.trunk.weight
        for config in (base, replace(base, **changes))
    )
    assert other.dtype == torch.float32
    assert not torch.equal(one, other)


@pytest.mark.parametrize("init", ["champion-v1", "recurrent"])
def test_bfloat16_computes_nearly_what_float32_does(init):
    config, found = TrainConfig(steps=5_000, n_steps=8, init=init, learning_rate=0), []

    def noting(batch):
        found.append(batch.values.detach())
        return objectives.ppo(batch)

    for precision in "float32", "bfloat16":
        SelfPlayPPO(replace(config, precision=precision, objective=noting)).learn(1)
    exact, rough = found
    assert 1e-5 < abs(exact - rough).max() < 0.05


@pytest.mark.slow
def test_a_short_recurrent_training_beats_a_feedforward_one_without_memory():
    shares = {}
    for network in "auto", "feedforward":
        config = TrainConfig(
            steps=400_000,
            num_envs=256,
            n_steps=32,
            batch_size=1_024,
            width=64,
            slot_width=16,
            memory="none",
            network=network,
        )
        shares[network] = evaluate(
            SelfPlayPPO(config).learn(config.steps), "threshold", games=10_000, memory="none"
        )
    assert shares["auto"].ci_low > shares["feedforward"].ci_high


@pytest.mark.slow
def test_exploit_has_teeth(tmp_path):
    config = TrainConfig(steps=300_000, num_envs=256, n_steps=32, batch_size=1_024, width=64, slot_width=16)
    assert exploit("hasty", config, tmp_path / "run", games=10_000, progress=False).ci_low > 0.54


def test_an_agent_says_once_that_it_was_trained_for_something_else(short_run):
    with pytest.warns(UserWarning, match="players=2, not 3; memory=perfect, not none") as caught:
        evaluate(short_run, players=3, memory="none", games=30)
    assert len(caught) == 1


def test_a_config_takes_the_rule_keywords_and_names_a_mistyped_one():
    config = TrainConfig(rules=Rules(open_cards=True), players=3)
    assert config == TrainConfig(rules=Rules(players=3, open_cards=True))
    with pytest.raises(TypeError, match="Did you mean 'steps'"):
        TrainConfig(step=100)


class Layered(Network):
    LAYERS = MappingProxyType(
        {"dropout": nn.Dropout, "norm": lambda: nn.BatchNorm1d(32), "none": nn.Identity}
    )

    def __init__(self, rules, layer="none", noise=0.0):
        super().__init__(rules)
        self.noise, self.first = noise, nn.Linear(observation_space(rules).shape[0], 32)
        self.middle, self.last = self.LAYERS[layer](), nn.Linear(32, rules.num_actions + 1)

    def forward(self, inputs):
        hidden = self.middle(self.first(inputs.observations))
        outputs = self.last(hidden + self.noise * torch.randn_like(hidden))
        return outputs[:, 1:], outputs[:, 0]


def layered(**options):
    return SelfPlayPPO(TrainConfig(steps=1_000, n_steps=16, network=Layered, network_options=options))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"layer": "dropout"}, r"middle \(Dropout"),
        ({"layer": "norm"}, r"middle \(BatchNorm1d"),
        ({"noise": 1}, "noise"),
    ],
)
def test_a_network_that_trains_as_another_than_it_plays_is_told_the_likely_cause(options, cause):
    with pytest.warns(UserWarning, match=f"ratio is not 1.*{cause}") as caught:
        layered(**options).learn(200)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
def test_a_network_that_trains_as_it_plays_is_not_warned():
    assert layered().learn(200).num_timesteps >= 200
    assert SelfPlayPPO(TrainConfig(init="champion", steps=4_000, precision="bfloat16")).learn(1).num_timesteps


@pytest.mark.filterwarnings("ignore:PPO's ratio")
def test_noise_in_forward_is_seeded():
    first, second = (layered(noise=1).learn(200).policy.network.last.weight for _ in range(2))
    assert torch.equal(first, second)


def test_a_model_whose_network_was_compiled_saves_and_loads(tmp_path):
    model = layered().learn(1)
    weight = model.policy.network.last.weight
    model.policy.network = torch.compile(model.policy.network, backend="eager")
    model.learn(1).save(tmp_path / "model")
    assert torch.equal(SelfPlayPPO.load(tmp_path / "model").policy.network.last.weight, weight)


def test_it_trains_without_a_standard_error(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr", None)
    assert train(replace(TINY, steps=32), tmp_path).num_timesteps == 32
    assert capsys.readouterr().out == ""


def test_opponents_can_sample(tmp_path):
    config = replace(TINY, opponents="champion")
    greedy, sampled = (
        SelfPlayPPO(replace(config, sample_opponents=flag)).learn(500) for flag in (False, True)
    )
    assert not torch.equal(greedy.policy.network.trunk.weight, sampled.policy.network.trunk.weight)


@pytest.mark.slow
def test_the_command_trains_without_loading_stable_baselines(tmp_path):
    script = (
        "import sys; from tsap_agents._cli.main import main; main(['train', '--steps', '100']); "
        "print('stable_baselines3' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.startswith("Trained for")
    assert output.split()[-1] == "False"


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make_refuses_an_old_python_before_it_makes_a_venv(tmp_path):
    for name in "Makefile", "pyproject.toml", "constraints.txt":
        shutil.copy(ROOT / name, tmp_path)
    old = tmp_path / "old.py"
    old.write_text("import sys; sys.version_info = (3, 9); exec(sys.argv[2])")
    command = ["make", "train", f"PYTHON={sys.executable} {old}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "needs Python 3.11" in result.stderr) == (2, True)
    assert not (tmp_path / ".venv").exists()


class Cooler(Layered):
    def forward(self, inputs):
        logits, values = super().forward(inputs)
        return 2 * logits, values


def test_a_subclass_with_another_forward_can_start_from_a_run(tmp_path):
    config = TrainConfig(steps=16, n_steps=16, network=Layered)
    first = train(config, tmp_path, progress=False).policy.network
    second = SelfPlayPPO(replace(config, network=Cooler, init=tmp_path)).policy.network
    assert torch.equal(first.last.weight, second.last.weight)
