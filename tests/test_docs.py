"""The manual's examples and links, and the experiment scripts, still work."""

import importlib
import json
import re
import shlex
import sys

import pytest

from helpers import ROOT
from tsap_agents import SelfPlayPPO
from tsap_agents._cli.options import parse
from tsap_agents._training.settings import TRAIN_READERS, config_from, read_config_file
from tsap_agents.networks._storage import read_checkpoint, read_tensors

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text("utf-8")))
    ]


@pytest.fixture
def experiment(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "experiments")
    monkeypatch.chdir(tmp_path)
    return importlib.import_module


@pytest.mark.parametrize("code", blocks("python"))
def test_examples_run(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out  # Each ends by showing something.


def test_the_commands_shown_are_understood(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "grid.toml").write_text(blocks("toml")[0].values[0])
    text = "\n".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", " ")
    commands = [shlex.split(line, comments=True)[1:] for line in re.findall(r"(?m)^tsap .*", text)]
    assert len(commands) > 10
    for name, *arguments in commands:
        options = importlib.import_module(f"tsap_agents._cli.{name}_command").OPTIONS
        if "--config" not in arguments:
            assert isinstance(parse(name, "", options, arguments), dict)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_table_of_parts_is_the_layouts(experiment):
    assert experiment("layout_table").table() in (ROOT / "docs" / "environment.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("script", "flags", "output"),
    [
        ("train_ppo", "--steps 2000 --games 20 --out run", "run/model.safetensors"),
        ("strength", "--games 60 --out .", "strength.csv"),
        ("when_to_call", "--games 1500 --steps 64 --out .", "call_gain.png"),
        ("call_worth", "--games 60 --out .", "call_worth.png"),
        ("call_rule", "--games 400 --out .", "call_rule.csv"),
        ("memory", "--games 60 --steps 64 --out .", "no_memory.csv"),
    ],
)
def test_experiments_run(script, flags, output, experiment, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script, *flags.split()])
    experiment(script).main()
    assert (tmp_path / output).stat().st_size


@pytest.mark.parametrize("name", ["champion", "champion-2", "recurrent"])
def test_each_shipped_agent_is_what_its_recipe_makes(name):
    config = config_from(read_config_file(ROOT / "experiments" / "shipped" / f"{name}.toml", TRAIN_READERS))
    path = ROOT / "agents" / "tsap_agents" / "weights" / f"{name}.safetensors"
    shipped, steps = read_checkpoint(path), json.loads(read_tensors(path)[1])["steps"]
    assert (shipped.rules, shipped.memory) == (config.rules, config.memory)
    assert shipped.network.shape == SelfPlayPPO(config).policy.network.shape
    assert 0 <= steps - config.steps < config.num_envs * config.n_steps


def test_the_tuner_prints_every_constant(experiment, monkeypatch, capsys):
    tuner = experiment("tune_counter")
    monkeypatch.setattr(sys, "argv", ["tune_counter", "--generations", "1"])
    monkeypatch.setattr(tuner, "TABLES", {2: 20, 4: 5})
    tuner.main()
    assert re.findall(r"(\w+): float", capsys.readouterr().out) == list(tuner.Tuning._fields)


def test_the_benchmark_drives_our_environments(experiment):
    benchmark = experiment("benchmark")
    ours = [
        benchmark.batch(size=4),
        benchmark.gymnasium_vector(4),
        benchmark.sb3_vector(4),
        benchmark.aec(benchmark.tsap_env.env()),
    ]
    assert all(sum(step(benchmark.Stopwatch()) for _ in range(50)) > 25 for step, _ in ours)
