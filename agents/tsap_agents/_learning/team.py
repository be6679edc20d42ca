"""What the processes of one training tell each other, over `torch.distributed`. Alone, nothing is sent."""

import os
import pickle
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn

from tsap_agents._learning.messages import decode, encode
from tsap_env._support.seeds import derive_seed

LEADER = 0
_FIRST_PART = 2_048  # Bytes. Most messages fit, and then need one broadcast only.
_POLLING_SECONDS = 0.02


class ProcessLostError(ConnectionError):
    """Another process of the team has ended."""


class Team:
    """One process's place among `size`. Only the leader runs callbacks and writes files."""

    def __init__(self, rank: int = LEADER, size: int = 1) -> None:
        self.rank, self.size = rank, size
        self._buffers_before: dict[str, Tensor] = {}

    def own_seed(self, seed: int) -> int:
        return seed if self.rank == LEADER else derive_seed(seed, "process", self.rank)

    def sum(self, array: np.ndarray) -> np.ndarray:
        """Sum over the processes, in place."""
        if self.size > 1:
            self._together(dist.all_reduce, torch.from_numpy(array))
        return array

    def sum_gradients(self, network: nn.Module, values: Tensor) -> Tensor:
        """Replace each gradient by its sum over the processes. The same message sums the `values`."""
        if self.size == 1:
            return values
        weights = list(network.parameters())
        # A weight that no process used must keep no gradient, or Adam would move it.
        users = values.new_tensor([weight.grad is not None for weight in weights])
        gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        self._sum_tensors([values, users, *gradients])
        for weight, gradient, used in zip(weights, gradients, users.tolist(), strict=True):
            weight.grad = gradient if used else None
        return values

    def _sum_tensors(self, tensors: list[Tensor]) -> None:
        """Sum each over the processes, in place and in one message."""
        reals = [torch.view_as_real(tensor) if tensor.is_complex() else tensor for tensor in tensors]
        message = torch.cat([tensor.flatten() for tensor in reals])
        message = message if message.is_cuda else message.cpu()
        self._together(dist.all_reduce, message)
        for tensor, total in zip(reals, message.split([tensor.numel() for tensor in reals]), strict=True):
            tensor.copy_(total.view(tensor.shape))

    @torch.no_grad()
    def copy_from_leader(self, network: nn.Module, objective: Any) -> None:
        """Make the weights equal again, as unlike CPUs round differently. Note the buffers for merging."""
        if self.size == 1:
            return
        weights = [*network.parameters(), *network.buffers()]
        parts = [tensor.flatten().view(torch.uint8).cpu() for tensor in weights]
        message = torch.cat(parts)
        self._together(dist.broadcast, message, LEADER)
        if self.rank != LEADER:
            for tensor, part in zip(weights, message.split([len(part) for part in parts]), strict=True):
                tensor.copy_(part.clone().view(tensor.dtype).view(tensor.shape))
        self._buffers_before = {name: buffer.clone() for name, _, buffer in _buffers(network, objective)}

    @torch.no_grad()
    def merge_buffers(self, network: nn.Module, objective: Any) -> None:
        """Average the statistics of torch's own layers. Any other buffer that training changes is refused.

        Only its author knows whether it is a sum, a mean or a maximum.
        """
        if self.size == 1 or not (buffers := list(_buffers(network, objective))):
            return
        # The leader does not count: there a callback may set a buffer, which the others are then sent.
        changes = [
            self.rank != LEADER and not torch.equal(buffer, self._buffers_before.get(name, buffer))
            for name, _, buffer in buffers
        ]
        for (name, owner, buffer), changed in zip(buffers, self.sum(np.array(changes, int)), strict=True):
            if changed and not type(owner).__module__.startswith("torch."):
                raise ValueError(
                    f"training changes the buffer {name}, but each of the {self.size} processes sees only "
                    "its own share of the games: train with processes=1"
                )
            if changed and buffer.is_floating_point():
                self._sum_tensors([buffer])
                buffer /= self.size

    def send(self, value: Any) -> None:
        """From the leader to all others, which call `receive`."""
        try:
            content = encode(value)
        except (TypeError, RuntimeError, pickle.PicklingError) as error:
            raise ValueError(
                f"with processes={self.size}, the network, the objective, shaped_reward and the opponents "
                f"are sent to each process, so they and all that they use must be fit to pickle: {error}"
            ) from error
        message = bytearray(len(content).to_bytes(8) + content).ljust(_FIRST_PART)
        self._broadcast(message[:_FIRST_PART])
        self._broadcast(message[_FIRST_PART:])

    def receive(self) -> Any:
        first = self._broadcast(bytearray(_FIRST_PART))
        rest = self._broadcast(bytearray(max(8 + int.from_bytes(first[:8]) - _FIRST_PART, 0)))
        return decode(bytes(first[8:] + rest), self.own_seed)

    def _broadcast(self, content: bytearray) -> bytearray:
        if content:
            self._together(dist.broadcast, torch.frombuffer(content, dtype=torch.uint8), LEADER)
        return content

    def _together(self, collective: Callable[..., Any], *arguments: Any) -> None:
        try:
            _wait_for(collective(*arguments, async_op=True))
        except RuntimeError as error:
            if not re.search("by peer|Broken pipe|remote process exited", str(error)):
                raise
            raise ProcessLostError(
                f"one of the training's {self.size} processes has died, so process {self.rank} ends too"
            ) from error


def _wait_for(work: dist.Work) -> None:
    """Poll for a while before sleeping: most waits are short, and an idle core is slow to wake."""
    deadline = time.monotonic() + _POLLING_SECONDS
    while hasattr(os, "sched_yield") and not work.is_completed() and time.monotonic() < deadline:
        os.sched_yield()  # Gloo's own threads need this core.
    work.wait()


def _buffers(network: nn.Module, objective: Any) -> Iterator[tuple[str, nn.Module, Tensor]]:
    """Each buffer's name, layer and tensor. An objective's frozen copy of the network only follows it."""
    layers = dict(network.named_modules(prefix=type(network).__name__))
    if isinstance(objective, nn.Module):
        copies = {layer for layer in objective.modules() if type(layer) is type(network)}
        layers |= objective.named_modules(copies, prefix=type(objective).__name__)
    for path, layer in layers.items():
        for name, buffer in layer.named_buffers(prefix=path, recurse=False):
            yield name, layer, buffer
