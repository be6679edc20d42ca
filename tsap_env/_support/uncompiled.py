"""Arrays that behave in plain Python as they do in a kernel, for NUMBA_DISABLE_JIT=1.

In a kernel a record's fields are attributes, small integers widen when they are read, and wrap round when
they are written. NumPy alone does none of that.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def as_in_kernel(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _Array(value)
    if isinstance(value, np.void):
        return _Record(value)
    if isinstance(value, tuple):
        items = map(as_in_kernel, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return value.item() if isinstance(value, np.generic) and not isinstance(value, np.uint64) else value


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(over="ignore"):  # Random streams overflow on purpose.
            return function(*as_in_kernel(arguments))

    return run


def _store(target: Any, key: Any, value: Any) -> None:
    target[key] = (
        value.raw if isinstance(value, _Array | _Record) else np.asarray(value).astype(target[key].dtype)
    )


class _Record:
    def __init__(self, raw: np.void) -> None:
        vars(self)["raw"] = raw

    def __getattr__(self, name: str) -> Any:
        if name not in self.raw.dtype.names:
            raise AttributeError(name)
        return as_in_kernel(self.raw[name])

    def __setattr__(self, name: str, value: Any) -> None:
        _store(self.raw, name, value)

    def __repr__(self) -> str:
        return repr({name: self.raw[name] for name in self.raw.dtype.names})


class _Array:
    def __init__(self, raw: np.ndarray) -> None:
        self.raw = raw

    def __getitem__(self, key: Any) -> Any:
        return as_in_kernel(self.raw[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        _store(self.raw, key, value)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.raw, name)

    def __len__(self) -> int:
        return len(self.raw)

    def __iter__(self) -> Iterator[Any]:
        return map(as_in_kernel, self.raw)

    def __repr__(self) -> str:
        return repr(self.raw)
