"""How kernels are compiled and cached. With NUMBA_DISABLE_JIT=1 they run as plain Python."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from tsap_env._support import subroutines
from tsap_env._support.uncompiled import as_in_kernel, uncompiled

Function = TypeVar("Function", bound=Callable[..., Any])

# One element of a record array: inside a kernel its fields are attributes.
Struct: TypeAlias = Any

COMPILING = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]

# Without numba's reference counts (_nrt, which has no public switch), threads do not contend for the arrays
# that they share.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def struct(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


def constant(records: np.ndarray) -> Any:
    """A global array of records that only kernels read."""
    return records if COMPILING else as_in_kernel(records)


@functools.cache
def _digest(package: str) -> str:
    digest = hashlib.sha256()
    for folder in getattr(sys.modules[package], "__path__", ()):
        for path in sorted(Path(folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def on_compiling() -> None:
    """Called before a process's first compilation. A command may replace it, to use its own words."""
    if sys.stderr is not None and sys.stderr.isatty():
        print("tsap: compiling, which takes some seconds; later runs start at once", file=sys.stderr)


@functools.cache
def _announce_compiling() -> None:
    on_compiling()


class _Cache(FunctionCache):
    """numba's cache, mended in two ways for which it has no setting.

    It is keyed on all our sources, as numba misses a change to a callee or a constant in another file.
    And a cache that cannot be read or written costs a compilation, not an error.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        package = function.__module__.partition(".")[0]
        self._cache_file._source_stamp = self._cache_file._source_stamp, _digest("tsap_env"), _digest(package)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            found = None
            with contextlib.suppress(OSError):
                self.flush()
        # Two processes that compile at once can leave the index pointing at another signature's code.
        if found is None or tuple(found.signature.args) != tuple(signature):
            _announce_compiling()
            return None
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """A function that Python calls, compiled at first use. It releases the GIL and cannot allocate arrays."""
    if not COMPILING:
        return cast(Function, uncompiled(function))
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # No cache folder is writable.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """A function that kernels call. It is compiled with them, and stays plain Python for other callers."""
    subroutines.register(function, always_inline=False)
    return function


def inlined(function: Function) -> Function:
    """A subroutine that is always copied into its callers, for the hottest loops."""
    subroutines.register(function, always_inline=True)
    return function


@inlined
def not_negative(index: int) -> int:
    """An index below 256, in a form that spares the compiler its test for one that counts from the end."""
    return index & 0xFF
