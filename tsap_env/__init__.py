"""«Цап-Царапыч» as a reinforcement-learning environment. Importing it registers it."""

import gymnasium as _gymnasium
import pettingzoo as _pettingzoo

from tsap_env._actions import IllegalActionError, decode_action, encode_action
from tsap_env._agent import Agent
from tsap_env._batch import Batch
from tsap_env._envs.aec import env
from tsap_env._game import Game
from tsap_env._layout import layout
from tsap_env._record import Record
from tsap_env._rules import Card, Rules
from tsap_env._show.render import render
from tsap_env._view import View

__all__ = [
    "Agent",
    "Batch",
    "Card",
    "Game",
    "IllegalActionError",
    "Record",
    "Rules",
    "View",
    "decode_action",
    "encode_action",
    "env",
    "layout",
    "render",
]

_gymnasium.register(
    "TsapTsarapych-v0",
    entry_point="tsap_env._envs.single:TsapEnv",
    vector_entry_point="tsap_env._envs.vector:TsapVectorEnv",
)
_pettingzoo.register("aec", "TsapTsarapych-v0", entry_point="tsap_env:env")
