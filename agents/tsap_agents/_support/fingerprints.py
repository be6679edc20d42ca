"""A hash of what a user's class, function or object does: its code, and all the values that it can reach.

It leaves out what differs between two processes that run the same code: addresses, the order of sets, the
state of random generators, and where the code lies.

It hashes bytecode, since a notebook's class has no source, and a file may have been edited since it was
imported. So comments and docstrings do not count, and Python's version does.
"""

import copyreg
import dis
import hashlib
import inspect
import itertools
import random
import re
import sys
import weakref
from collections import ChainMap
from collections.abc import ItemsView, Iterator, KeysView, Mapping, MutableMapping, Sequence, ValuesView
from contextlib import contextmanager, suppress
from functools import partial
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from tsap_agents._support.packing import is_library

_DEEPEST = 60
_PLAIN = (type(None), bool, int, float, complex, str)
_FRAMEWORKS = {"tsap_env", "tsap_agents", "numpy", "numba", "torch", "stable_baselines3", "sb3_contrib"}
# The fingerprint that a thing had before training, by its id and its fingerprint afterwards.
_BEFORE_TRAINING: dict[tuple[int, str], str] = {}


def fingerprint(thing: Any) -> str:
    """A thing that only training has changed, such as a hook that counts, keeps the one that it had."""
    key = _key(thing)
    return _BEFORE_TRAINING.get(key, key[1])


@contextmanager
def in_training(things: Sequence[Any]) -> Iterator[None]:
    """What happens to these things inside does not change their fingerprints."""
    fingerprints = list(map(fingerprint, things))
    try:
        yield
    finally:
        for thing, before in zip(things, fingerprints, strict=True):
            if (key := _key(thing))[1] != before:
                with suppress(TypeError):  # It takes no weak reference, so its id could pass to another.
                    weakref.finalize(_owner(thing), _BEFORE_TRAINING.pop, key, None)
                    _BEFORE_TRAINING[key] = before


def _owner(thing: Any) -> Any:
    """A bound method is made anew each time that it is named."""
    return thing.__self__ if inspect.ismethod(thing) else thing


def _key(thing: Any) -> tuple[int, str]:
    package = _package(getattr(thing.func if isinstance(thing, partial) else thing, "__module__", None))
    is_users = package not in _FRAMEWORKS | sys.stdlib_module_names
    return id(_owner(thing)), _Hasher(package if is_users else None, {}).digest(thing, 0)


def _package(module: Any) -> str:
    return str(module).partition(".")[0]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _is_torch(thing: Any, name: str) -> bool:
    """Without importing it."""
    return any(kind.__name__ == name and _package(kind.__module__) == "torch" for kind in type(thing).__mro__)


