"""Sending the user's classes and functions to other processes, as they are in this one."""

import copy
import io
import pickle
import sys
import sysconfig
import threading
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_REGISTRY = threading.RLock()  # Of the modules that cloudpickle takes by value, which is global.


def is_library(namespace: Mapping[str, Any]) -> bool:
    """Whether a module with these globals is ours, Python's or installed, and so not the user's own."""
    name, file = str(namespace.get("__name__")), Path(namespace.get("__file__") or "")
    if name.startswith(("tsap_env", "tsap_agents")) or name in sys.builtin_module_names:
        return True
    is_installed = bool({"site-packages", "dist-packages"} & set(file.parts))
    return is_installed or file.is_relative_to(_STANDARD_LIBRARY)


def _own_module_of(thing: Any) -> ModuleType | None:
    """The user's Python module that `thing` is, or that defines it."""
    if isinstance(thing, type | FunctionType):
        thing = sys.modules.get(thing.__module__)
    if not isinstance(thing, ModuleType) or sys.modules.get(thing.__name__) is not thing:
        return None
    return thing if str(vars(thing).get("__file__")).endswith(".py") and not is_library(vars(thing)) else None


class OwnCodePickler(cloudpickle.Pickler):
    """Pickles the user's code by value, with the globals that it reads. Libraries go by name."""

    def dump(self, value: Any) -> None:
        with _REGISTRY:
            self._registered: list[ModuleType] = []
            try:
                super().dump(value)
            finally:
                for module in self._registered:
                    cloudpickle.unregister_pickle_by_value(module)

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, FunctionType) and hasattr(thing, "_torchdynamo_orig_callable"):
            return copy.copy, (thing._torchdynamo_orig_callable,)
        module = _own_module_of(thing)
        if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self._registered.append(module)
        return super().reducer_override(thing)


def pack(value: Any) -> bytes:
    """Pickle `value` with the user's code in it. Code that cannot be sent so must be importable there."""
    file = io.BytesIO()
    try:
        OwnCodePickler(file).dump(value)
    except (TypeError, RuntimeError, pickle.PicklingError):
        return cloudpickle.dumps(value)
    return file.getvalue()


class Packed:
    """A value that is packed only if it leaves this process, and unpacked only where it is used.

    Unpickling a class by value in the process that defined it would cut it off from its module's globals.
    """

    def __init__(self, value: Any, pickled: bytes | None = None) -> None:
        self._value, self._pickled = value, pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (None, self._pickled or pack(self._value))

    def open(self) -> Any:
        """A copy, so that no job finds an agent as another job left it."""
        return copy.deepcopy(self._value) if self._pickled is None else pickle.loads(self._pickled)
