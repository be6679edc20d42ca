"""Imports run one way, and stay light."""

import ast
import importlib.metadata
import itertools
import re
import subprocess
import sys
import tomllib

import pytest

from helpers import ROOT
from tsap_env._migrations.moved import MOVED

# A module may import only from its own room and those before it. The longest matching prefix decides.
ENV_ROOMS = """
_support _rules _actions _engine _observation bots _games _tree _show _records text envs _openspiel openspiel
"""
AGENTS_ROOMS = """
_support networks _players _luck _search _evaluation _text _solving _config _learning objectives _sb3 _runs
_sweeps _benchmark _web _cli __main__
"""
ROOMS = [
    *(f"tsap_env.{room}" for room in ENV_ROOMS.split()),
    "tsap_env",
    *(f"tsap_agents.{room}" for room in AGENTS_ROOMS.split()),
    "tsap_agents",
]
PUBLIC = [
    "tsap_env",
    "tsap_env.bots",
    "tsap_env.envs",
    "tsap_env.openspiel",
    "tsap_env.text",
    "tsap_agents",
    "tsap_agents.networks",
    "tsap_agents.objectives",
]
# They replay games and play them out with the engine's own kernels, so as not to restate the rules.
MAY_CALL_THE_ENGINE = {"tsap_agents._luck", "tsap_agents._search"}
SOURCES = {
    ".".join(path.relative_to(root).with_suffix("").parts): path
    for root, package in ((ROOT, "tsap_env"), (ROOT / "agents", "tsap_agents"))
    for path in (root / package).rglob("*.py")
}


def imports(path):
    """Every name that a file imports, in full."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def within(name, package):
    return f"{name}.".startswith(f"{package}.")


def room(name):
    return max(((len(room), rank) for rank, room in enumerate(ROOMS) if within(name, room)), default=(0, -1))[
        1
    ]


def is_migration(name):
    """These stand outside the layers: a format's reader imports its upgrade, which may need any layer."""
    return "._migrations" in name


def is_public(name):
    module, _, last = name.rpartition(".")
    return name in PUBLIC or (module in PUBLIC and last in importlib.import_module(module).__all__)


def test_every_file_has_a_room():
    assert len(SOURCES) > 100
    loose = [name for name in SOURCES if "." not in ROOMS[room(name)] and not is_migration(name)]
    assert sorted(loose) == ["tsap_agents.__init__", "tsap_env.__init__"]


def test_imports_run_one_way():
    upward = {
        (ROOMS[room(name)], ROOMS[room(other)])
        for name, path in SOURCES.items()
        for other in imports(path)
        if room(other) > room(name) and not (is_migration(name) or is_migration(other))
    }
    # `load` opens a solution, a search or a Stable-Baselines3 model, each of which is an agent.
    assert upward == {("tsap_agents._players", above) for above in ("tsap_agents", "tsap_agents._sb3")}


def test_only_one_room_imports_stable_baselines():
    importers = {
        ROOMS[room(name)]
        for name, path in SOURCES.items()
        if any(other.startswith(("stable_baselines3", "sb3_contrib")) for other in imports(path))
    }
    assert importers == {"tsap_agents._sb3"}


def test_our_agents_use_the_front_door():
    trespassers = {
        name: other
        for name, path in SOURCES.items()
        for other in imports(path)
        if within(name, "tsap_agents") and within(other, "tsap_env")
        if not is_public(other) and not within(other, "tsap_env._support") and not is_migration(other)
    }
    assert {ROOMS[room(name)] for name in trespassers} == MAY_CALL_THE_ENGINE, trespassers


@pytest.mark.parametrize("path", sorted((ROOT / "experiments").rglob("*.py")), ids=lambda path: path.name)
def test_experiments_use_public_names_alone(path):
    assert [name for name in imports(path) if name.startswith("tsap_") and not is_public(name)] == []
    private = [
        ast.unparse(node)
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and re.fullmatch(r"_[a-z]\w*", node.attr)
        if ast.unparse(node.value) != "self" and node.attr not in ("_fields", "_replace", "_asdict")
    ]
    assert private == []


def test_the_dependencies_are_exactly_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [
        lines
        for name, lines in project["optional-dependencies"].items()
        if name not in ("bench", "dev", "docs", "tensorboard")
    ]
    declared = {
        re.split("[>=]", line)[0].replace("_", "-")
        for line in itertools.chain(project["dependencies"], *extras)
    }
    modules = {module.split(".")[0] for path in SOURCES.values() for module in imports(path)}
    homes = importlib.metadata.packages_distributions()
    outside = modules - sys.stdlib_module_names - {"tsap_env", "tsap_agents"}
    declared.remove("onnxscript")  # Torch's exporter imports it.
    assert {homes[module][0].lower().replace("_", "-") for module in outside} == declared


def test_only_the_exported_names_are_public():
    for module in map(importlib.import_module, PUBLIC):
        assert all(getattr(module, name) is not None for name in module.__all__)
    visible = {name.removesuffix(".__init__") for name in SOURCES}
    assert {name for name in visible if "._" not in name} == set(PUBLIC)


def test_every_moved_class_is_still_found_by_its_old_name():
    for old, new in MOVED.items():
        module, _, name = old.partition(":")
        home = importlib.import_module(new.partition(":")[0])
        names = (
            [name]
            if name
            else [one for one, value in vars(home).items() if isinstance(value, type) and one[0].isupper()]
        )
        assert names, old
        assert all(isinstance(getattr(importlib.import_module(module), one), type) for one in names)
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("tsap_env._never_was")


def python(script):
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1]


def test_a_stored_file_may_name_an_old_module_before_anything_is_imported():
    assert (
        python("import pickle; print(pickle.loads(b'ctsap_agents._states\\nStatesById\\n.').__name__)")
        == "StatesById"
    )


def test_help_loads_nothing_heavy():
    script = "import sys, atexit; atexit.register(lambda: print({'torch', 'numpy'} & set(sys.modules)));"
    assert python(script + "from tsap_agents._cli.main import main; main(['--help'])") == "set()"
