"""The memory benchmark's tasks, and their Gymnasium environments."""

from typing import Any, NamedTuple

from tsap_env._rules import RULE_NAMES, Rules
from tsap_env._support.checks import one_of
from tsap_env.envs._single import TsapEnv
from tsap_env.envs._vector import TsapVectorEnv


class Task(NamedTuple):
    """A task of the memory benchmark. Its settings and its opponent's play never change under one id.

    `gymnasium.make(task.id)` and `make_vec` take `memory="perfect"` for the task's ceiling, and the keywords
    of `TsapEnv` that leave the game as it is. They refuse other rules, opponents or rewards, and `history`.

    Attributes:
        id: its Gymnasium id, such as "TsapMemoryMedium-v0".
        rules: the game. The later its `earliest_call`, the longer a card must be remembered.
        opponents: the baseline in every other seat.
        memory: the learner's. With "none", a card is shown at one decision only.
        opponent_memory: the opponents'.
        reward: what the learner is paid.
    """

    id: str
    rules: Rules
    opponents: str = "counter"
    memory: str = "none"
    opponent_memory: str = "perfect"
    reward: str = "win"


TASKS = {
    "easy": Task("TsapMemoryEasy-v0", Rules(earliest_call=4)),
    "medium": Task("TsapMemoryMedium-v0", Rules(earliest_call=10)),
    "hard": Task("TsapMemoryHard-v0", Rules(earliest_call=16)),
    "crowd": Task("TsapMemoryCrowd-v0", Rules(players=4, earliest_call=6)),
    # One card of each number and ten Swaps: a hand gets better almost only by swapping.
    "swaps": Task("TsapMemorySwaps-v0", Rules(deck=(1,) * 10 + (10, 0, 0), earliest_call=16)),
}


def _keywords(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """Those of `TsapEnv` for a task. A result reported under its id must be a result on that task."""
    task = TASKS[one_of("task", name, TASKS)]
    settings = {key: value for key, value in task._asdict().items() if key != "id"}
    fixed = settings | {field: getattr(task.rules, field) for field in RULE_NAMES} | {"history": False}
    for key, value in options.items():
        if key != "memory" and key in fixed and value != fixed[key]:
            raise ValueError(
                f"{task.id} has {key}={fixed[key]!r}, and with {value!r} it would be another task. For one "
                f'of your own, make "TsapTsarapych-v0" with rules=tsap_env.TASKS["{name}"].rules, '
                f'memory="{task.memory}" and your changes'
            )
    return settings | options


class TaskEnv(TsapEnv):
    def __init__(self, task: str, **options: Any) -> None:
        super().__init__(**_keywords(task, options))


class TaskVectorEnv(TsapVectorEnv):
    def __init__(self, task: str, **options: Any) -> None:
        super().__init__(**_keywords(task, options))
