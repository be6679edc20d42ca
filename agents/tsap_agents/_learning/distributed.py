"""What the processes of one training tell each other, over `torch.distributed`. Alone, nothing is sent."""

import operator
import pickle
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn

from tsap_env._support.seeds import derive_seed

LEADER = 0


class ProcessLostError(ConnectionError):
    """Another process of the team has ended."""


class Team(NamedTuple):
    """One process's place among `size`. Only the leader runs callbacks and writes files."""

    rank: int = LEADER
    size: int = 1

    def own_seed(self, seed: int) -> int:
        return seed if self.rank == LEADER else derive_seed(seed, "process", self.rank)

    def sum(self, array: np.ndarray) -> np.ndarray:
        """Over the processes, in place."""
        if self.size > 1:
            self._together(dist.all_reduce, torch.from_numpy(array))
        return array

    def sum_gradients(self, network: nn.Module, values: Tensor) -> Tensor:
        """Replace each gradient by its sum over the processes. The same message sums the `values`."""
        if self.size == 1:
            return values
        weights = list(network.parameters())
        # A weight that no process used must keep no gradient, or Adam would move it.
        used = values.new_tensor([weight.grad is not None for weight in weights])
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        message = torch.cat([values, used, *(gradient.flatten() for gradient in gradients)])
        self._together(dist.all_reduce, message)
        values, used, *sums = message.split([len(values), len(used), *map(torch.numel, weights)])
        for weight, total, users in zip(weights, sums, used.tolist(), strict=True):
            weight.grad = total.view_as(weight).to(weight.dtype) if users else None
        return values

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        """Equal gradients keep the weights equal, but for buffers and for what a callback changes."""
        if self.size > 1:
            tensors = [tensor for tensor in tensors if isinstance(tensor, Tensor)]
            message = torch.cat([tensor.flatten().double() for tensor in tensors])
            self._together(dist.broadcast, message, LEADER)
            if self.rank != LEADER:
                for tensor, copy in zip(tensors, message.split([*map(torch.numel, tensors)]), strict=True):
                    tensor.copy_(copy.view_as(tensor))

    def cpu_seconds(self) -> float:
        return float(self.sum(np.array([time.process_time()]))[0])

    def send(self, value: Any) -> None:
        """From the leader to all others."""
        if self.size > 1:
            try:
                message = cloudpickle.dumps(value)
            except (TypeError, RuntimeError, pickle.PicklingError) as error:
                raise ValueError(
                    f"with processes={self.size}, the objective, shaped_reward and the opponents are sent to "
                    f"each process, so they must be fit to pickle: {error}"
                ) from error
            self._together(dist.broadcast_object_list, [message], LEADER, device=torch.device("cpu"))

    def receive(self) -> Any:
        messages = [b""]
        self._together(dist.broadcast_object_list, messages, LEADER, device=torch.device("cpu"))
        return pickle.loads(messages[0])

    def everywhere(self, learner: Any, method: str, *arguments: Any, **only_here: Any) -> Any:
        """The leader calls a method of its learner, and has each process that is in `follow` do the same."""
        self.send((method, arguments))
        return operator.attrgetter(method)(learner)(*arguments, **only_here)

    def follow(self, learner: Any) -> None:
        """Make the leader's calls, until it sends None."""
        for method, arguments in iter(self.receive, None):
            operator.attrgetter(method)(learner)(*arguments)

    def _together(self, collective: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
        try:
            collective(*arguments, **keywords)
        except RuntimeError as error:
            raise ProcessLostError(
                f"one of the training's {self.size} processes has died or cannot be reached, "
                f"so process {self.rank} ends too"
            ) from error
