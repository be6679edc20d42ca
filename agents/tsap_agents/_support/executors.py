"""Where jobs run: in this process, in local processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

import cloudpickle

from tsap_env._support.checks import whole_number

_CONNECT_SECONDS = 4
_EXIT_SECONDS = 5
_KILLED = "the job's process was killed, perhaps for want of memory"
_LOST = "the job was cancelled: the connection to the scheduler was lost, or the executor was shut down"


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
    try:
        for position, job in enumerate(jobs):
            future = _submit(executor, work, job)
            positions[future] = position
            # Unlike `as_completed`, a callback also hears of a job that was cancelled before it began.
            future.add_done_callback(finished.put)
        while positions:
            future = finished.get()
            yield positions.pop(future), _with_plain_error(future)
    finally:
        for future in positions:
            future.cancel()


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


def _with_plain_error(future: Future[Any]) -> Future[Any]:
    """Dask's errors are known by name, since Dask may not be installed."""
    if future.cancelled():
        return _failed(ConnectionError(_LOST))
    error = future.exception()
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if kinds & {"CancelledError", "ClosedClientError", "CommClosedError"}:
        return _failed(ConnectionError(_LOST))
    if kinds & {"BrokenExecutor", "KilledWorker"}:
        return _failed(ChildProcessError(_KILLED))
    return future


def describe(error: BaseException) -> str:
    """A job's failure in one line."""
    return " ".join(f"{type(error).__name__}: {error}".splitlines())


def usable_cpus() -> int:
    """A container or a batch system may allow a process far fewer CPUs than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _serve(pipe: Connection) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.formatwarning = lambda message, *_, **__: f"tsap: warning: {message}\n"
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Training listens for signals itself, and passes them on as KeyboardInterrupt.
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        while True:
            request = pipe.recv_bytes()
            try:
                work, arguments, keywords = cloudpickle.loads(request)
                reply = cloudpickle.dumps((work(*arguments, **keywords), None))
            except Exception as error:
                reply = _packed_failure(error)
            pipe.send_bytes(reply)


def _packed_failure(error: Exception) -> bytes:
    try:
        reply = cloudpickle.dumps((None, error))
        cloudpickle.loads(reply)
    except Exception:  # Not every exception survives the journey.
        return cloudpickle.dumps((None, RuntimeError(describe(error))))
    return reply


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,))
        self.process.start()
        far_end.close()
        self.busy = False


class LocalProcesses(ThreadPoolExecutor):
    """Each thread drives one process. In a `ProcessPoolExecutor`, one process's death fails every job."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._workers: dict[int, _Worker] = {}
        self._guard = threading.Lock()
        self._abandoned = False

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run, (fn, args, kwargs))

    def _run(self, call: tuple[Any, ...]) -> Any:
        thread, request = threading.get_ident(), cloudpickle.dumps(call)
        with self._guard:
            if self._abandoned:
                raise ConnectionError(_LOST)
            if thread not in self._workers or not self._workers[thread].process.is_alive():
                self._workers[thread] = _Worker()
            worker = self._workers[thread]
            worker.busy = True
        try:
            worker.pipe.send_bytes(request)
            reply = worker.pipe.recv_bytes()
        except (EOFError, OSError):
            worker.process.kill()
            worker.process.join()
            raise ChildProcessError(_KILLED) from None
        finally:
            worker.busy = False
        result, error = cloudpickle.loads(reply)
        if error is not None:
            raise error
        return result

    def abandon(self) -> None:
        """Stop at once, whatever is still running. Idle workers exit by themselves, and so tidy up."""
        self.shutdown(wait=False, cancel_futures=True)
        with self._guard:
            self._abandoned = True
        for worker in self._workers.values():
            if worker.busy:
                worker.process.kill()
        self.shutdown()
        for worker in self._workers.values():
            worker.pipe.close()
        for worker in self._workers.values():
            worker.process.join(_EXIT_SECONDS)
            worker.process.kill()


@contextmanager
def open_executor(workers: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    if scheduler is None:
        pool = LocalProcesses(usable_cpus() if workers is None else whole_number("workers", workers, 1, 256))
        try:
            yield pool
        finally:
            pool.abandon()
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
