"""Resuming, sweeps and plots take two runs for the same exactly when they are."""

import functools
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import released
from helpers import FIXTURES
from runs import BRIEF, OWN_CODE, Refusing, contents, rows_of, skip_pictures
from tsap_agents import TrainConfig, cross, evaluate, load, plot, resume, sweep, train
from tsap_agents._runs.agent_files import AgentFiles
from tsap_agents._support.fingerprints import fingerprint
from tsap_agents._sweeps.job import SweepJob
from tsap_agents._sweeps.old_jobs import _Hashes
from tsap_agents._sweeps.plot import learning_curves

pytestmark = pytest.mark.filterwarnings("ignore:.*width and slot_width", "error:.*differs from what the run")
SETTINGS = BRIEF | {"games": 2, "max_turns": 2}
IMPORTS = "import argparse, collections, dataclasses, enum, functools, threading, types\nimport numpy as np\n"
# Each defines `thing`, which differs only where X is 1 or 2.
HIDING_PLACES = {
    "constant": "def thing(step): return X",
    "closure": "thing = (lambda w: lambda step: w)(X)",
    "default": "thing = [lambda step, w=w: w for w in [X]][0]",
    "keyword default": "def thing(step, *, w=X): return w",
    "keyword's name": "def thing(step): return dict(aX=0)",
    "partial": "thing = functools.update_wrapper(functools.partial(max, X), max)",
    "method": "class A:\n  def f(self): return self.w\na = A(); a.w = X; thing = a.f",
    "slots": "@dataclasses.dataclass(slots=True)\nclass A:\n  w: int\nthing = A(X)",
    "set": "thing = functools.partial(max, {'a', 'b', 'c', frozenset({'d', 'eX'})})",
    "set in code": "def thing(step): return step in {'a', 'b', 'c', 'dX'}",
    "dict from a set": "thing = functools.partial(max, dict.fromkeys({'a', 'b', 'c', 'dX'}))",
    "keys": "thing = functools.partial(max, {X: 0}.keys())",
    "range": "thing = functools.partial(max, range(X))",
    "deque": "thing = functools.partial(max, collections.deque([X]))",
    "array": "a = np.zeros(5000); a[2500] = X; thing = functools.partial(max, a)",
    "array's shape": "thing = functools.partial(max, np.zeros(2).reshape(X, -1))",
    "generator's seed": "r = np.random.default_rng(X)\ndef thing(step): return r.random()",
    "generator": "thing = functools.partial(next, (n for n in [X]))",
    "global": "W = X\ndef thing(step): return [W for _ in step]",
    "helper": "def helper(): return X or thing()\ndef thing(step): return helper()",
    "cached helper": "@functools.cache\ndef helper(): return X\ndef thing(step): return helper()",
    "module": "m = types.ModuleType('m'); m.w = X\ndef thing(step): return m.w",
    "table beside a key": "T = {0: 0, 1: X}\ndef thing(step): return max(T, 0)",
    "function's attribute": "def thing(step): return thing.w\nthing.w = X",
    "enum": "class E(enum.Enum):\n  A = X\nthing = functools.partial(max, E.A)",
    "beside a lock": "thing = functools.partial(max, threading.Lock(), object(), X)",
    "base class": "class A:\n  def f(self): return X\nclass thing(A): pass",
    "class attribute": "class thing:\n  w = X\n  def f(self): pass",
    "property": "class thing:\n  @property\n  def w(self): return X\n  def f(self): pass",
    "static method": "class thing:\n  @staticmethod\n  def w(): return X",
}


def typed(source, name="thing", module="__main__"):
    """As in a notebook, where code has no file."""
    namespace = {"__name__": module}
    exec(source, namespace)
    return namespace[name]


def fine(w):
    return lambda step: -w * (step.actions == 15)


def charge(actions):
    return lambda step: -0.1 * (step.actions == max(actions))


class Counting:
    calls = 0

    def __call__(self, step):
        self.calls += 1
        return 0.0 * step.actions


@pytest.fixture(autouse=True)
def quickly(tmp_path, monkeypatch):
    skip_pictures(monkeypatch)
    monkeypatch.chdir(tmp_path)


