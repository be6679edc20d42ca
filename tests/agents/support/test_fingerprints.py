"""A fingerprint changes with all that code does, and not with its layout or the version of Python."""

import importlib
import itertools
import linecache
import runpy
import sys
from pathlib import Path

import pytest

from tsap_agents._migrations.sweeps import upgrade_fingerprints
from tsap_agents._runs.identity import edited, fingerprints, sources
from tsap_agents._support.fingerprints import fingerprint

IMPORTS = "import argparse, collections, dataclasses, enum, functools, threading, types, typing\n"
IMPORTS += "import numpy as np\n"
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
    "order of parameters": "def thing(aX, b, c=0): return b",
    "order of a dict": "T = dict.fromkeys([X, 3 - X])\ndef thing(step): return next(iter(T))",
    "singledispatch case": (
        "@functools.singledispatch\ndef f(x): return 0\n@f.register(int)\ndef _(x): return X\n"
        "@f.register(str)\ndef _(x): return 0\ndef thing(step): return f(step)"
    ),
    "lambdas on one line": "thing = [lambda: 0, lambda: lambda: X, lambda: 0][1]()",
    "global by its name": "W = X\ndef thing(step): return globals()['W']",
    "default of a field": (
        "@dataclasses.dataclass\nclass thing:\n  w: list = dataclasses.field(default_factory=lambda: X)"
    ),
    "named tuple": "class A(typing.NamedTuple):\n  w: int\nthing = functools.partial(max, A(X))",
    "special method": "class thing:\n  def __len__(self): return X + super().__len__()",
    "f-string": "def thing(step): return f'{step!r:>{X}} é' 'and' f'{step=}{step:.2f}'",
    "nested deep": "a = X\nfor _ in range(100): a = [a]\nthing = functools.partial(max, a)",
}
CELLS = itertools.count()


