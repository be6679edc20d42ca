"""«Цап-Царапыч» as a reinforcement-learning environment.

Importing it registers "TsapTsarapych-v0" with Gymnasium and PettingZoo, and the ids of `TASKS` with
Gymnasium. `Game` is one game, `Batch` is many, and `bots` has the baselines.

Attributes:
    SLOTS: 4, the cards in a hand.
    NUMBERS: 10. The codes below it are the number cards.
    CODES: 13, the kinds of card: the numbers, and then those of `Card`.
    REWARDS: the settings of `reward=`.
    LANGUAGES: the settings of `language=`.
    TASKS: the memory benchmark's tasks by name: "easy", "medium", "hard" and "crowd". Each is a `Task`.
    __version__: the release.
"""

import importlib.metadata as _metadata

import gymnasium as _gymnasium
import pettingzoo as _pettingzoo

from tsap_env import bots, envs
from tsap_env._actions import Action, IllegalActionError, decode_action, encode_action
from tsap_env._engine.events import Event
from tsap_env._engine.setup import REWARDS, Memory
from tsap_env._engine.state import Origin, Phase, Swapped
from tsap_env._games.batch import Batch
from tsap_env._games.chances import replay_chance
from tsap_env._games.game import Game
from tsap_env._migrations import moved as _moved  # noqa: F401 (stored files name classes by their old modules)
from tsap_env._observation.history import Column
from tsap_env._observation.layout import layout, observation_space
from tsap_env._observation.vector import decode_observations, encode_observations
from tsap_env._observation.view import View
from tsap_env._records.narration import narrate
from tsap_env._records.record import Record
from tsap_env._rules import CODES, NUMBERS, SLOTS, Card, Rules
from tsap_env._show.render import render
from tsap_env._show.words import card_name
from tsap_env._support.language import LANGUAGES
from tsap_env._tree.tree import GameTree
from tsap_env.bots._agent import Agent
from tsap_env.envs._aec import env
from tsap_env.envs._tasks import TASKS, Task

__all__ = [
    "CODES",
    "LANGUAGES",
    "NUMBERS",
    "REWARDS",
    "SLOTS",
    "TASKS",
    "Action",
    "Agent",
    "Batch",
    "Card",
    "Column",
    "Event",
    "Game",
    "GameTree",
    "IllegalActionError",
    "Memory",
    "Origin",
    "Phase",
    "Record",
    "Rules",
    "Swapped",
    "Task",
    "View",
    "bots",
    "card_name",
    "decode_action",
    "decode_observations",
    "encode_action",
    "encode_observations",
    "env",
    "envs",
    "layout",
    "narrate",
    "observation_space",
    "render",
    "replay_chance",
]

__version__ = _metadata.version("tsap-env")

_gymnasium.register(
    "TsapTsarapych-v0",
    entry_point="tsap_env.envs:TsapEnv",
    vector_entry_point="tsap_env.envs:TsapVectorEnv",
)
for _name, _task in TASKS.items():
    _gymnasium.register(
        _task.id,
        entry_point="tsap_env.envs._tasks:TaskEnv",
        vector_entry_point="tsap_env.envs._tasks:TaskVectorEnv",
        kwargs={"task": _name},
    )
if hasattr(_pettingzoo, "register"):  # Older versions have no registry.
    _pettingzoo.register("aec", "TsapTsarapych-v0", entry_point="tsap_env:env")
