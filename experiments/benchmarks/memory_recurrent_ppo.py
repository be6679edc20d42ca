"""sb3-contrib's RecurrentPPO on a task of the memory benchmark, for as much CPU time as `lstm` takes there.

    python experiments/benchmarks/memory_recurrent_ppo.py --seconds 20

It gets what helped our trainer: the margin as its reward, a low lambda, and large minibatches.
"""

import argparse
import time
import warnings
from typing import Any

import torch
from sb3_contrib import RecurrentPPO

import tsap_agents
from tsap_env import TASKS, Task


def trained(task: Task, seconds: float, seed: int) -> RecurrentPPO:
    games = tsap_agents.make_vec_env(128, 1_000 * seed, rules=task.rules, memory=task.memory, reward="margin")
    settings: dict[str, Any] = {
        "n_steps": 64,
        "batch_size": 2_048,
        "n_epochs": 2,
        "learning_rate": 3e-3,
        "gae_lambda": 0.4,
    }
    network = {"lstm_hidden_size": 64, "net_arch": [64], "shared_lstm": True, "enable_critic_lstm": False}
    model = RecurrentPPO(
        "MlpLstmPolicy", games, ent_coef=0.01, policy_kwargs=network, seed=1_000 * seed, **settings
    )
    end = time.process_time() + seconds
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*illegal")  # It knows no masks, so the environment moves for it.
        return model.learn(10**9, lambda *_: time.process_time() < end)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="medium", choices=TASKS)
    parser.add_argument("--seconds", type=float, required=True)
    options = parser.parse_args()
    task, shares = TASKS[options.task], []
    torch.set_num_threads(1)
    for seed in range(5):
        model = trained(task, options.seconds, seed)
        result = tsap_agents.evaluate(
            model, task.opponents, task.rules, games=4_000, seed=seed, memory=task.memory
        )
        shares.append(result.win_share)
        print(f"seed {seed}: {result.win_share:.1%} of wins after {model.num_timesteps:,} steps", flush=True)
    print("{:.1%} ({:.1%} to {:.1%} over the seeds)".format(*tsap_agents.mean_interval(shares)))


if __name__ == "__main__":
    main()
