"""«Цап-Царапыч» as a reinforcement-learning environment.

Importing it registers "TsapTsarapych-v0" with Gymnasium and PettingZoo, and the ids of `TASKS` with
Gymnasium.

`Game` is one game, `Batch` is many, `bots` has the baselines, and `text` puts a game into words.

Attributes:
    SLOTS: 4, the cards in a hand.
    NUMBERS: 10. The codes below it are the number cards.
    CODES: 13, the kinds of card: the numbers, and then those of `Card`.
    REWARDS: the settings of `reward=`.
    LANGUAGES: the settings of `language=`.
    TASKS: the memory benchmark's tasks by name: "easy", "medium", "hard", "crowd" and "swaps". Each is a
        `Task`.
    __version__: the release.
"""

import importlib.metadata as _metadata

import gymnasium as _gymnasium
import pettingzoo as _pettingzoo

# These imports are the list of public names. They are not lazy, because a kernel's cache follows them.
from tsap_env import bots as bots
from tsap_env import envs as envs
from tsap_env import text as text
from tsap_env._actions import Action as Action
from tsap_env._actions import IllegalActionError as IllegalActionError
from tsap_env._actions import decode_action as decode_action
from tsap_env._actions import encode_action as encode_action
from tsap_env._engine.events import Event as Event
from tsap_env._engine.setup import REWARDS as REWARDS
from tsap_env._engine.setup import Memory as Memory
from tsap_env._engine.state import Origin as Origin
from tsap_env._engine.state import Phase as Phase
from tsap_env._engine.state import Swapped as Swapped
from tsap_env._games.batch import Batch as Batch
from tsap_env._games.chances import replay_chance as replay_chance
from tsap_env._games.game import Game as Game
from tsap_env._migrations import moved as _moved  # noqa: F401 (stored files name classes by their old modules)
from tsap_env._observation.history import Column as Column
from tsap_env._observation.layout import layout as layout
from tsap_env._observation.layout import observation_space as observation_space
from tsap_env._observation.vector import decode_observations as decode_observations
from tsap_env._observation.vector import encode_observations as encode_observations
from tsap_env._observation.view import View as View
from tsap_env._records.narration import narrate as narrate
from tsap_env._records.record import Record as Record
from tsap_env._rules import CODES as CODES
from tsap_env._rules import NUMBERS as NUMBERS
from tsap_env._rules import SLOTS as SLOTS
from tsap_env._rules import Card as Card
from tsap_env._rules import Rules as Rules
from tsap_env._show.render import render as render
from tsap_env._show.words import card_name as card_name
from tsap_env._support.language import LANGUAGES as LANGUAGES
from tsap_env._tree.tree import GameTree as GameTree
from tsap_env.bots._agent import Agent as Agent
from tsap_env.envs._aec import env as env
from tsap_env.envs._tasks import TASKS as TASKS
from tsap_env.envs._tasks import Task as Task

__all__ = [name for name in dir() if not name.startswith("_")]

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
