"""Seeding torch's global generator for a while. Layers draw from it, and take no generator of their own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_LOCK = threading.RLock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the generators of the CPU and of the GPU in use, and then restore them. Other threads wait."""
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with _LOCK, torch.random.fork_rng(devices=gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


class NoiseStream:
    """The random numbers that one agent's network draws, from call to call."""

    def __init__(self, seed: int) -> None:
        self._state = torch.Generator().manual_seed(seed).get_state().numpy()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Put this stream in place of the CPU's generator, unless another thread has seeded that.

        Waiting could deadlock, because a trainer that has seeded it may be waiting for a search's threads.
        """
        if not _LOCK.acquire(blocking=False):
            yield
            return
        outer = torch.get_rng_state()
        try:
            torch.set_rng_state(torch.from_numpy(self._state))
            yield
        finally:
            self._state = torch.get_rng_state().numpy()
            torch.set_rng_state(outer)
            _LOCK.release()
