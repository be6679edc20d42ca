"""Sharing the parts of one step among threads.

Waking a thread takes as long as a small step, so helpers stay inside their kernel for a moment and watch
for the next. Each part has a ticket that any thread may claim: a helper that is late or asleep delays nobody.
On an AMD EPYC (Zen 3), two threads step 1,024 games 18% faster this way than through a plain thread pool.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from tsap_env._support.jit import subroutine

_DONE, _WAITING, _CLAIMED = range(3)
_PARTS_PER_THREAD = 16
_PATIENCE = 2_000_000  # Looks at its ticket, about a millisecond's worth, before a helper goes to sleep.


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]]
    )


@intrinsic
def _read(typing_context: Any, tickets: Any, part: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return types.int64(tickets, types.int64), generate


@intrinsic
def _change(typing_context: Any, tickets: Any, part: Any, old: Any, new: Any) -> Any:
    """Compare and swap. Says whether the ticket held `old`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(address, *arguments[2:], "seq_cst"), 1)

    return types.boolean(tickets, types.int64, types.int64, types.int64), generate


@subroutine
def offer_all(tickets: np.ndarray) -> None:
    for part in range(len(tickets)):
        _change(tickets, part, _DONE, _WAITING)  # type: ignore[call-arg]


@subroutine
def claim(tickets: np.ndarray, part: int) -> bool:
    return _change(tickets, part, _WAITING, _CLAIMED)  # type: ignore[call-arg]


@subroutine
def finish(tickets: np.ndarray, part: int) -> None:
    _change(tickets, part, _CLAIMED, _DONE)  # type: ignore[call-arg]


@subroutine
def wait_for_offer(tickets: np.ndarray, part: int) -> bool:
    for _ in range(_PATIENCE):  # noqa: SIM110 (kernels have no generators)
        if _read(tickets, part) == _WAITING:  # type: ignore[call-arg]
            return True
    return False


@subroutine
def wait_until_done(tickets: np.ndarray) -> None:
    for part in range(len(tickets)):
        while _read(tickets, part) != _DONE:  # type: ignore[call-arg]
            pass


@cache
def _pool(process: int, count: int) -> ThreadPoolExecutor:
    """A pool per process: a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(count, thread_name_prefix="tsap-batch")


class Workers:
    """The calling thread and its helpers."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.parts = _PARTS_PER_THREAD * threads if threads > 1 else 1
        self._arguments: tuple[Any, ...] = ()
        self._tickets = np.full(self.parts, _DONE, np.int64)
        self._helpers: dict[tuple[int, int], Future[None]] = {}
        self._errors: list[BaseException] = []

    def run(self, work: Callable[..., None], *arguments: Any) -> None:
        """Call the kernel `work(tickets, first_part, *arguments)` in each thread; ours has first part 0.

        What a helper raises is raised here.
        """
        if list(map(id, arguments)) != list(map(id, self._arguments)):
            # Helpers that still hold the old arrays watch the old tickets, and soon give up.
            self._arguments, self._tickets, self._helpers = arguments, self._tickets.copy(), {}
        for thread in range(1, self.threads):
            key = os.getpid(), thread
            if key not in self._helpers or self._helpers[key].done():
                pool = _pool(os.getpid(), self.threads - 1)
                self._helpers[key] = pool.submit(self._help, work, self._tickets, thread, arguments)
        work(self._tickets, 0, *arguments)
        if self._errors:
            raise self._errors.pop()

    def _help(self, work: Callable[..., None], tickets: np.ndarray, thread: int, arguments: Any) -> None:
        try:
            work(tickets, _PARTS_PER_THREAD * thread, *arguments)
        except BaseException as error:
            self._errors.append(error)
            tickets[:] = _DONE  # Or the caller would wait for ever for the part that we had claimed.

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Workers, (self.threads,)
