"""The standard interfaces: thin shells that hold no rule."""

from tsap_env.envs._aec import TsapAECEnv
from tsap_env.envs._single import TsapEnv
from tsap_env.envs._vector import TsapVectorEnv

__all__ = ["TsapAECEnv", "TsapEnv", "TsapVectorEnv"]
