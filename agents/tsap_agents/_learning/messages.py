"""The leader's objects as bytes, and their copies in another process.

A copy differs from its original in two ways. It lies on its own process's GPU, and each random generator in
it has a stream of its own.
"""

import io
import os
import pickle
import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from tsap_agents._support.packing import OwnCodePickler


class _Pickler(OwnCodePickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.generators: list[Any] = []

    def reducer_override(self, thing: Any) -> Any:
        if type(thing) in _RESEED:
            self.generators.append(thing)
        if isinstance(thing, torch.TypedStorage) and thing._untyped_storage.is_cuda:
            return _to_own_gpu, (thing.cpu(),)
        return super().reducer_override(thing)


def _to_own_gpu(storage: torch.TypedStorage) -> Any:
    return storage.cuda(own_gpu())


def own_gpu() -> int:
    return int(os.environ["LOCAL_RANK"])


def encode(value: Any) -> bytes:
    """The value, and after it the list of the generators that it holds."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump(value)
    pickler.dump(list(pickler.generators))
    return file.getvalue()


def decode(content: bytes, own_seed: Callable[[int], int]) -> Any:
    unpickler = pickle.Unpickler(io.BytesIO(content))
    value = unpickler.load()
    for generator in unpickler.load():
        _RESEED[type(generator)](generator, own_seed)
    return value


def _reseed_numpy(generator: np.random.Generator, own_seed: Callable[[int], int]) -> None:
    bits = generator.bit_generator
    bits.state = type(bits)(own_seed(int(generator.integers(2**63)))).state


def _reseed_legacy_numpy(generator: np.random.RandomState, own_seed: Callable[[int], int]) -> None:
    generator.seed(own_seed(generator.randint(2**31)) % 2**32)


def _reseed_python(generator: random.Random, own_seed: Callable[[int], int]) -> None:
    generator.seed(own_seed(generator.getrandbits(63)))


def _reseed_torch(generator: torch.Generator, own_seed: Callable[[int], int]) -> None:
    draw = torch.randint(2**62, (), generator=generator, device=generator.device)
    generator.manual_seed(own_seed(int(draw)))


_RESEED: dict[type, Callable[[Any, Callable[[int], int]], None]] = {
    np.random.Generator: _reseed_numpy,
    np.random.RandomState: _reseed_legacy_numpy,
    random.Random: _reseed_python,
    torch.Generator: _reseed_torch,
}
