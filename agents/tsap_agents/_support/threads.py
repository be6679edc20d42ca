"""The thread counts of torch, which results depend on in their last bits, and of NumPy's BLAS."""

import functools
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from threadpoolctl import ThreadpoolController

_thread_pools = functools.cache(ThreadpoolController)  # Finding them takes milliseconds.


def one_blas_thread() -> AbstractContextManager[object]:
    """For small products, which threads that wait for each other make far slower on a busy machine."""
    return _thread_pools().limit(limits=1, user_api="blas")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Does nothing unless torch is loaded, so a match between bots never waits for it."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
