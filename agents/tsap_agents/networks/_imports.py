"""Users' classes and functions by name, as "module:name". Nothing here loads torch."""

import functools
import importlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# A single letter before the colon is a drive on Windows.
_PATTERN = re.compile(r"[^\W\d][\w.]+:[^\W\d][\w.<>]*")
_KNOWN: ContextVar[Mapping[str, Any] | None] = ContextVar("known", default=None)


@contextmanager
def already_imported(things: Mapping[str, Any]) -> Iterator[None]:
    """Inside, these names need no module: a cluster's worker may have been sent the things themselves."""
    token = _KNOWN.set(things)
    try:
        yield
    finally:
        _KNOWN.reset(token)


def is_import_name(text: object) -> bool:
    return isinstance(text, str) and _PATTERN.fullmatch(text.strip()) is not None


def name_of(thing: Any) -> str:
    """The name by which `import_name` finds a class or a function. An instance goes by its class."""
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{named.__module__}:{named.__qualname__}"


def import_name(text: str) -> Any:
    """Import the module, which runs its code, and fetch the name. The working folder is searched last."""
    if text in (known := _KNOWN.get() or {}):
        return known[text]
    module_name, _, name = text.strip().partition(":")
    if module_name.endswith(".py"):
        raise ValueError(
            f"{text} cannot be imported: name the module without .py, as {module_name[:-3]}:{name}"
        )
    folder = os.getcwd()  # noqa: PTH109 (sys.path holds strings)
    sys.path.append(folder)
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise ValueError(f"{text} cannot be imported: {error}") from error
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise ValueError(f"{text} cannot be imported: the module {module_name} has no {name}") from None
