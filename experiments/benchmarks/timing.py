"""The stopwatch of the benchmarks, and the cores that they run on."""

import os
import statistics
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from time import perf_counter


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Keep this thread, and those that it starts, to so many cores, where the system allows."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


class Stopwatch:
    """Adds up the time spent inside `with`, which leaves out the choosing of actions."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def __enter__(self) -> None:
        self._began = perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds += perf_counter() - self._began


Stepper = Callable[[Stopwatch], int]


def steps_per_second(
    steppers: Mapping[str, Stepper], seconds: float = 0.4, repeats: int = 7
) -> dict[str, float]:
    """The median rate of each. They take turns, so that a busy moment on the machine falls on all alike."""
    rates: dict[str, list[float]] = {name: [] for name in steppers}
    for step in steppers.values():
        for _ in range(20):  # Compile, and leave the opening behind.
            step(Stopwatch())
    for _ in range(repeats):
        for name, step in steppers.items():
            watch, steps, end = Stopwatch(), 0, perf_counter() + seconds
            while perf_counter() < end:
                steps += step(watch)
            rates[name].append(steps / watch.seconds)
    return {name: statistics.median(values) for name, values in rates.items()}
