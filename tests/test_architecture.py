"""Imports run one way, and stay light."""

import ast
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

import tsap_agents
import tsap_env
from helpers import ROOT

# A module may import only from its own layer and those before it. The longest matching prefix decides.
LAYERS = [
    ["tsap_env._support.checks", "tsap_env._support.files", "tsap_env._rules", "tsap_env._actions"],
    ["tsap_env._engine"],
    ["tsap_env._observation.layout", "tsap_env._observation.vector", "tsap_env._observation.view"],
    ["tsap_env.bots._agent", "tsap_env._bots"],
    [
        "tsap_env._games.game",
        "tsap_env._games.batch",
        "tsap_env._games.arena",
        "tsap_env._show",
        "tsap_env._records.record",
    ],
    ["tsap_env._envs", "tsap_env"],
    [f"tsap_agents._{name}" for name in ("names", "states", "network", "sb3_models", "loading", "vec_env")],
    ["tsap_agents"],
    ["tsap_agents._cli", "tsap_agents.__main__"],
]
SOURCES = {
    ".".join(path.relative_to(root).with_suffix("").parts): path
    for root, package in ((ROOT, "tsap_env"), (ROOT / "agents", "tsap_agents"))
    for path in (root / package).rglob("*.py")
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def layer(module):
    matches = [
        (len(name), rank)
        for rank, names in enumerate(LAYERS)
        for name in names
        if f"{module}.".startswith(f"{name}.")
    ]
    return max(matches)[1] if matches else -1


def test_imports_run_one_way():
    assert len(SOURCES) > 50
    assert [
        (name, other)
        for name, path in SOURCES.items()
        for other in imports(path)
        if layer(other) > layer(name)
    ] == []


def test_the_dependencies_are_exactly_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {
        re.split("[>=]", line)[0]
        for line in project["dependencies"] + project["optional-dependencies"]["cluster"]
    }
    modules = {module.split(".")[0] for path in SOURCES.values() for module in imports(path)}
    homes = importlib.metadata.packages_distributions()
    outside = modules - sys.stdlib_module_names - {"tsap_env", "tsap_agents"}
    assert {homes[module][0].lower().replace("_", "-") for module in outside} == declared


@pytest.mark.parametrize("package", [tsap_env, tsap_agents])
def test_only_the_exported_names_are_public(package):
    assert all(getattr(package, name) for name in package.__all__)
    assert [
        name
        for name in SOURCES
        if name.startswith(package.__name__) and not name.split(".")[1].startswith("_")
    ] == []


def python(script, **environment):
    result = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1]


def test_importing_loads_no_torch_and_compiles_nothing(tmp_path):
    script = "import sys, tsap_env; print({'torch', 'tsap_agents', 'matplotlib'} & set(sys.modules))"
    assert python(script, NUMBA_CACHE_DIR=str(tmp_path)) == "set()"
    assert not list(tmp_path.rglob("*.nbi"))


def test_help_loads_nothing_heavy():
    script = "import sys, atexit; atexit.register(lambda: print({'torch', 'numpy'} & set(sys.modules)));"
    assert python(script + "from tsap_agents._cli.main import main; main(['--help'])") == "set()"


def test_a_second_process_finds_the_kernels_in_the_cache():
    tsap_env.Game()
    script = "import tsap_env; tsap_env.Game(); print(len(tsap_env._games.game._start.stats.cache_hits))"
    assert python(script) == "1"


def test_it_runs_where_no_cache_can_be_written():
    script = (
        "import numba.core.caching as caching\n"
        "def refuse(self): raise PermissionError\n"
        "caching._CacheLocator.ensure_cache_path = refuse\n"
        "import tsap_env; print(tsap_env.Game().legal_actions(), tsap_env._games.game._start.stats.cache_path)"
    )
    assert python(script) == "[0, 1, 2, 3, 4] None"


def test_a_cached_kernel_notices_a_change_in_another_file(tmp_path):
    package = shutil.copytree(
        ROOT / "tsap_env", tmp_path / "tsap_env", ignore=shutil.ignore_patterns("__pycache__")
    )
    script = f"import sys; sys.path.insert(0, {str(tmp_path)!r});"
    script += "from tsap_env._engine import piles; print(piles.is_number(9))"
    assert python(script) == "True"
    rules = package / "_rules.py"
    rules.write_text(rules.read_text("utf-8").replace("NUMBERS = 10", "NUMBERS = 10 - 1"), "utf-8")
    assert python(script) == "False"
