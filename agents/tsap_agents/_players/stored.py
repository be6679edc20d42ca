"""Reading the file that holds an agent. Torch is imported only for the files that need it."""

from pathlib import Path
from typing import Any

import tsap_agents
from tsap_agents._players.trust import Trust


def read_agent_file(path: Path, trust: Trust, seed: int = 0) -> Any:
    """The `Solution`, the Stable-Baselines3 model or the `Checkpoint` in a file that `locate` found."""
    if path.suffix.lower() == ".npz":
        return tsap_agents.Solution.load(path, seed=seed)
    if path.suffix.lower() != ".zip":
        from tsap_agents.networks._storage import read_checkpoint

        return read_checkpoint(path, trust.network, trust.imports)
    if not trust.pickles:
        raise ValueError(
            f"{path} is a pickle, and opening it can run any code. If you trust it, pass --trust-pickle, "
            "or in Python open it with tsap_agents.load(path, trust_pickle=True)"
        )
    from tsap_agents._sb3.models import open_zip

    return open_zip(path)


def is_checkpoint(stored: Any) -> bool:
    return hasattr(type(stored), "differences")


def is_model(player: Any) -> bool:
    """Whether it is a Stable-Baselines3 model or policy."""
    return hasattr(player, "predict") and hasattr(player, "observation_space") and not hasattr(player, "act")


def is_ours(agent: Any) -> bool:
    """Whether it is a network's agent, a search or a solution. A user's wrapper of one does not count."""
    return hasattr(type(agent), "_seated")
