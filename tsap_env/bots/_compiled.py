"""The bots that can play inside a kernel, and their batch interface."""

from enum import IntEnum

import numpy as np

from tsap_env._engine.state import STREAM, Struct, struct
from tsap_env._rules import MAX_PLAYERS, NUMBERS, SLOTS, Rules
from tsap_env._support.jit import kernel
from tsap_env._support.seeds import derive_seed
from tsap_env.bots._agent import checked_batch
from tsap_env.bots._counter import counter_action
from tsap_env.bots._simple import hasty_action, random_action, threshold_action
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
)


@kernel
def bot_action(bot: Struct, observation: np.ndarray, mask: np.ndarray, stream: Struct) -> int:
    if bot.kind == Kind.COUNTER:
        return counter_action(observation, mask, bot)
    if bot.kind == Kind.THRESHOLD:
        return threshold_action(observation, mask)
    if bot.kind == Kind.HASTY:
        return hasty_action(observation, mask)
    return random_action(mask, stream)


@kernel
def _bot_actions(bots: np.ndarray, observations: np.ndarray, masks: np.ndarray, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        actions[row] = bot_action(bots[0], observations[row], masks[row], bots[0].stream)


class CompiledBot:
    """A baseline. In an environment it runs inside the engine and draws on the game's own random stream."""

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
        _bot_actions(self._record, observations, masks, actions)
        return actions

    def __repr__(self) -> str:
        return Kind(self._record["kind"][0]).name.lower()
