"""How kernels are compiled and cached. With NUMBA_DISABLE_JIT=1 they run as plain Python."""

import contextlib
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile

from tsap_env._support import subroutines
from tsap_env._support.uncompiled import as_in_kernel, uncompiled

Function = TypeVar("Function", bound=Callable[..., Any])

# One element of a record array: inside a kernel its fields are attributes.
Struct: TypeAlias = Any

COMPILING = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
COMPILING_NOTICE = "compiling, which takes some seconds; later runs start at once"

# Without numba's reference counts (_nrt, which has no public switch), threads do not contend for the arrays
# that they share.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OUR_IMPORT = re.compile(r"from (tsap_[\w.]+) import (\([^)]*\)|.*)")


def struct(**fields: Any) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


def constant(records: np.ndarray) -> Any:
    """A global array of records that only kernels read."""
    return records if COMPILING else as_in_kernel(records)


def kernel_array(values: Any, dtype: Any) -> np.ndarray:
    """Contiguous and writable, so that a kernel is compiled once. `np.require` takes five times as long."""
    array = np.asarray(values, dtype, order="C")
    return array if array.flags.writeable else array.copy()


@functools.cache
def _source(module: str) -> str:
    """Empty for a name that is no module."""
    package, *inner = module.split(".")
    paths = [Path(folder, *inner) for folder in getattr(sys.modules.get(package), "__path__", ())]
    files = [file for path in paths for file in (path / "__init__.py", path.with_suffix(".py"))]
    return next((file.read_text("utf-8") for file in files if file.is_file()), "")


@functools.cache
def source_digest(module: str) -> str:
    """Of a module's source, and of all ours that it imports, directly or not."""
    modules = [module]
    for name in modules:
        for home, names in _OUR_IMPORT.findall(_source(name)):
            found = [home, *(f"{home}.{one}" for one in re.findall(r"\b[a-z_]\w*", names))]
            modules += [one for one in dict.fromkeys(found) if one not in modules]
    return hashlib.sha256("".join(map(_source, modules)).encode()).hexdigest()


def on_compiling() -> None:
    """Called before a process's first compilation. A command may replace it, to use its own words."""
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"tsap: {COMPILING_NOTICE}", file=sys.stderr)


@functools.cache
def _announce_compiling() -> None:
    on_compiling()


class _StampedFiles(IndexDataCacheFile):
    """numba writes its index before the code, so a failed write leaves the index pointing at old code.

    Here each piece of code carries the sources and the signature that it was compiled for.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        stored = super().load(key)
        return stored[2] if stored and stored[:2] == (self._source_stamp, key) else None


class _Cache(FunctionCache):
    """numba's cache, mended in two ways for which it has no setting.

    It is keyed on what the kernel's module imports too, as numba misses a change to a callee or a constant.
    And a cache that cannot be read or written costs a compilation, not an error.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._cache_file._source_stamp, source_digest(function.__module__)
        self._cache_file: Any = _StampedFiles(self._cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            found = None
            with contextlib.suppress(OSError):
                self.flush()
        if found is None:
            _announce_compiling()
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
