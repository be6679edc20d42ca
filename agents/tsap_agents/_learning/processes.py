"""One training in several processes: the first leads, and the others repeat its calls."""

import copy
import functools
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import torch

from tsap_agents._config.config import changed
from tsap_agents._learning.connecting import team_of
from tsap_agents._learning.messages import own_gpu
from tsap_agents._learning.team import LEADER, Team
from tsap_agents._support.threads import torch_threads

if TYPE_CHECKING:
    from tsap_agents._learning.trainer import Trainer

Method = TypeVar("Method", bound=Callable[..., Any])


def in_every_process(method: Method) -> Method:
    """Mark a method of `Trainer` that the followers call whenever the leader does.

    They get the leader's positional arguments, and those of its settings that are numbers, which a callback
    may have changed. Keyword arguments stay with the leader.
    """

    @functools.wraps(method)
    def call(trainer: "Trainer", *arguments: Any, **leaders_own: Any) -> Any:
        if trainer.team.size > 1 and trainer.team.rank == LEADER:
            settings = vars(trainer.config).items()
            numbers = {name: value for name, value in settings if isinstance(value, int | float | None)}
            trainer.team.send((call, arguments, numbers, trainer.steps))
        return method(trainer, *arguments, **leaders_own)

    return cast(Method, call)


@contextmanager
def leading(trainer: "Trainer") -> Iterator[None]:
    """Use the config's threads and processes. The other processes run `follow` meanwhile."""
    config = trainer.config
    with torch_threads(config.threads), team_of(config.processes, trainer.device) as team:
        if team.size == 1:
            yield
            return
        trainer.team, trainer.games_seed = team, None  # Each process opens its share of the games.
        try:
            yield
            share(trainer)  # Under torchrun, every process returns the trained model.
            team.send(None)
        finally:
            trainer.team = Team()


def share(trainer: "Trainer") -> None:
    """Give the followers the leader's own objects, in place of all that they have. They keep no games."""
    if trainer.team.size > 1:
        twin = copy.copy(trainer)
        twin.collectors, twin.games_seed, twin.model, twin.next_opponents = [], None, None, None
        # Only the leader uses these, so they need not be fit to pickle.
        twin.config = changed(trainer.config, next_opponents=None, curve_opponents=None)
        trainer.team.send(twin)


def follow(team: Team) -> "Trainer":
    """Train with the leader until it is done, and return a trainer with its weights."""
    sys.path.append(str(Path.cwd()))  # The leader may have found the user's code there.
    # Under torchrun Ctrl-C reaches every process, but only the leader can stop them all in order.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        trainer = team.receive()
        if trainer.device.type == "cuda":
            torch.cuda.set_device(own_gpu())
        with torch_threads(trainer.config.threads):
            while (message := team.receive()) is not None:
                if not isinstance(message, tuple):
                    trainer = message
                    continue
                method, arguments, numbers, trainer.steps = message
                trainer.team, trainer.config = team, changed(trainer.config, **numbers)
                trainer.warn = lambda messages: None  # The leader gives the warnings.
                method(trainer, *arguments)
    finally:
        signal.signal(signal.SIGINT, handler)
    trainer.team = Team()
    return trainer
