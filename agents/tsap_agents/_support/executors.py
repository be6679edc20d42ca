"""Where jobs run: in this process, in local processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any
from weakref import WeakKeyDictionary

import joblib

from tsap_agents._support.folders import NO_GUARD
from tsap_env._support.checks import whole_number

_CONNECT_SECONDS = 4
_SECONDS_TO_SAVE = 60
_KILLED = "the job's process was killed, perhaps for want of memory"
_LOST = "the job was cancelled: the connection to the scheduler was lost, or the executor was shut down"
# Each pool's first job, which does nothing. It tells workers that cannot start from workers that were killed.
_PROBES: WeakKeyDictionary[Executor, Future[Any]] = WeakKeyDictionary()


def run_jobs(
    work: Callable[[Any], Any], jobs: Sequence[Any], executor: Executor | None
) -> Iterator[tuple[int, Future[Any]]]:
    """Yield each job's position and its finished future, as they finish. With no executor, run them here.

    Every job is yielded, and no future is a cancelled one, so `future.exception()` never raises. It is a
    `ChildProcessError` if the job's worker was killed, and a `ConnectionError` if the scheduler was lost.
    """
    if executor is None:
        for position, job in enumerate(jobs):
            future: Future[Any] = Future()
            try:
                future.set_result(work(job))
            except Exception as error:
                future.set_exception(error)
            yield position, future
        return
    positions: dict[Future[Any], int] = {}
    finished: SimpleQueue[Future[Any]] = SimpleQueue()
    cause_of_death = NO_GUARD if jobs and _cannot_start(executor) else _KILLED
    try:
        for position, job in enumerate(jobs):
            future = _submit(executor, partial(_with_portable_errors, work), job)
            positions[future] = position
            # Unlike `as_completed`, a callback also hears of a job that was cancelled before it began.
            future.add_done_callback(finished.put)
        while positions:
            future = finished.get()
            yield positions.pop(future), _with_plain_error(future, cause_of_death)
    finally:
        for future in positions:
            future.cancel()


def _cannot_start(executor: Executor) -> bool:
    if not isinstance(executor, ProcessPoolExecutor):
        return False
    if executor not in _PROBES:
        _PROBES[executor] = _submit(executor, int, 0)
    return _PROBES[executor].exception() is not None


def _with_portable_errors(work: Callable[[Any], Any], job: Any) -> Any:
    """An exception that cannot be unpickled would break the pool, and pass for a killed worker."""
    try:
        return work(job)
    except Exception as error:
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:
            raise RuntimeError(describe(error)) from error
        raise


def _failed(error: BaseException) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_exception(error)
    return future


def _submit(executor: Executor, work: Callable[[Any], Any], job: Any) -> Future[Any]:
    try:
        return executor.submit(work, job)
    except Exception as error:
        if isinstance(error, BrokenExecutor | OSError) or type(error).__name__ == "ClosedClientError":
            return _failed(error)
        raise


def _with_plain_error(future: Future[Any], cause_of_death: str) -> Future[Any]:
    """Dask's errors are known by name, since Dask may not be installed."""
    if future.cancelled():
        return _failed(ConnectionError(_LOST))
    error = future.exception()
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if kinds & {"CancelledError", "ClosedClientError", "CommClosedError"}:
        return _failed(ConnectionError(_LOST))
    if kinds & {"BrokenExecutor", "KilledWorker"}:
        return _failed(ChildProcessError(cause_of_death))
    return future


def describe(error: BaseException) -> str:
    """A job's failure in one line."""
    return " ".join(f"{type(error).__name__}: {error}".splitlines())


def _start_worker(lifeline: Connection) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent closes the lifeline or dies."""

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        # SIGTERM ends a worker at once, unless it is training. Then it saves first, and a later one ends it.
        for _ in range(10 * _SECONDS_TO_SAVE):
            signal.raise_signal(signal.SIGTERM)
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.formatwarning = lambda message, *_, **__: f"tsap: warning: {message}\n"
    threading.Thread(target=watch, daemon=True).start()


def is_local(executor: Executor | None) -> bool:
    """Whether jobs are sure to run on this machine, and so to see its disk."""
    return executor is None or isinstance(executor, ThreadPoolExecutor | ProcessPoolExecutor)


class LocalProcesses(ThreadPoolExecutor):
    """A `ProcessPoolExecutor` for each worker, and a thread that waits for it.

    The standard library's pool alone lacks three things: one worker's death fails all its jobs, it cannot
    stop a running job before Python 3.14, and its workers outlive a parent that is killed.
    """

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._context = multiprocessing.get_context("spawn")
        self._workers_end, self._lifeline = self._context.Pipe(duplex=False)
        self._idle: dict[int, ProcessPoolExecutor] = {}  # By thread.

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run, partial(fn, *args, **kwargs))

    def _run(self, call: Callable[[], Any]) -> Any:
        pool = self._idle.pop(threading.get_ident(), None) or ProcessPoolExecutor(
            1, self._context, _start_worker, (self._workers_end,)
        )
        future = pool.submit(call)
        if not isinstance(future.exception(), BrokenExecutor):
            self._idle[threading.get_ident()] = pool
        return future.result()

    def __exit__(self, *_: Any) -> None:
        """Stop whatever is still running. Idle workers exit by themselves, and so tidy up."""
        self.shutdown(wait=False, cancel_futures=True)
        for pool in list(self._idle.values()):
            pool.shutdown()
        self._lifeline.close()
        self.shutdown()


@contextmanager
def open_executor(workers: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """Local processes, by default one for each CPU, or else the Dask cluster at the address `scheduler`."""
    if scheduler is None:
        # joblib heeds the CPU quota of a container, and the CPUs that a batch system has allowed.
        count = joblib.cpu_count() if workers is None else whole_number("workers", workers, 1, 256)
        with LocalProcesses(count) as pool:
            yield pool
        return
    if workers is not None:
        raise ValueError("give workers or a scheduler, not both: a cluster brings its own workers")
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            'a scheduler needs Dask: install the cluster extra, pip install ".[cluster]"'
        ) from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
    with _silenced(logging.getLogger("distributed.client")), client:
        if not client.nthreads():
            warnings.warn(f"the scheduler at {scheduler} has no workers: waiting for one", stacklevel=1)
        yield client.get_executor(pure=False)


@contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    """Dask logs a lost scheduler with tracebacks. We report it in one line, through the jobs that it cost."""
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)
