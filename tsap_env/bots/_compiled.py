"""The bots that can play inside a kernel, and their batch interface."""

from enum import IntEnum
from typing import Any

import numpy as np

from tsap_env._actions import Action
from tsap_env._engine.state import STREAM
from tsap_env._migrations.records import upgrade_records
from tsap_env._observation.vector import decode_observations
from tsap_env._rules import MAX_PLAYERS, NUMBERS, SLOTS, Rules
from tsap_env._support.jit import Struct, kernel, struct, subroutine
from tsap_env._support.seeds import derive_seed
from tsap_env.bots._agent import checked_batch
from tsap_env.bots._counter import counter_action
from tsap_env.bots._simple import plainest_action, random_action, threshold_action
from tsap_env.bots._tuning import Tuning


class Kind(IntEnum):
    OUTSIDE = 0  # Not a bot: its moves come from Python.
    RANDOM = 1
    HASTY = 2
    THRESHOLD = 3
    COUNTER = 4


BOT = struct(
    kind="i8",
    tuning=struct(**dict.fromkeys(Tuning._fields, "f8")),
    stream=STREAM,
    # Scratch space.
    odds=("f8", NUMBERS),
    worth=("f8", (MAX_PLAYERS, SLOTS)),
    sums=("f8", MAX_PLAYERS),
)


@subroutine
def bot_action(bot: Struct, knowledge: Struct, mask: np.ndarray, stream: Struct) -> int:
    if bot.kind == Kind.COUNTER:
        action = counter_action(knowledge, mask, bot)
    elif bot.kind == Kind.RANDOM:
        action = random_action(mask, stream)
    elif bot.kind == Kind.HASTY and mask[Action.CALL.value]:
        action = Action.CALL.value
    else:
        action = threshold_action(knowledge, mask)
    return action if mask[action] else plainest_action(mask)


@kernel
def _bot_actions(bots: np.ndarray, knowledge: np.ndarray, masks: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        actions[row] = bot_action(bots[0], knowledge[row], masks[row], bots[0].stream)


class CompiledBot:
    """A baseline. As an opponent it runs inside the engine and draws on the game's own random stream."""

    def __init__(self, kind: Kind, rules: Rules, seed: int = 0, tuning: Tuning | None = None) -> None:
        self.rules = rules
        self._record = np.zeros(1, BOT)
        self._record["kind"] = kind
        self._record["tuning"] = tuning or Tuning()
        self._record["stream"]["state"] = derive_seed(seed, "bot")

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        observations, masks = checked_batch(observations, masks, self.rules.players)
        actions = np.empty(len(masks), np.int64)
        _bot_actions(self._record, decode_observations(observations, self.rules), masks, actions)
        return actions

    def __repr__(self) -> str:
        return Kind(self._record["kind"][0]).name.lower()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _record=upgrade_records(state["_record"].copy(), BOT))
