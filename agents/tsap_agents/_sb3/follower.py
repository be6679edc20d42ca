"""The program of a process that a training has started for itself."""

import os
import sys

import torch.distributed as dist

from tsap_agents._learning.distributed import ProcessLostError, Team
from tsap_agents._sb3.ppo import follow
from tsap_agents._sb3.processes import connect


def main() -> None:
    meeting, rank, size = sys.argv[1], *map(int, sys.argv[2:])
    os.environ["LOCAL_RANK"] = str(rank)
    store = dist.FileStore(meeting)
    store.set(f"started {rank}", "")
    connect(on_one_machine=True, store=store, rank=rank, world_size=size)
    try:
        follow(Team(rank, size))
    except (ProcessLostError, ValueError) as error:
        print(f"tsap: error: {error}", file=sys.stderr, flush=True)
        os._exit(2)  # Tidying up would wait for the others.
