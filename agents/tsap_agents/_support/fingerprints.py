"""A hash of what a user's class, function or object does: its source code, and the values that it can reach.

A module counts whole, with the user's modules that it imports. In a script or a notebook only the definitions
that are reached count, so that adding seeds changes nothing. A library's code counts by its name.

Comments, docstrings, addresses, the order of sets and the state of random generators are left out. Code whose
source cannot be found counts by its bytecode, which differs between versions of Python.
"""

import ast
import copyreg
import dataclasses
import dis
import enum
import hashlib
import inspect
import random
import re
import sys
import uuid
import weakref
from collections import ChainMap
from collections.abc import ItemsView, Iterator, KeysView, Mapping, MutableMapping, Sequence, ValuesView
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property, lru_cache, partial
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from tsap_agents._support import source_code
from tsap_agents._support.packing import is_library

_MAX_DEPTH = 150
_PLAIN = (type(None), bool, int, float, complex, str)
_FRAMEWORKS = {"tsap_env", "tsap_agents", "numpy", "numba", "torch", "stable_baselines3", "sb3_contrib"}
_SCRIPTS = ("__main__", "__mp_main__")
_DYNAMIC_LOOKUPS = {"globals", "eval", "exec"}


class Description(NamedTuple):
    """A thing's fingerprint, and the source text that went into it, by the module's name."""

    fingerprint: str
    sources: dict[str, str]


# What a thing was before training, by its id and its fingerprint afterwards.
_BEFORE_TRAINING: dict[tuple[int, str], Description] = {}
_GIVEN: ContextVar[Mapping[int, Description]] = ContextVar("given", default=MappingProxyType({}))


def fingerprint(thing: Any) -> str:
    """The hash of a class, a function or an object."""
    return description_of(thing).fingerprint


def description_of(thing: Any) -> Description:
    """A thing that only training has changed, such as a hook that counts, is described as it was before."""
    if id(thing) in _GIVEN.get():
        return _GIVEN.get()[id(thing)]
    now = _describe_now(thing)
    return _BEFORE_TRAINING.get((id(_owner(thing)), now.fingerprint), now)


@contextmanager
def described_as(things: Sequence[Any], descriptions: Sequence[Description]) -> Iterator[None]:
    """Inside, these things have these descriptions. A worker's copy of some code cannot describe itself."""
    token = _GIVEN.set({**_GIVEN.get(), **dict(zip(map(id, things), descriptions, strict=True))})
    try:
        yield
    finally:
        _GIVEN.reset(token)


@contextmanager
def in_training(things: Sequence[Any]) -> Iterator[None]:
    """What happens to these things inside does not change their fingerprints."""
    descriptions = list(map(description_of, things))
    try:
        yield
    finally:
        for thing, before in zip(things, descriptions, strict=True):
            after = _describe_now(thing).fingerprint
            if after != before.fingerprint:
                key = id(_owner(thing)), after
                with suppress(TypeError):  # It takes no weak reference, so its id could pass to another.
                    weakref.finalize(_owner(thing), _BEFORE_TRAINING.pop, key, None)
                    _BEFORE_TRAINING[key] = before


def _owner(thing: Any) -> Any:
    """A bound method is made anew each time that it is named, so its object stands for it."""
    return thing.__self__ if inspect.ismethod(thing) else thing


def _describe_now(thing: Any) -> Description:
    package = _package(getattr(thing.func if isinstance(thing, partial) else thing, "__module__", None))
    sources = _Sources(None if package in _FRAMEWORKS | sys.stdlib_module_names else package)
    values = _Hasher(sources, {}).digest(thing, 0)
    modules = sorted(map(_hash_of_module, sources.modules.values()))
    texts = {name: "\n\n\n".join(sorted(statements)) + "\n" for name, statements in sources.scripts.items()}
    return Description(_hash(ascii([values, modules]).encode()), texts | sources.modules)


def _package(module: Any) -> str:
    return str(module).partition(".")[0]


