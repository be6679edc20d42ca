"""What the benchmark fixes. A change here outdates the shipped baselines, and a test says so."""

from dataclasses import asdict
from typing import Any, NamedTuple

from tsap_env import TASKS


class Scale(NamedTuple):
    """The win shares of our best players on a task: with no memory, and with a perfect one."""

    floor: float
    ceiling: float

    def score(self, win_share: float) -> float:
        return (win_share - self.floor) / (self.ceiling - self.floor)


# experiments/studies/memory_scale.py trains and measures these players.
SCALES = {
    "easy": Scale(0.3731, 0.5857),
    "medium": Scale(0.2868, 0.6202),
    "hard": Scale(0.2492, 0.6387),
    "crowd": Scale(0.1282, 0.3078),
    "swaps": Scale(0.3572, 0.8763),
}

SEEDS = (0, 1, 2, 3, 4)  # Each also chooses its evaluation's deals.
QUICK_SEEDS = SEEDS[:3]

TUNING_TASK, FIRST_TUNING_SEED = "medium", 100
TUNING_GRID: dict[str, list[Any]] = {"learning_rate": [0.004, 0.0075, 0.015], "gae_lambda": [0.4, 0.8]}

# Every setting that bears on the result is named, so that a new default of the trainer changes nothing.
# A setting that is added later may be left out for as long as its default keeps today's behaviour.
SETTINGS: dict[str, Any] = {
    "features": "full",  # This and the two widths shape only our own networks, such as "recurrent".
    "width": 80,
    "slot_width": 16,
    "steps": 2**20,
    "num_envs": 256,
    "n_steps": 64,  # Longer than nearly every game, so a gradient can reach back to the deal.
    "batch_size": 2_048,
    "n_epochs": 1,
    "sure_share": 1.0,  # Networks with and without a state learn from the same decisions.
    "objective": "ppo",
    "reward": "margin",  # A beginner loses nearly every game, and wins alone would teach it little.
    "average_showdowns": True,
    "subtract_luck": False,
    "gamma": 1.0,
    "gae_lambda": 0.4,
    "clip_range": 0.2,
    "vf_coef": 1.0,
    "ent_coef": 0.03,
    "final_ent_coef": 0.005,
    "optimizer": "muon",
    "learning_rate": 0.0075,
    "final_learning_rate": 0.0,
    "muon_scale": 3.0,
    "max_grad_norm": 0.5,
    "precision": "float32",
    "curve_games": 256,
    "games": 4_000,
    "correct_luck": False,
    "self_play": 0.0,
    "sample_opponents": False,
    "normalize_advantage": True,
    "curve_exploitability": False,
    "processes": 1,
    "threads": 1,
    "device": "cpu",
    "init": None,
    "variants": None,
    "table_sizes": None,
    "shaped_reward": None,
    "next_opponents": None,
    "curve_opponents": None,
    "objective_options": None,
    "target_kl": None,
    "clip_range_vf": None,
}


def settings_for(name: str) -> dict[str, Any]:
    """The settings of a task's sweep, except the network and the seed."""
    task = TASKS[name]
    table = {"opponents": task.opponents, "against": task.opponents, "opponent_memory": task.opponent_memory}
    return SETTINGS | asdict(task.rules) | table | {"memory": task.memory}
