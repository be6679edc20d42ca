"""The manual's examples run, its figures match their data, and its site builds."""

import dataclasses
import importlib
import inspect
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import pytest

import tsap_agents
import tsap_env
from helpers import ROOT
from tsap_agents._benchmark import protocol
from tsap_agents._cli.main import COMMANDS
from tsap_agents._cli.parsing import parse

PAGES = [*ROOT.glob("*.md"), ROOT / "experiments" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = re.findall(r"(?m)^::: (.*)", (ROOT / "docs" / "api.md").read_text("utf-8"))
INTERACTIVE = ("play", "serve", "advise")  # These wait for a person, so they are only parsed here.
TINY = {"steps": 64, "games": 8, "search_games": 2, "rollouts": 16, "curve_games": 2, "processes": 1}


def text_of(name):
    """The words of a page, with its line breaks as spaces."""
    return " ".join((ROOT / name).read_text("utf-8").split())


def examples(page):
    return re.findall(r"(?ms)^```(python|sh|toml|text)\n(.*?)^```", page.read_text("utf-8"))


def commands(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("tsap ")]


def options_of(command):
    return importlib.import_module(f"tsap_agents._cli.{command}_command").OPTIONS


def made_tiny(command, *arguments):
    """The same command with flags that make it quick. A later flag overrides an earlier one."""
    sizes = {"steps": 512} if "--resume" in arguments else TINY
    flags = [f"--{key.replace('_', '-')}={size}" for key, size in sizes.items() if key in options_of(command)]
    return [command, *arguments, *flags]


def page_with_examples(page):
    runs_commands = any(commands(code) for language, code in examples(page) if language == "sh")
    return pytest.param(page, id=page.stem, marks=[pytest.mark.slow] if runs_commands else [])


@pytest.fixture(scope="module")
def tiny_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "mine"
    tsap_agents.train(tsap_agents.TrainConfig(steps=64, curve_games=2), folder, progress=False)
    return folder


@pytest.fixture
def tiny_benchmark(monkeypatch):
    runner = importlib.import_module("tsap_agents._benchmark.benchmark")
    baselines = runner.shipped_baselines()  # They would be refused under another protocol.
    monkeypatch.setattr(runner, "shipped_baselines", lambda: baselines)
    for name, size in {"steps": 32, "num_envs": 4, "n_steps": 8, "curve_games": 2, "games": 8}.items():
        monkeypatch.setitem(protocol.SETTINGS, name, size)


@pytest.fixture
def no_workers(monkeypatch):
    """Jobs run in this process, because each worker would take seconds to start."""
    for name in "benchmark", "sweep", "tournament":
        monkeypatch.setattr(f"tsap_agents._cli.{name}_command.open_executor", lambda **_: nullcontext())


@pytest.mark.usefixtures("tiny_benchmark", "no_workers")
@pytest.mark.parametrize("page", [page_with_examples(page) for page in PAGES if examples(page)])
def test_a_pages_examples_run_in_order(page, tsap, tiny_run, tmp_path, monkeypatch, capsys):
    """A block that starts with a file's name, such as `# my_nets.py`, is saved for the later ones."""
    monkeypatch.syspath_prepend(tmp_path)
    if "--out runs/mine" not in page.read_text("utf-8"):
        shutil.copytree(tiny_run, "runs/mine")
    game = tsap_env.Game()
    while not game.done:
        game.step(game.ask("hasty"))
    tsap_env.Record.of(game).save("game.json")

    names = {"__name__": "example"}
    for language, code in examples(page):
        if named := re.match(r"# (\w+\.(py|toml|txt))\n", code):
            Path(named[1]).write_text(code, "utf-8")
            monkeypatch.delitem(sys.modules, Path(named[1]).stem, raising=False)
            importlib.invalidate_caches()
        elif language == "python":
            exec(code, names)
            assert capsys.readouterr().out, code
        elif language == "toml":
            Path("example.toml").write_text(code, "utf-8")
            code = "tsap train --config example.toml"
        for arguments in commands(code):
            if arguments[0] not in INTERACTIVE:
                exit_code, _, errors = tsap(*made_tiny(*arguments))
                assert exit_code == 0, f"{arguments}: {errors}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_commands_and_flags_in_the_text_exist(page):
    def flags_in(words):
        return {flag.removeprefix("no-").replace("-", "_") for flag in re.findall(r"--([a-z-]+)", words)}

    def flags_of(command):
        return {"help", "config", *options_of(command)}

    for _, code in examples(page):
        for command, *arguments in commands(code):
            if command in INTERACTIVE:
                parse(command, "", options_of(command), arguments)
    text = text_of(page)
    for command, words in re.findall(r"`tsap ([a-z]+)([^`]*)`", text):
        assert flags_in(words) <= flags_of(command), words

    known = {flag for command in COMMANDS for flag in flags_of(command)}
    scripts = "".join(path.read_text("utf-8") for path in ROOT.glob("experiments/*/*.py"))
    unknown = flags_in(" ".join(re.findall(r"`--[^`]*`", text))) - known - {"cpus_per_task"}  # Slurm's.
    assert {flag for flag in unknown if flag not in scripts} == set()


@pytest.fixture
def tables(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return importlib.import_module("fill_tables")


def test_the_tables_match_their_data(tables):
    texts = {page.name: page.read_text("utf-8") for page in PAGES}
    stale = [name for name, text in texts.items() if tables.filled(text) != text]
    assert stale == [], "run tools/fill_tables.py"
    shown = [name for text in texts.values() for _, name, _ in tables.MARKED_TABLE.findall(text)]
    assert sorted(shown) == sorted(tables.TABLES)


def test_the_figures_in_sentences_match_their_data(tables):
    def row(name, **wanted):
        (found,) = tables.read(name, **wanted)
        return found

    def percent(found, columns=tables.INTERVAL, digits=2):
        return tables.interval(found, columns, digits).replace(" ", "% ", 1)

    def recall(cards):
        return row("benchmark_probe", network="recurrent", cards=cards, turns=10)["recall"] + 1e-9

    def choice(name):
        column = f"share_after_{name}"
        return percent(poor_hand, (column, f"{column}_low", f"{column}_high"), 1)

    poor_hand = row("equilibrium_calls", top_discard=9, known_nines=1, known_zeros=1)
    hopeless = row("hopeless_calls", agent="champion-v2")
    network, counter = (row("call_worth", cards=name, calls=name) for name in ("champion-v2", "counter"))
    overruled = row("second_guess", overruled="by that table, on other deals")
    settings, swaps = protocol.SETTINGS, protocol.SCALES["swaps"]
    blind = row("benchmark_scale", agent="blind")
    expected = {
        "README.md": [
            "wins {} (95% interval {}".format(
                *percent(row("strength", agent="champion", against="counter", players=2), digits=1).split(
                    " ("
                )
            ),
        ],
        "docs/benchmark.md": [
            f"{recall('own'):.0%} of its own cards and {recall('swapped'):.0%} of the swapped",
            f"falls from {settings['learning_rate']} to 0, and λ is {settings['gae_lambda']}.",
            "rates {}, {} and {}, each with a λ of {} and {}.".format(*chain(*protocol.TUNING_GRID.values())),
            f"wins {percent(blind, digits=1)}, and scores {swaps.score(blind['win_share']):.2f}",
        ],
        "docs/exploitability.md": [
            f"would win {choice('call')}, while playing on wins {choice('end')}, in {poor_hand['games']:,}",
        ],
        "docs/results.md": [
            percent(row("call_worth", cards="counter", calls="champion-v2")),
            f"({network['call_accuracy']:.0%} against {counter['call_accuracy']:.0%})",
            "loses " + tables.interval(overruled, ("gain", "ci_high", "ci_low"), scale=-100),
            f"{percent(hopeless, ('call_rate', 'ci_low', 'ci_high'), 1)} of {hopeless['chances']} chances",
            percent(row("forgetting", agent="counter", rate=1)),
            percent(row("forgetting", agent="trained at that rate", rate=1)),
        ],
    }
    assert [
        (page, figure) for page in expected for figure in expected[page] if figure not in text_of(page)
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere_when_pages_are_read_as_files(page):
    def anchors(path):
        titles = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def public_names():
    for path in MODULES:
        module = importlib.import_module(path)
        yield from ((f"{path}.{name}", getattr(module, name)) for name in module.__all__)


@pytest.mark.slow
def test_the_site_builds_with_no_warning_and_shows_every_page_and_public_name(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    build = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr

    index = (tmp_path / "search" / "search_index.json").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.stem}.html" not in index] == []
    assert [path for path, thing in public_names() if callable(thing) and f'#{path}"' not in index] == []
    assert (tmp_path / "experiments" / "train_ppo.py.html").exists()


def fields_to_describe(thing):
    if dataclasses.is_dataclass(thing):
        return [field.name for field in dataclasses.fields(thing) if "help" not in field.metadata]
    return getattr(thing, "_fields", ()) if thing is not tsap_env.bots.Tuning else ()


def own_members(kind):
    """The public methods and properties that we wrote."""
    for base in kind.__mro__:
        for name, value in vars(base).items() if base.__module__.startswith("tsap_") else ():
            function = getattr(value, "__func__", getattr(value, "func", value))
            if not name.startswith("_") and (inspect.isfunction(function) or isinstance(value, property)):
                yield name


def test_every_public_name_member_and_field_is_documented():
    missing = []
    for path, thing in public_names():
        module, _, name = path.rpartition(".")
        if not callable(thing) and not inspect.ismodule(thing):  # A constant.
            missing += [] if name in sys.modules[module].__doc__ else [path]
            continue
        text = thing.__doc__ or ""
        if len(text) < 30:
            missing.append(path)
        fields = [field for field in fields_to_describe(thing) if not field.startswith("_")]
        missing += [f"{path}.{field}" for field in fields if not re.search(rf"\b{field}\b", text)]
        members = own_members(thing) if inspect.isclass(thing) else ()
        missing += [f"{path}.{member}" for member in members if not inspect.getdoc(getattr(thing, member))]
    assert missing == []


def test_rule_keywords_work_wherever_rules_does():
    def lacks_them(function):
        parameters = inspect.signature(function).parameters
        kinds = {parameter.kind for parameter in parameters.values()}
        return "rules" in parameters and inspect.Parameter.VAR_KEYWORD not in kinds

    functions = {path: thing for path, thing in public_names() if inspect.isfunction(thing)}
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
def test_experiments_run(script, flags, output, tmp_path, monkeypatch):
    for folder in "", "studies":
        monkeypatch.syspath_prepend(ROOT / "experiments" / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script, *flags.split()])
    importlib.import_module(script).main()
    assert (tmp_path / output).stat().st_size
