"""The manual's examples and links, and the experiment scripts, still work."""

import dataclasses
import importlib
import inspect
import json
import re
import shlex
import sys

import pytest

from helpers import ROOT
from tsap_agents import SelfPlayPPO, TrainConfig
from tsap_agents._cli.options import parse
from tsap_agents._config.config import RELEASE_1_DEFAULTS
from tsap_agents._config.config_file import read_config_file
from tsap_agents._config.settings import TRAIN_READERS, config_from
from tsap_agents._runs.state import checkpoint_of
from tsap_agents.networks._storage import read_checkpoint, read_tensors

WEIGHTS = ROOT / "agents" / "tsap_agents" / "weights"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text("utf-8")))
    ]


@pytest.fixture
def experiment(monkeypatch, tmp_path):
    for room in "", "studies", "recipes", "benchmarks":
        monkeypatch.syspath_prepend(ROOT / "experiments" / room)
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
    def anchors(path):
        titles = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
        return {"", *(re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles)}

    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.fixture
def generator(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return importlib.import_module("generate_docs")


def test_the_generated_pages_are_current(generator):
    stale = [page.name for page, text in generator.pages().items() if page.read_text("utf-8") != text]
    assert stale == [], "run `make docs`"


def test_every_public_name_member_and_field_is_documented(generator):
    missing = []
    for path, thing in generator.public_names():
        text = thing.__doc__ or ""
        names = getattr(thing, "_fields", ()) if path != "tsap_env.bots.Tuning" else ()
        if dataclasses.is_dataclass(thing):
            names = [field.name for field in dataclasses.fields(thing) if "help" not in field.metadata]
        elif inspect.ismodule(thing):
            names = [name for name in thing.__all__ if name.isupper()]
        missing += [
            f"{path}.{name}" for name in names if name[0] != "_" and not re.search(rf"\b{name}\b", text)
        ]
        missing += [path] * (len(text) < 30)
        for name in generator.members(thing) if inspect.isclass(thing) else ():
            missing += [f"{path}.{name}"] * (not inspect.getdoc(getattr(thing, name)))
    assert missing == []


def test_rule_keywords_work_wherever_rules_does(generator):
    def lacks_them(function):
        parameters = inspect.signature(function).parameters
        return "rules" in parameters and not any(one.kind == one.VAR_KEYWORD for one in parameters.values())

    functions = {path: thing for path, thing in generator.public_names() if inspect.isfunction(thing)}
    assert len(functions) > 25
    assert [path for path, function in functions.items() if lacks_them(function)] == []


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
@pytest.mark.slow
def test_experiments_run(script, flags, output, experiment, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script, *flags.split()])
    experiment(script).main()
    assert (tmp_path / output).stat().st_size


def recipe(name):
    return config_from(read_config_file(ROOT / "experiments" / "recipes" / f"{name}.toml", TRAIN_READERS))


def stages_of(name):
    earlier = sorted((ROOT / "experiments" / "recipes").glob(f"{name}.stage*.toml"))
    return [*(recipe(path.stem) for path in earlier), recipe(name)]


@pytest.mark.parametrize("path", sorted(WEIGHTS.glob("[cr]*.safetensors")), ids=lambda path: path.stem)
def test_each_shipped_agent_is_what_its_recipe_makes(path, monkeypatch):
    monkeypatch.chdir(ROOT)  # Where a recipe's code is imported from.
    config = recipe(path.stem)
    if config.init:  # It has the shape of its first stage, and the layers that the third added.
        first, _, third, *_ = stages_of(path.stem)
        shape = {
            "width": first.width,
            "slot_width": first.slot_width,
            "network_options": third.network_options,
        }
        config = dataclasses.replace(config, init=None, **shape)
    shipped, steps = read_checkpoint(path), json.loads(read_tensors(path)[1])["steps"]
    model = SelfPlayPPO(config)
    made = checkpoint_of(model)
    for name in "rules", "table_sizes", "variants", "memory", "reward":
        assert getattr(shipped, name) == getattr(made, name), name
    made.network.load_state_dict(shipped.network.state_dict())  # It raises unless every shape is the same.
    assert 0 <= steps - config.steps < config.num_envs * config.n_steps
    is_of_release_1 = {name: getattr(config, name) for name in RELEASE_1_DEFAULTS} == RELEASE_1_DEFAULTS
    assert is_of_release_1 == (path.stem not in ("champion", "champion-2"))


@pytest.mark.parametrize(("name", "earlier"), [("champion", (1, 2)), ("champion-2", (1, 2, 3))])
def test_the_champion_never_met_a_baseline(name, earlier):
    stages = stages_of(name)
    assert [stage.init for stage in stages] == [None, *(f"runs/{name}.stage{n}" for n in earlier)]
    assert all(stage.opponents is stage.next_opponents is None for stage in stages)


def test_only_a_call_from_far_behind_that_loses_the_match_is_penalized(experiment):
    steps, penalty = [], experiment("no_surrender").penalty
    SelfPlayPPO(
        TrainConfig(
            target_points=50, num_envs=64, shaped_reward=lambda step: steps.append(step) or penalty(step)
        )
    ).learn(4_000)
    ended = [(step, game) for step in steps for game in range(64) if step.dones[game]]
    assert all(not penalty(step)[~step.dones].any() for step in steps)
    penalized = 0
    for step, game in ended:
        caller, mover = 1 - step.seats[game], step.seats[game]  # The caller's rival has the last turn.
        rival_total, caller_total = (round(50 * share) for share in step.knowledge["totals"][game, :2])
        is_surrender = caller_total - rival_total >= 20 and step.rewards[game, caller] < 0
        assert (penalty(step)[game, caller] < 0, penalty(step)[game, mover]) == (is_surrender, 0)
        penalized += is_surrender
    assert 0 < penalized < len(ended)


def test_every_recipe_has_its_weights():
    recipes = {path.name.partition(".")[0] for path in (ROOT / "experiments" / "recipes").glob("*.toml")}
    assert recipes == {path.stem for path in WEIGHTS.glob("[cr]*.safetensors")} != set()


def test_the_tuner_prints_every_constant(experiment, monkeypatch, capsys):
    tuner = experiment("tune_counter")
    monkeypatch.setattr(sys, "argv", ["tune_counter", "--generations", "1"])
    monkeypatch.setattr(tuner, "TABLES", {2: 20, 4: 5})
    tuner.main()
    assert re.findall(r"(\w+): float", capsys.readouterr().out) == list(tuner.Tuning._fields)
