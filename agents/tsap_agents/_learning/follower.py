"""The program of a process that a training has started for itself."""

import os
import sys
import threading

_LAST_WORDS = threading.Lock()


def main() -> None:
    meeting, rank, size = sys.argv[1], *map(int, sys.argv[2:])
    threading.Thread(target=_end_with_leader, args=(size,), daemon=True).start()
    import torch.distributed as dist

    from tsap_agents._learning.connecting import connect
    from tsap_agents._learning.processes import follow
    from tsap_agents._learning.team import ProcessLostError, Team

    os.environ["LOCAL_RANK"] = str(rank)
    store = dist.FileStore(meeting)
    store.set(f"started {rank}", "")
    connect(on_one_machine=True, store=store, rank=rank, world_size=size)
    try:
        follow(Team(rank, size))
    except ProcessLostError:  # The leader says so, unless it is the one.
        threading.Event().wait(1)
        os._exit(2)
    except ValueError as error:
        _end(f"in process {rank}: {error}")


def _end_with_leader(size: int) -> None:
    """Only the leader holds the other end of the standard input, and it never writes."""
    os.read(sys.stdin.fileno(), 1)
    _end(f"the first of the training's {size} processes has died, so this one ends too")


def _end(message: str) -> None:
    with _LAST_WORDS:
        print(f"tsap: error: {message}", file=sys.stderr, flush=True)
        os._exit(2)  # Tidying up would wait for the others.


if __name__ == "__main__":
    main()