def trained(out, **settings):
    return train(TrainConfig(**BRIEF | {"max_turns": 2} | settings), out, progress=False)


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_value_counts_wherever_it_hides(place):
    one, again, two = (typed(IMPORTS + HIDING_PLACES[place].replace("X", x)) for x in "112")
    assert fingerprint(one) == fingerprint(again) != fingerprint(two)


def test_another_process_with_other_hashes_and_line_numbers_agrees():
    sources = [IMPORTS + source.replace("X", "1") for source in HIDING_PLACES.values()]
    script = (
        "import sys\nfrom tsap_agents._support.fingerprints import fingerprint\n"
        "for source in sys.argv[1:]:\n"
        "  exec('# A comment.\\n\\n' + source, names := {'__name__': 'mine'})\n"
        "  print(fingerprint(names['thing']))"
    )
    command, environment = [sys.executable, "-c", script, *sources], os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.run(command, capture_output=True, text=True, env=environment).stdout
    assert printed.split() == [fingerprint(typed(source, module="theirs")) for source in sources]


@pytest.mark.parametrize(
    "source",
    [
        "def thing(step):\n  'X'\n  return 0",
        "class thing:\n  'X'\n  def f(self): pass",
        "r = np.random.default_rng()\ndef thing(step): return r.random()",
        "from random import Random\nchoice = Random(X).choice\ndef thing(step): return choice(step)",
        "args = argparse.Namespace(w=0, seed=X)\ndef thing(step): return args.w",
        "T = {'w': {'a': 0, 'b': X}}\ndef thing(step): return T['w']['a']",
    ],
)
def test_what_code_does_not_use_does_not_count(source):
    assert len({fingerprint(typed(IMPORTS + source.replace("X", x))) for x in "12"}) == 1


@pytest.mark.filterwarnings("ignore:.*was trained for")
def test_an_agent_is_known_by_its_weights_and_not_by_its_name_or_the_games_that_it_has_played():
    first, second = sorted((FIXTURES / "release_2/sweep/runs").iterdir())
    agents = [load(first), load(second), load(first, sample=True), load("recurrent"), cross("hasty", first)]
    agents += [cross("hasty", second), load("hasty"), load("counter"), trained("a"), trained("b", seed=1)]
    before = list(map(fingerprint, agents))
    assert len(set(before)) == len(agents)
    for agent in agents:
        evaluate(agent, games=2)
    assert list(map(fingerprint, agents)) == before
    assert fingerprint(load(shutil.copytree(first, "copy"))) == before[0]


def test_a_plot_averages_the_seeds_of_one_treatment_only():
    for seed, w in enumerate([0.01, 0.01, 5]):
        trained(f"runs/{seed}", seed=seed, shaped_reward=fine(w))
    assert [len(curve.seeds) for curve in learning_curves("runs")] == [2, 0]


def test_a_run_that_was_given_more_steps_is_no_seed_of_one_that_had_them_from_the_start():
    for seed in 0, 1:
        trained(f"runs/{seed}", seed=seed)
        resume(f"runs/{seed}", steps=48, progress=False)
    trained("runs/2", seed=2, steps=48)
    assert [len(curve.seeds) for curve in learning_curves("runs")] == [2, 0]


def test_a_run_that_goes_on_with_other_values_is_warned_of_recorded_and_plotted_apart():
    for seed in 0, 1:
        trained(f"runs/{seed}", seed=seed, shaped_reward=fine(0.01))
    resume("runs/0", steps=48, shaped_reward=fine(0.01), progress=False)
    before = contents("runs")
    with pytest.raises(UserWarning):
        resume("runs/1", steps=48, shaped_reward=fine(5), progress=False)
    assert contents("runs") == before
    with pytest.warns(UserWarning, match="shaped_reward differs from what the run .* up to step 32"):
        resume("runs/1", steps=48, shaped_reward=fine(5), progress=False)
    first, second = json.loads(Path("runs/1/run.json").read_text())["starts"]
    assert first["code"] != second["code"]
    assert len(plot("runs").axes[0].lines) == 2


