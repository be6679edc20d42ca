"""Resuming, sweeps and plots take two runs for the same exactly when they are."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import pytest

from helpers import FIXTURES
from runs import BRIEF, OWN_CODE, Refusing, contents, rows_of, skip_pictures
from tsap_agents import TrainConfig, cross, evaluate, load, plot, resume, sweep, train
from tsap_agents._support.fingerprints import fingerprint
from tsap_agents._sweeps.plot import learning_curves

pytestmark = pytest.mark.filterwarnings("ignore:.*width and slot_width", "error:.*differs from what the run")
SETTINGS = BRIEF | {"games": 2, "max_turns": 2}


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
    # An edit of the loss. A checkpoint refuses a class whose outputs have changed.
    original, edited = (typed(OWN_CODE.replace("square", name), "Linear") for name in ("square", "abs"))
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
