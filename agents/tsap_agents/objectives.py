"""What training minimizes: the built-in objectives, and the minibatch that any objective is given."""

from tsap_agents._learning.minibatch import Minibatch
from tsap_agents._learning.objectives import Magnet, mmd, ppo

__all__ = ["Magnet", "Minibatch", "mmd", "ppo"]