@pytest.mark.parametrize("through_init", [False, True])
def test_an_edited_class_is_noticed_by_resuming_and_by_a_sweep(through_init):
    original, edited = (
        typed(OWN_CODE.replace("* self", sign), "Linear") for sign in ("* self", "* 2 * self")
    )
    trained("run", network=original)

    def swept(kind, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys.modules["__main__"], "Linear", kind, raising=False)
            settings = SETTINGS | ({"init": "run"} if through_init else {"network": kind})
            return sweep(settings, {"seed": [0]}, "sweep", trust=True, **options)[0]

    first, second = swept(original), swept(edited)
    assert (second["run"] != first["run"], second["seeds"]) == (True, 1)
    assert len({row["code"] for row in rows_of("sweep/results.csv")}) == 2
    assert swept(typed(OWN_CODE, "Linear"), executor=Refusing())["run"] == first["run"]
    for run in ("run", Path("sweep", first["run"]))[through_init:]:
        resume(run, steps=48, network=original, progress=False)
        with pytest.warns(UserWarning, match="network differs"):
            resume(run, steps=64, network=edited, progress=False)


def test_hooks_that_hold_other_collections_are_jobs_of_their_own():
    hooks = [charge({15}), charge({0, 9}), charge(range(3))]
    rows = [sweep(SETTINGS | {"shaped_reward": hook}, {"seed": [0]}, "sweep")[0] for hook in hooks]
    assert len({row["run"] for row in rows}) == len(learning_curves("sweep")) == 3
    (again,) = sweep(
        SETTINGS | {"shaped_reward": charge({9, 0})}, {"seed": [0]}, "sweep", executor=Refusing()
    )
    assert again["run"] == rows[1]["run"]


def test_a_hook_that_training_has_changed_is_still_the_same_hook():
    hook, calls = Counting(), []
    trained("run", shaped_reward=hook)
    assert hook.calls
    resume("run", steps=48, shaped_reward=hook, progress=False)
    resume("run", steps=64, shaped_reward=Counting(), progress=False)
    with pytest.warns(UserWarning, match="differs"):  # In another process, nothing says what changed it.
        resume("run", steps=80, shaped_reward=pickle.loads(pickle.dumps(hook)), progress=False)

    settings = SETTINGS | {"next_opponents": lambda model, rules: calls.append(1)}
    rows = sweep(settings, {"seed": [0, 1]}, "sweep")
    assert calls
    assert sweep(settings, {"seed": [0, 1]}, "sweep", executor=Refusing()) == rows
    assert len(learning_curves("sweep")) == 1


@pytest.mark.parametrize("module", ["__main__", "m", "<run_path>", "my-script"])
def test_a_lambda_from_a_comprehension_resumes_in_a_module_of_any_name(module):
    def hooks():
        return eval("[lambda step, w=w: w * step.actions for w in (0, 1)]", {"__name__": module})

    trained("run", shaped_reward=hooks()[0])
    with pytest.raises(ValueError, match=r"resume\(run, shaped_reward=\.\.\.\)"):
        resume("run", trust=True)
    assert resume("run", steps=48, shaped_reward=hooks()[0], progress=False).num_timesteps == 48


def test_an_earlier_releases_job_is_not_taken_for_one_with_other_values():
    shutil.copytree(FIXTURES / "release_2/own_sweep", "sweep")
    other = functools.partial(released.call_fine, fine=0.25)
    with pytest.raises(AssertionError, match="run again"):
        sweep(released.OWN_SWEEP[0], {"shaped_reward": [other]}, "sweep", executor=Refusing())
    hook = released.OWN_SWEEP[1]["shaped_reward"][1]
    (row,) = sweep(released.OWN_SWEEP[0] | {"shaped_reward": hook}, {"seed": [1]}, "sweep")
    assert row["seeds"] == 2


def test_an_agent_of_ours_has_the_hash_by_which_the_second_release_named_its_jobs():
    """If this fails, an agent has a new attribute, which old_jobs.py must leave out."""
    released_hashes = {
        "hasty": "b9264ca33c44",
        "search": "fa205c8152f2",
        "champion": "102f3ffa8ea5",
        "recurrent": "781ab07161c2",
    }
    for name, expected in released_hashes.items():
        agent = load("champion-v2" if name == "champion" else name)
        vars(agent).update({"_name": name} if name == "champion" else {})
        job = SweepJob.of({"against": agent, "games": 2, "correct_luck": False}, AgentFiles.read)
        assert _Hashes(job).digests == [expected]
