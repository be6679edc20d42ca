"""Threads that each take a share of the games and of a minibatch.

The built-in network's layers are too small for torch to share out well, and its features and the games are
not torch's at all. Both torch and the kernels release the GIL.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import torch

from tsap_agents._players.names import names_code
from tsap_agents._support.threads import torch_threads
from tsap_agents._training.config import TrainConfig
from tsap_agents._training.settings import listed
from tsap_agents.networks._network import Network
from tsap_agents.networks._slot_network import SlotNetwork

Item = TypeVar("Item")
Result = TypeVar("Result")


def crew_size(config: TrainConfig, network: Network) -> int:
    """`config.threads`, or 1 where the threads are left to torch.

    A user's code need not be safe to call from two threads. A recurrent network's minibatches, and those of
    `sure_share=1`, are whole sequences, as in the first release, whose runs must repeat.
    """
    ours_alone = (
        type(network) is SlotNetwork
        and config.shaped_reward is config.next_opponents is None
        and all(isinstance(one, str) and not names_code(one) for one in listed(config.opponents))
    )
    takes_any_rows = config.sure_share < 1 and network.initial_state(config.rules) is None
    return config.threads if ours_alone and takes_any_rows and next(network.parameters()).is_cpu else 1


class Crew(NamedTuple):
    """The calling thread, and `size - 1` helpers."""

    size: int = 1
    helpers: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Each thread takes every `size`th item."""

        def work(first: int) -> list[Result]:
            return [function(item) for item in items[first :: self.size]]

        if self.helpers is None:
            return work(0)
        others = [self.helpers.submit(work, first) for first in range(1, self.size)]
        shares = [work(0), *(other.result() for other in others)]
        return [shares[at % self.size][at // self.size] for at in range(len(items))]


@contextmanager
def crew_of(size: int) -> Iterator[Crew]:
    if size == 1:
        yield Crew()
        return
    with torch_threads(1), ThreadPoolExecutor(size - 1, "tsap", torch.set_num_threads, (1,)) as helpers:
        yield Crew(size, helpers)