def in_a_cell(source, module="__main__", has_source=True):
    """The `thing` that the source defines, as in a notebook, or at a prompt that keeps no source."""
    name, namespace = f"<cell {next(CELLS)}>", {"__name__": module}
    if has_source:
        linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    exec(compile(source, name, "exec"), namespace)
    return namespace["thing"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes modules by their names, and imports `mine` as a new process would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in "mine", "aid", "aid.inner", "aid.far":
            sys.modules.pop(name, None)
        linecache.clearcache()
        importlib.invalidate_caches()

    def write(modules):
        for name, text in modules.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(f"{name}.py").write_text(text)
        forget()
        return importlib.import_module("mine")

    yield write
    forget()


@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_value_counts_wherever_it_hides(place, has_source):
    texts = (IMPORTS + HIDING_PLACES[place].replace("X", x) for x in "112")
    one, again, two = (in_a_cell(text, has_source=has_source) for text in texts)
    assert fingerprint(one) == fingerprint(again) != fingerprint(two)


@pytest.mark.parametrize("has_source", [True, False])
def test_parameters_that_change_places_count(has_source):
    things = (in_a_cell(f"def thing({names}): return a", has_source=has_source) for names in ("a, b", "b, a"))
    assert len(set(map(fingerprint, things))) == 2


@pytest.mark.parametrize(
    "source",
    [
        "def thing(step):\n  'X'\n  return 0  # X",
        "class thing:\n  'X'\n  def f(self): pass",
        "def other(): return X\nSEEDS = range(X)\nthing = [lambda: 0, lambda: X][0]",
        "seed = X\ndef thing(self, seed): return self.seed + seed",
        "r = np.random.default_rng()\ndef thing(step): return r.random()",
        "from random import Random\nchoice = Random(X).choice\ndef thing(step): return choice(step)",
        "args = argparse.Namespace(w=0, seed=X)\ndef thing(step): return args.w",
        "T = {'w': {'a': 0, 'b': X}}\ndef thing(step): return T['w']['a']",
    ],
)
def test_what_a_notebooks_code_does_not_use_does_not_count(source):
    assert len({fingerprint(in_a_cell(IMPORTS + source.replace("X", x))) for x in "12"}) == 1


def test_fingerprints_are_those_of_other_processes_and_other_versions_of_python():
    """The figure was checked on Python 3.11, 3.13 and 3.14. If it changes, stored hashes need a migration."""
    places = [text for name, text in HIDING_PLACES.items() if name != "generator"]  # It has only bytecode.
    things = [in_a_cell("# A comment.\n" + IMPORTS + text.replace("X", "1"), "theirs") for text in places]
    assert fingerprint(list(map(fingerprint, things))) == "9605bf0c64f75536"


@pytest.mark.parametrize(
    "modules",
    [
        {"mine": "def thing():\n  import aid\n  return aid.f()", "aid": "def f(): return X"},
        {"mine": "def thing():\n  from aid.inner import f\n  return f()", "aid/inner": "def f(): return X"},
        {
            "mine": "import aid\ndef thing(): pass",
            "aid/__init__": "def f():\n  from . import far",
            "aid/far": "W = X",
        },
        {"mine": "import math\nmath.isclose(X, 1)\nclass thing: pass"},
    ],
)
def test_a_module_counts_whole_with_those_that_it_imports(modules, project):
    def hashed(x, prefix=""):
        return fingerprint(
            project({name: prefix + text.replace("X", x) for name, text in modules.items()}).thing
        )

    assert hashed("1") == hashed("1", "'A docstring.'\n# A comment.\n") != hashed("2")


@pytest.mark.parametrize(
    "source", ["import aid\ndef thing(): return aid.W", "def thing():\n  from aid import W"]
)
def test_a_global_that_a_script_sets_counts(source, project):
    thing = project({"mine": source, "aid": "W = 0"}).thing
    before = fingerprint(thing)
    assert fingerprint(thing) == before
    importlib.import_module("aid").W = 1
    assert fingerprint(thing) != before


def test_code_that_was_imported_before_an_edit_is_not_taken_for_the_edited_code(project):
    old = project({"mine": "def thing(): return 1"}).thing
    new = project({"mine": "def thing(): return 2"}).thing
    assert fingerprint(old) != fingerprint(new)


def test_a_script_may_add_seeds_or_be_imported_and_only_its_definitions_are_kept(project):
    script = "import aid\nclass thing:\n  def f(self): return aid.W\nif __name__ == '__main__':\n  SEEDS = "
    imported = project({"mine": script + "[0]", "aid": "W = 0\n"}).thing
    expected = fingerprint(imported)
    project({"mine": script + "[0, 1]"})
    run = runpy.run_path("mine.py", run_name="__main__")["thing"]
    assert fingerprint(run) == expected
    assert sources({"network": [run]}) == {
        "__main__": "class thing:\n  def f(self): return aid.W\n",
        "aid": "W = 0\n",
    }


def test_what_is_too_deep_to_read_is_like_nothing_else():
    first, second = (in_a_cell(f"thing = {x}\nfor _ in range(500): thing = [thing]") for x in "12")
    assert fingerprint(first) != fingerprint(second)


def test_imaginary_parts_and_hooks_of_a_torch_module_count():
    import torch

    assert fingerprint(torch.tensor([1j])) != fingerprint(torch.tensor([2j]))
    layer = torch.nn.ReLU()
    before = fingerprint(layer)
    layer.register_forward_hook(in_a_cell("def thing(*_): return 0"))
    assert fingerprint(layer) != before


def test_hashes_of_release_3_are_not_compared_with_todays():
    one, two = (fingerprints({"shaped_reward": [in_a_cell(f"thing = lambda: {x}")]}) for x in "12")
    assert (edited(upgrade_fingerprints(one, 4), one), edited(one, two)) == ([], ["shaped_reward"])
    assert edited(upgrade_fingerprints(one, 3), one) is None
