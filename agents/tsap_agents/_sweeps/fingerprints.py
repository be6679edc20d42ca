"""Telling apart the classes, functions and objects that users give a sweep."""

import functools
import hashlib
import inspect
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from tsap_agents.networks._imports import name_of

_DEEPEST = 12


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def source_digest(code: list[Any]) -> str:
    """Of the user's source text, to notice that it was edited after a job was run."""
    sources = []
    for thing in code:
        thing = thing.func if isinstance(thing, functools.partial) else thing
        with suppress(OSError, TypeError):  # It was typed at a prompt, or is not Python.
            sources.append(inspect.getsource(thing if hasattr(thing, "__qualname__") else type(thing)))
    return _digest("".join(sources).encode()) if code else ""


def value_digests(things: list[Any]) -> list[str]:
    """A hash of the values in each thing that its name leaves open: an object, a lambda, a closure."""
    unnamed = [thing for thing in things if not _is_named(thing)]
    return [_digest(repr(_values(thing, set(), 0)).encode()) for thing in unnamed]


def _is_named(thing: Any) -> bool:
    return isinstance(thing, type) or (inspect.isfunction(thing) and "<" not in thing.__qualname__)


def _values(thing: Any, seen: set[int], depth: int) -> Any:
    """The numbers, text and arrays in it, in the same form in every process."""
    if thing is None or isinstance(thing, str | bytes | int | float | np.generic):
        return thing
    if _is_named(thing) or inspect.ismodule(thing) or id(thing) in seen or depth > _DEEPEST:
        return name_of(thing)
    if "torch" in sys.modules and isinstance(thing, sys.modules["torch"].Tensor):
        thing = thing.detach().cpu().double().numpy()
    if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
        return _digest(thing.tobytes())
    seen.add(id(thing))
    return [name_of(thing), *(_values(part, seen, depth + 1) for part in _parts(thing))]


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, Mapping):
        return [part for pair in thing.items() for part in pair]
    if isinstance(thing, list | tuple):
        return list(thing)
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if inspect.ismethod(thing):
        return [thing.__self__]
    if inspect.isfunction(thing):
        closure = [cell.cell_contents for cell in thing.__closure__ or ()]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *closure]
    if inspect.iscode(thing):
        return [thing.co_code, thing.co_consts, thing.co_names]
    return _parts(getattr(thing, "__dict__", {}))