class _Hasher:
    """Libraries' code goes by its name. The package that the thing came from is read, even if installed."""

    def __init__(self, package: str | None, seen: MutableMapping[int, tuple[Any, str]]) -> None:
        self._package, self._seen = package, seen

    def digest(self, thing: Any, depth: int) -> str:
        if type(thing) in _PLAIN:
            return repr(thing)
        if type(thing) in (bytes, bytearray):
            return _hash(thing)
        if depth > _DEEPEST:
            return "deep"
        if id(thing) not in self._seen:
            self._seen[id(thing)] = thing, "cycle"  # It is kept, so that no other takes its id.
            parts = [type(thing).__name__, *self._digests(thing, depth + 1)]
            self._seen[id(thing)] = thing, _hash(repr(parts).encode())
        return self._seen[id(thing)][1]

    def _digests(self, thing: Any, depth: int) -> list[str]:
        if isinstance(thing, set | frozenset):  # Each member apart, so that their order leaves no trace.
            return sorted(
                _Hasher(self._package, ChainMap({}, self._seen)).digest(one, depth) for one in thing
            )
        if type(thing) in (dict, MappingProxyType):
            keys = {self.digest(key, depth): key for key in thing}
            return [key + self.digest(thing[keys[key]], depth) for key in sorted(keys)]
        try:
            parts = self._parts(thing)
        except Exception:  # No pickle holds it, as with a lock or an open file.
            held = getattr(thing, "__dict__", None)
            parts = [type(thing), held or re.sub(r"0x\w+", "", repr(thing))]
        return [self.digest(part, depth) for part in parts]

    def _parts(self, thing: Any) -> Sequence[Any]:
        if type(thing) in (list, tuple) or isinstance(thing, KeysView | ValuesView | ItemsView):
            return list(thing)
        if isinstance(thing, CodeType):
            return [(one.opname, value) for one, value in _instructions(thing)]
        if isinstance(thing, type):
            return self._of_class(thing)
        if isinstance(thing, FunctionType):
            return self._of_function(thing)
        if inspect.ismethod(thing):
            return [thing.__func__, thing.__self__]
        if inspect.isgenerator(thing):
            return [thing.gi_code, inspect.getgeneratorlocals(thing)]
        if isinstance(thing, property):
            return [thing.fget, thing.fset]
        if isinstance(thing, ModuleType):
            return [thing.__name__] if self._is_library(vars(thing)) else [_members(thing)]
        if _is_torch(thing, "Tensor"):
            thing = thing.detach().cpu().double().numpy()
        if isinstance(thing, np.ndarray):
            content = thing.tolist() if thing.dtype.hasobject else thing.tobytes()
            return [thing.dtype.str, thing.shape, content]
        return self._of_object(thing)

    def _is_library(self, namespace: Mapping[str, Any]) -> bool:
        return _package(namespace.get("__name__")) != self._package and is_library(namespace)

    def _is_library_class(self, kind: type) -> bool:
        module = sys.modules.get(kind.__module__)
        # Python gives these two homes to a class that was typed at a prompt, or made by `exec`.
        has_code = any(map(inspect.isfunction, vars(kind).values()))
        is_typed = has_code and kind.__module__ in ("__main__", "builtins")
        return module is not None and self._is_library(vars(module)) and not is_typed

    def _of_class(self, kind: type) -> list[Any]:
        if self._is_library_class(kind):
            return [_package(kind.__module__), kind.__qualname__]
        return [kind.__name__, kind.__bases__, _members(kind)]

    def _of_function(self, function: FunctionType) -> list[Any]:
        closure = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has no value yet.
                closure[name] = cell.cell_contents
        own = [function.__name__, function.__defaults__, function.__kwdefaults__]
        if self._is_library(function.__globals__):
            wrapped = getattr(function, "__wrapped__", None)  # As by torch.compile, which notes addresses.
            return [wrapped] if wrapped else [_package(function.__module__), *own, closure]
        read = self._read_by(function.__code__, function.__globals__, closure)
        return [*own, vars(function), function.__code__, *read]

    def _read_by(self, code: CodeType, module: Mapping[str, Any], closure: Mapping[str, Any]) -> list[Any]:
        """The values that code reads from outside. Of `args.fine` that is the fine, and not all the args."""
        values, is_following = [], False
        for (instruction, name), (following, _) in itertools.pairwise(_instructions(code)):
            scope = closure if instruction.opname == "LOAD_DEREF" else module
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF") and name in scope:
                values.append(None if name in ("__name__", "__file__") else scope[name])
                is_following = True
            elif is_following and name in (inside := self._inside(values[-1], instruction, following)):
                values[-1] = inside[name]
            elif instruction.opname != "BINARY_SUBSCR":
                is_following = False
                if isinstance(name, CodeType):
                    values.append(self._read_by(name, module, closure))
        return values

    def _inside(self, value: Any, step: dis.Instruction, following: dis.Instruction) -> Mapping[Any, Any]:
        """The items or attributes that an instruction may fetch from a value without running any code."""
        if (step.opname, following.opname) == ("LOAD_CONST", "BINARY_SUBSCR") and type(value) is dict:
            return value
        is_closed = isinstance(value, type) or (inspect.ismodule(value) and self._is_library(vars(value)))
        is_attribute = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
        return getattr(value, "__dict__", {}) if is_attribute and not is_closed else {}

    def _of_object(self, thing: Any) -> list[Any]:
        """What a pickle would hold of it. Of a model or a generator, only what does not change with use."""
        kind, is_library_class = type(thing), self._is_library_class(type(thing))
        if _is_torch(thing, "Module"):
            usual = vars(sys.modules["torch.nn"].Module())
            own = {name: value for name, value in vars(thing).items() if name not in usual}
            held = thing.extra_repr() if is_library_class else own
            return [kind, held, thing._parameters, thing._buffers, list(thing._modules.items())]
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
        if is_library_class and hasattr(thing, "__wrapped__") and kind is not partial:  # Compiled or cached.
            return [kind, thing.__wrapped__]
        reduced: Any = copyreg.dispatch_table.get(kind, lambda one: one.__reduce_ex__(4))(thing)
        return [kind, *(list(one) if isinstance(one, Iterator) else one for one in reduced)]


def _members(thing: type | ModuleType) -> dict[str, Any]:
    """Less Python's own notes, such as the docstring and the file."""
    members = vars(thing).items()
    return {name: one for name, one in members if not name.startswith("__") or inspect.isroutine(one)}


def _instructions(code: CodeType) -> Iterator[tuple[dis.Instruction, Any]]:
    """Each with the constant or the name that it uses."""
    for one in dis.get_instructions(code):
        if one.opname not in ("NOP", "EXTENDED_ARG"):
            yield one, code.co_consts[one.arg or 0] if one.opcode in dis.hasconst else one.argval