def _hash(content: bytes | bytearray) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@lru_cache(maxsize=256)
def _hash_of_module(text: str) -> str:
    return _hash(source_code.canonical(source_code.parse(text)).encode())


class _Sources:
    """The user's source text that a thing has reached so far.

    Attributes:
        package: the package that the thing came from. It is the user's even if it is installed.
        modules: the text of each module that counts whole.
        scripts: for each script or notebook, its statements that hold a function which was reached.
    """

    def __init__(self, package: str | None) -> None:
        self.package = package
        self.modules: dict[str, str] = {}
        self.scripts: dict[str, set[str]] = {}

    def is_library(self, namespace: Mapping[str, Any]) -> bool:
        return _package(namespace.get("__name__")) != self.package and is_library(namespace)

    def add_home(self, namespace: Mapping[str, Any]) -> None:
        """Add the module that has these globals, unless it is a script or a notebook."""
        name, file = str(namespace.get("__name__")), namespace.get("__file__")
        is_imported = file and namespace.get("__spec__") and name not in _SCRIPTS
        if is_imported and not source_code.has_main_guard(source_code.read_source(str(file))):
            self.add_module(name, str(file))

    def add_import(self, name: str) -> bool:
        """Add the modules along a dotted name. Returns whether any of them is the user's."""
        files = source_code.module_files(name)
        own = [
            (name, file) for name, file in files if not self.is_library({"__name__": name, "__file__": file})
        ]
        for module, file in own:
            self.add_module(module, file)
        return bool(own)

    def add_module(self, name: str, file: str) -> None:
        if name not in self.modules:
            self.modules[name] = source_code.read_source(file)
            package = name if file.endswith("__init__.py") else name.rpartition(".")[0]
            for _, imported in source_code.imports_in(source_code.parse(self.modules[name]), package):
                self.add_import(imported)


