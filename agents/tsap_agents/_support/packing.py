"""Sending users' classes and functions to workers that cannot import them."""

import copy
import functools
import pickle
import sys
import sysconfig
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_REGISTRY = threading.Lock()  # Of the modules that cloudpickle takes by value, which is global.


def is_library(namespace: Mapping[str, Any]) -> bool:
    """Whether a module with these globals is ours, Python's or installed, and so not a user's own."""
    name, file = str(namespace.get("__name__")), Path(namespace.get("__file__") or "")
    if name.startswith(("tsap_env", "tsap_agents")) or name in sys.builtin_module_names:
        return True
    return bool({"site-packages", "dist-packages"} & set(file.parts)) or file.is_relative_to(
        _STANDARD_LIBRARY
    )


def _file_of(module: Any) -> Path | None:
    """Its file, if it is a user's own."""
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return Path(file).absolute() if file and file.endswith(".py") and not is_library(vars(module)) else None


def _neighbours(things: Iterable[Any]) -> list[ModuleType]:
    """The modules that define these, and the loaded ones from the same project, which they may use."""
    roots = set()
    for thing in things:
        thing = thing.func if isinstance(thing, functools.partial) else thing
        name = getattr(thing, "__module__", None) or ""
        if file := _file_of(sys.modules.get(name)):
            roots.add(file.parents[name.count(".") + (file.stem == "__init__")])
    if not roots:
        return []
    files = {
        module: _file_of(module) for module in list(sys.modules.values()) if isinstance(module, ModuleType)
    }
    return [
        module
        for module, file in files.items()
        if file and module.__name__ in sys.modules and any(map(file.is_relative_to, roots))
    ]


def pack(value: Any, things: Iterable[Any]) -> bytes:
    """Pickle `value` with the code of the `things` in it. What cannot be sent so must be importable there."""
    with _REGISTRY:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = {one.__name__: one for one in _neighbours(things) if one.__name__ not in registered}
        try:
            for module in modules.values():
                cloudpickle.register_pickle_by_value(module)
            return cloudpickle.dumps(value)
        except Exception:
            if not modules:
                raise
        finally:
            for name in modules.keys() & cloudpickle.list_registry_pickle_by_value():
                cloudpickle.unregister_pickle_by_value(modules[name])
        return cloudpickle.dumps(value)


class Packed:
    """A value that is packed only if it leaves this process, and unpacked only where it is used.

    Unpickling a class by value in the process that defined it would cut it off from its module's globals.
    """

    def __init__(self, value: Any, things: Iterable[Any], pickled: bytes | None = None) -> None:
        self._value, self._things, self._pickled = value, things, pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (None, (), self._pickled or pack(self._value, self._things))

    def open(self) -> Any:
        """A copy, so that no job finds an agent as another job left it."""
        return copy.deepcopy(self._value) if self._pickled is None else pickle.loads(self._pickled)
