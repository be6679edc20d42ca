"""Where jobs run: in this process, in local processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from tsap_env._support.checks import whole_number

_CONNECT_SECONDS = 4


def run_jobs(
    work: Callable[[Any], Any], jobs: Sequence[Any], executor: Executor | None
) -> Iterator[tuple[int, Future[Any]]]:
    """Yield each job's position and its finished future, as they finish. With no executor, run them here."""
    if executor is None:
        for position, job in enumerate(jobs):
            future: Future[Any] = Future()
            try:
                future.set_result(work(job))
            except Exception as error:
                future.set_exception(error)
            yield position, future
        return
    positions = {executor.submit(work, job): position for position, job in enumerate(jobs)}
    try:
        for future in as_completed(positions):
            yield positions[future], future
    finally:
        for future in positions:
            future.cancel()


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class LocalProcesses(ThreadPoolExecutor):
    """Each thread drives a pool of one process. In a shared pool, one process's death fails every job."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._pools: dict[int, ProcessPoolExecutor] = {}

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run, fn, *args, **kwargs)

    def _run(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        thread = threading.get_ident()
        if thread not in self._pools:
            self._pools[thread] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _follow_parent)
        try:
            return self._pools[thread].submit(fn, *args, **kwargs).result()
        except BrokenProcessPool:
            self._pools.pop(thread).shutdown()
            raise ChildProcessError("the job's process was killed, perhaps for want of memory") from None

    def abandon(self) -> None:
        """Stop at once, whatever is still running."""
        self.shutdown(wait=False, cancel_futures=True)
        for pool in list(self._pools.values()):
            for process in list((pool._processes or {}).values()):
                process.kill()
        self.shutdown()
        for pool in self._pools.values():
            pool.shutdown()


@contextmanager
def open_executor(workers: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    if scheduler is None:
        pool = LocalProcesses(
            (os.cpu_count() or 1) if workers is None else whole_number("workers", workers, 1, 256)
        )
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
    with client:
        if not client.nthreads():
            warnings.warn(f"the scheduler at {scheduler} has no workers: waiting for one", stacklevel=1)
        yield client.get_executor(pure=False)