class _Hasher:
    """Takes a thing apart as pickle would, and hashes the parts.

    A hash of the pickle itself, such as `joblib.hash`, knows a function only by its name, and sorts dicts.
    """

    def __init__(self, sources: _Sources, seen: MutableMapping[int, tuple[Any, str]]) -> None:
        self._sources, self._seen = sources, seen

    def digest(self, thing: Any, depth: int) -> str:
        if type(thing) in _PLAIN:
            return ascii(thing)
        if type(thing) in (bytes, bytearray):
            return _hash(thing)
        if depth > _MAX_DEPTH:
            return uuid.uuid4().hex  # What cannot be read to its end is like nothing else.
        if id(thing) not in self._seen:
            self._seen[id(thing)] = thing, "cycle"  # The thing is kept, so that no other takes its id.
            parts = [type(thing).__name__, *self._digests(thing, depth + 1)]
            self._seen[id(thing)] = thing, _hash(ascii(parts).encode())
        return self._seen[id(thing)][1]

    def _digests(self, thing: Any, depth: int) -> list[str]:
        if isinstance(thing, set | frozenset):  # Each member apart, so that their order leaves no trace.
            return sorted(_Hasher(self._sources, ChainMap({}, self._seen)).digest(m, depth) for m in thing)
        return [self.digest(part, depth) for part in self._parts(thing)]

    def _parts(self, thing: Any) -> Sequence[Any]:
        if type(thing) in (dict, MappingProxyType):
            return [part for item in thing.items() for part in item]
        if type(thing) in (list, tuple) or isinstance(thing, KeysView | ValuesView | ItemsView):
            return list(thing)
        if isinstance(thing, type):
            return self._of_class(thing)
        if isinstance(thing, FunctionType):
            return self._of_function(thing)
        if isinstance(thing, ModuleType):
            return self._of_module(thing)
        try:
            return _of_built_in(thing) or _of_object(thing, self._is_library_class(type(thing)))
        except Exception:  # No pickle holds it, as with a lock or an open file.
            return [type(thing), getattr(thing, "__dict__", None) or re.sub(r"0x\w+", "", repr(thing))]

    def _of_module(self, module: ModuleType) -> list[Any]:
        if self._sources.is_library(vars(module)):
            return [module.__name__]
        self._sources.add_home(vars(module))
        return [_members(module)]

    def _is_library_class(self, kind: type) -> bool:
        module = sys.modules.get(kind.__module__)
        # Python gives these two homes to a class that was typed at a prompt, or made by `exec`.
        has_code = any(map(inspect.isfunction, vars(kind).values()))
        is_typed = has_code and kind.__module__ in ("__main__", "builtins")
        return module is not None and self._sources.is_library(vars(module)) and not is_typed

    def _of_class(self, kind: type) -> list[Any]:
        if self._is_library_class(kind):
            return [_package(kind.__module__), kind.__qualname__]
        self._sources.add_home(getattr(sys.modules.get(kind.__module__), "__dict__", {}))
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
        defaults = {field.name: [field.default, field.default_factory] for field in fields}
        return [kind.__name__, kind.__bases__, _members(kind), defaults]

    def _of_function(self, function: FunctionType) -> list[Any]:
        code, namespace, closure = function.__code__, function.__globals__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has no value yet.
                closure[name] = cell.cell_contents
        signature = [function.__name__, function.__defaults__, function.__kwdefaults__]
        if self._sources.is_library(namespace):
            if hasattr(function, "__wrapped__"):  # A decorator's own closure may hold addresses and caches.
                return [function.__wrapped__, getattr(function, "registry", None)]  # Of `singledispatch`.
            return [_package(function.__module__), *signature, closure]
        self._sources.add_home(namespace)
        return [*signature, vars(function), *self._code_and_values(code, namespace, closure)]

    def _code_and_values(
        self, code: CodeType, namespace: dict[str, Any], closure: dict[str, Any]
    ) -> list[Any]:
        """A function's code, and the values that it reads from outside."""
        steps = [step for part in source_code.nested_code(code) for step in dis.get_instructions(part)]
        names = {step.argval for step in steps if "GLOBAL" in step.opname or step.opname == "LOAD_NAME"}
        if names & _DYNAMIC_LOOKUPS:  # It may read any global, such as `globals()[name]`.
            names |= {name for name in namespace if not name.startswith("_")}
        scope = {name: namespace[name] for name in sorted(names & namespace.keys()) if name[:2] != "__"}
        scope |= closure
        definition = source_code.find_definition(code)
        if definition is None:
            for step in steps:
                if step.opname == "IMPORT_NAME":
                    self._sources.add_import(step.argval)
            return [code, scope]
        self._sources.scripts.setdefault(str(namespace.get("__name__")), set()).add(definition.statement)
        package = namespace.get("__package__") or ""
        for statement, name in source_code.imports_in(definition.node, package):
            if self._sources.add_import(name):
                with suppress(Exception):  # The function may never come to this import, or may catch it.
                    exec(ast.unparse(statement), {"__package__": package}, scope)
        paths = [path for path in source_code.paths_read(definition.node) if path[0] in scope]
        paths += [(name,) for name in sorted(scope.keys() - {path[0] for path in paths})]
        values = [self._follow(scope[name], steps) for name, *steps in paths]
        return [source_code.canonical(definition.node), *values]

    def _follow(self, value: Any, steps: Sequence[Any]) -> Any:
        """The part of a value that code reads: of `args.fine`, the fine and not the other arguments."""
        for step in steps:
            if type(value) is dict and step in value:
                value = value[step]
                continue
            if isinstance(value, type) or (inspect.ismodule(value) and self._sources.is_library(vars(value))):
                break
            if not str(step).startswith(".") or step[1:] not in getattr(value, "__dict__", {}):
                break
            if inspect.ismodule(value):
                self._sources.add_home(vars(value))
            value = vars(value)[step[1:]]
        return value


def _members(thing: type | ModuleType) -> dict[str, Any]:
    """The attributes of a class or a module, without those that Python adds."""
    return {name: value for name, value in vars(thing).items() if not _is_added_by_python(name, value)}


