"""Kernels: their cache, and running without them."""

import os
import pty
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT

# A kernel that compiles at once, and uses a constant from another file.
PROBE = """
from tsap_env._rules import NUMBERS
from tsap_env._support.jit import kernel

@kernel
def numbers():
    return NUMBERS

@kernel
def twice():
    return 2 * NUMBERS
"""
RUN = "from tsap_env._probe import numbers, twice; twice(); print(numbers(), len(numbers.stats.cache_hits))"


def python(script, folder=None, stderr=subprocess.PIPE, **environment):
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=stderr,
    )
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode().splitlines()[-1]


@pytest.fixture
def probe(tmp_path):
    package = shutil.copytree(
        ROOT / "tsap_env", tmp_path / "tsap_env", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "_probe.py").write_text(PROBE)
    return lambda before="", **options: python(
        before + RUN, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"), **options
    )


@pytest.mark.slow
def test_the_cache_is_used_until_any_source_changes_or_it_is_damaged(probe, tmp_path):
    assert [probe(), probe()] == ["10 0", "10 1"]
    rules = tmp_path / "tsap_env" / "_rules.py"
    rules.write_text(rules.read_text("utf-8").replace("NUMBERS = 10", "NUMBERS = 10 + 1"), "utf-8")
    assert probe() == "11 0"
    for index in (tmp_path / "cache").rglob("*.nbi"):
        index.write_bytes(b"")
    assert [probe(), probe()] == ["11 0", "11 1"]


@pytest.mark.slow
def test_old_code_is_not_run_after_an_edit_whose_code_could_not_be_saved(probe, tmp_path):
    probe()
    rules = tmp_path / "tsap_env" / "_rules.py"
    rules.write_text(rules.read_text("utf-8").replace("NUMBERS = 10", "NUMBERS = 10 + 1"), "utf-8")
    disk_fills_after_the_index = (
        "import numba.core.caching as caching\n"
        "def refuse(*_): raise OSError\n"
        "caching.IndexDataCacheFile._save_data = refuse\n"
    )
    assert [probe(disk_fills_after_the_index), probe()] == ["11 0", "11 0"]


@pytest.mark.parametrize(
    "broken", ["caching._CacheLocator.ensure_cache_path", "caching.IndexDataCacheFile._open_for_write"]
)
def test_it_runs_where_no_folder_is_writable_or_the_disk_is_full(probe, broken):
    assert (
        probe(f"import numba.core.caching as caching\ndef refuse(*_): raise OSError\n{broken} = refuse\n")
        == "10 0"
    )


def test_a_terminal_is_told_once_that_it_is_compiling(probe):
    reader, terminal = pty.openpty()
    probe(stderr=terminal)
    probe(stderr=terminal)
    assert os.read(reader, 4_096).count(b"compiling") == 1


def test_importing_loads_no_torch_and_compiles_nothing(tmp_path):
    script = "import sys, tsap_env; print({'torch', 'tsap_agents', 'matplotlib'} & set(sys.modules))"
    assert python(script, NUMBA_CACHE_DIR=str(tmp_path)) == "set()"
    assert not list(tmp_path.rglob("*.nbi"))


PLAY = """
import hashlib, pickle, warnings
import gymnasium, numpy as np
from helpers import ENV_ID, VARIANTS, random_legal, snapshot, wander
from tsap_env import Batch, Game, bots

warnings.simplefilter("error")
seen, generator = [], np.random.default_rng(0)
for rules in VARIANTS:
    game = Game(rules, 1, "forget:0.3")
    for step, _ in zip(range(90), wander(game, 1)):
        if step % 15 == 0:
            twin = game.resample(0, step, fit_history=step % 2)
            seen += [snapshot(Game.from_history(game.history(1), rules, step))]
            seen += [snapshot(game), snapshot(twin), twin.events(None), game.view(1)]
            seen += [game.ask(bots.make(name, rules)) for name in ("counter", "threshold", "random")]
batch = Batch(size=2, threads=2, players=3, opponents=["counter", "random"], history=True, rounds=2)
for _ in range(40):
    seen += [batch.step(random_legal(batch.masks, generator)), batch.histories.tolist(), batch.showdowns]
env = pickle.loads(pickle.dumps(gymnasium.make(ENV_ID)))
seen += [env.reset(seed=2**64 - 1)[0].tolist(), env.step(0)[0].tolist()]
game = Game.from_position("1 ? ? 5", 3, caller=1, held="peek", open_cards=True)
print(hashlib.sha256(repr([seen, game.ask(bots.make("search", game.rules))]).encode()).hexdigest())
"""


@pytest.mark.slow
def test_without_the_compiler_the_same_games_are_played_in_plain_python():
    assert python(PLAY, ROOT / "tests", NUMBA_DISABLE_JIT="1") == python(PLAY, ROOT / "tests")
