"""The manual's examples and links, and the experiment scripts, still work."""

import dataclasses
import importlib
import inspect
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from helpers import ROOT
from tsap_agents import SelfPlayPPO, TrainConfig
from tsap_agents._cli.options import parse
from tsap_agents._config.settings import config_from
from tsap_agents._sweeps.grid import read_grid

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
    exec(code, names := {"__name__": "example"})
    if "Elman" in names:  # A module for the commands to import.
        SelfPlayPPO(TrainConfig(network=names["Elman"], memory="none", num_envs=4, n_steps=8)).learn(32)
    else:
        assert capsys.readouterr().out  # Each ends by showing something.


def commands():
    text = "\n".join(page.read_text("utf-8") for page in PAGES).replace("\\\n", " ")
    return list(dict.fromkeys(re.findall(r"(?m)^tsap (.*)", text)))


def parsed(command):
    name, *arguments = shlex.split(command, comments=True)
    options = importlib.import_module(f"tsap_agents._cli.{name}_command").OPTIONS
    settings = parse(name, "", options, arguments)
    if name == "train" and "resume" not in settings:
        config_from(settings)
    read_grid(settings.get("grid", {}))
    return settings


@pytest.mark.filterwarnings("error")
def test_the_commands_and_configs_shown_are_understood(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "experiments" / "recipes", "experiments/recipes")
    configs = [block.values[0] for block in blocks("toml")]
    for config in configs:
        Path("mine.toml").write_text(config, "utf-8")
        assert parsed(f"{'sweep' if '[grid]' in config else 'train'} --config mine.toml")
    Path("grid.toml").write_text(next(config for config in configs if "[grid]" in config), "utf-8")
    assert sum("--config" in command for command in commands()) > 0
    for command in commands():
        assert parsed(command) or len(shlex.split(command, comments=True)) == 1, command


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
            names = [name for name in thing.__all__ if name.isupper() and not callable(getattr(thing, name))]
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