def _is_added_by_python(name: str, value: Any) -> bool:
    """Such attributes have special names. Of those, only a method that somebody wrote is kept."""
    if not (name.startswith("_") and name.endswith("_")):
        is_of_named_tuple = name in ("_make", "_replace", "_asdict") or type(value).__name__ == "_tuplegetter"
        return is_of_named_tuple or name == "_abc_impl"
    if not inspect.isroutine(value) or "annotate" in name:
        return True
    function = inspect.unwrap(value)
    if not inspect.isfunction(function):
        return name != "__call__"
    home = _package(function.__globals__.get("__name__"))
    is_of_dataclass = function.__code__.co_qualname.startswith("__create_fn__")
    return is_of_dataclass or home.startswith("namedtuple_") or home in sys.stdlib_module_names


def _of_built_in(thing: Any) -> list[Any] | None:
    """The parts of Python's own kinds that pickle refuses, or pickles differently from version to version."""
    if isinstance(thing, CodeType):
        steps = [
            (step.opname, thing.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval)
            for step in dis.get_instructions(thing)
            if step.opname not in ("NOP", "EXTENDED_ARG")
        ]
        return [thing.co_varnames, thing.co_argcount, thing.co_kwonlyargcount, steps]
    if inspect.ismethod(thing):
        return [thing.__func__, thing.__self__]
    if inspect.isgenerator(thing):
        return [thing.gi_code, dict(inspect.getgeneratorlocals(thing))]
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    if isinstance(thing, cached_property):
        return [thing.func]
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, enum.Enum):
        return [type(thing), thing.name, thing.value]
    return [str(thing)] if isinstance(thing, PurePath) else None


def _is_torch(thing: Any, name: str) -> bool:
    """`isinstance(thing, torch.<name>)`, without importing torch."""
    return any(kind.__name__ == name and _package(kind.__module__) == "torch" for kind in type(thing).__mro__)


def _of_object(thing: Any, is_library_class: bool) -> list[Any]:
    """What a pickle would hold of an object. Of a model or a generator, only what use does not change."""
    kind = type(thing)
    if _is_torch(thing, "Tensor"):
        tensor = thing.detach().cpu().to_dense()
        return [str(tensor.dtype), (tensor if tensor.is_complex() else tensor.double()).numpy(force=True)]
    if isinstance(thing, np.ndarray | np.generic):
        return [thing.dtype.str, thing.shape, thing.tolist() if thing.dtype.hasobject else thing.tobytes()]
    if _is_torch(thing, "Module"):
        usual = vars(sys.modules["torch.nn"].Module())
        own = {name: value for name, value in vars(thing).items() if name not in usual}
        hooks = [*thing._forward_pre_hooks.values(), *thing._forward_hooks.values()]
        held = thing.extra_repr() if is_library_class else own
        return [kind, held, hooks, thing._parameters, thing._buffers, thing._modules]
    if hasattr(kind, "get_vec_normalize_env"):  # A Stable-Baselines3 model.
        return [kind, thing.policy, getattr(thing.get_vec_normalize_env(), "obs_rms", None)]
    if isinstance(thing, random.Random | np.random.RandomState) or _is_torch(thing, "Generator"):
        return [kind]
    if isinstance(thing, np.random.Generator):  # It remembers its seed. A huge one came from the system.
        seed = getattr(thing.bit_generator.seed_seq, "entropy", None)
        return [kind, None if isinstance(seed, int) and seed >= 2**64 else seed]
    if is_library_class and hasattr(kind, "act") and hasattr(kind, "network"):  # A trained agent.
        return [thing.network, thing.sample]
    if is_library_class and hasattr(kind, "act") and hasattr(thing, "_policy"):  # A model as an agent.
        return [thing._policy, thing._transforms, thing.sample]
    if is_library_class and hasattr(thing, "__wrapped__"):  # A compiled or cached function.
        return [kind, thing.__wrapped__]
    reduced: Any = copyreg.dispatch_table.get(kind, lambda value: value.__reduce_ex__(4))(thing)
    return [kind, *(list(part) if isinstance(part, Iterator) else part for part in reduced)]
