"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_HOLD_CONSTANTS = ("_rules", "_actions", "_layout", "state", "tuning")


@cache
def _digest_of_sources() -> str:
    digest = hashlib.sha256()
    package = Path(__file__).parents[1]
    for path in sorted(package.rglob("*.py")):
        source = path.read_bytes()
        if b"_engine.jit" in source or path.stem in _HOLD_CONSTANTS:
            digest.update(source)
    return digest.hexdigest()[:12]


def _compile(function: Function, **options: Any) -> Function:
    # numba names a cache file after its function, and misses a change to a callee or constant elsewhere.
    function.__qualname__ += f"_{_digest_of_sources()}"
    # Without numba's reference counts (_nrt), threads do not contend for the arrays that they share.
    options |= {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No cache folder is writable.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile at first use. A kernel releases the GIL and cannot allocate arrays."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers: faster in the hottest loops, and slower to compile."""
    return _compile(function, forceinline=True)
