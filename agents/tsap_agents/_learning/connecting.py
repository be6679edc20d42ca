"""Bringing the processes of one training together: those that `torchrun` started, or else our own."""

import atexit
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
import torch.distributed as dist

from tsap_agents._config.launcher import launched_processes
from tsap_agents._learning.team import LEADER, ProcessLostError, Team

# A new interpreter runs this, and not the user's script, which therefore needs no __main__ guard.
# -P keeps the working folder off its path, where a file could stand in for one of Python's modules.
_FOLLOWER = ["-P", "-u", "-m", "tsap_agents._learning.follower"]
# The leader may pause for long, in a callback or a debugger. A process that dies is noticed at once.
_PATIENCE = timedelta(days=365)


@contextmanager
def team_of(size: int, device: torch.device) -> Iterator[Team]:
    """The leader's team. The other processes then wait for its first message."""
    if size > 1 and device.type == "cuda" and device.index:
        raise ValueError(f"with processes={size} each process takes a GPU: use device='cuda', not '{device}'")
    if size == 1:
        yield Team()
    elif launched_processes() > 1:
        yield join_launched(size)
    else:
        with _started_here(size, device):
            yield Team(LEADER, size)


def join_launched(size: int) -> Team:
    if size != launched_processes():
        raise ValueError(f"processes is {size}, but torchrun started {launched_processes()}: make them agree")
    if not dist.is_initialized():
        connect(on_one_machine=os.environ.get("LOCAL_WORLD_SIZE") == str(size))
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    return Team(dist.get_rank(), size)


def connect(on_one_machine: bool, **where: Any) -> None:
    """Gloo carries the CPU's tensors, and NCCL a GPU's."""
    has_nccl, hook = torch.cuda.is_available() and dist.is_nccl_available(), sys.excepthook
    _, loopback = min(socket.if_nameindex())
    if on_one_machine and has_nccl:  # NCCL reads this later, at its first message.
        os.environ.setdefault("NCCL_SOCKET_IFNAME", loopback)
    # Left to itself, gloo would listen on the address of the host's name.
    interface = {"GLOO_SOCKET_IFNAME": loopback} if on_one_machine else {}
    with patch.dict(os.environ, interface), _new_threads_wait_their_turn():
        dist.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=_PATIENCE, **where)
    sys.excepthook = hook  # torch's would put a rank before each line of any later traceback.


@contextmanager
def _new_threads_wait_their_turn() -> Iterator[None]:
    """Threads inherit Linux's batch policy, under which one that wakes does not displace one that runs.

    With every core busy, gloo's threads otherwise hold each other up until the scheduler's next tick, and
    an all-reduce takes 2.2 ms on average instead of 0.5.
    """
    with ExitStack() as stack:
        with suppress(AttributeError, OSError):  # Another system, or a sandbox.
            before = os.sched_getscheduler(0), os.sched_getparam(0)
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            stack.callback(os.sched_setscheduler, 0, *before)
        yield


@contextmanager
def _started_here(size: int, device: torch.device) -> Iterator[None]:
    if dist.is_initialized():
        raise ValueError(f"processes={size} needs torch.distributed, which this process is already using")
    if device.type == "cuda" and size > torch.cuda.device_count():
        raise ValueError(f"processes={size} needs a GPU for each, and there are {torch.cuda.device_count()}")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with ExitStack() as stack:
        # They meet in a private file, since torch's own meeting point would listen on every address.
        meeting = str(Path(stack.enter_context(tempfile.TemporaryDirectory()), "meeting"))
        store, followers = dist.FileStore(meeting), []
        stack.callback(lambda: dist.is_initialized() and dist.destroy_process_group())
        for rank in range(1, size):
            command = [sys.executable, *_FOLLOWER, meeting, str(rank), str(size)]
            # In a session of its own, Ctrl-C reaches only the leader, which stops them all.
            follower = subprocess.Popen(
                command, stdin=subprocess.PIPE, env=environment, start_new_session=True
            )
            followers.append(stack.enter_context(follower))
            stack.callback(follower.kill)
        while not store.check([f"started {rank}" for rank in range(1, size)]):
            if any(follower.poll() is not None for follower in followers):
                raise ProcessLostError(f"one of the training's {size} processes died as it started")
            time.sleep(0.02)
        connect(on_one_machine=True, store=store, rank=LEADER, world_size=size)
        yield
