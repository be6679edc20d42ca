"""What `torchrun` has told this process. Nothing here loads torch."""

import os


def launched_processes() -> int:
    """How many it started on all machines, or 1 without it."""
    is_launched = all(name in os.environ for name in ("RANK", "WORLD_SIZE", "MASTER_ADDR"))
    return int(os.environ["WORLD_SIZE"]) if is_launched else 1


def is_follower(processes: int | None) -> bool:
    """Whether `torchrun` started this process to follow the first one, in a training on so many."""
    return (processes or 1) > 1 and launched_processes() > 1 and int(os.environ["RANK"]) > 0
