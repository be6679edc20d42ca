"""A pool of past selves: in half of its games the learner meets frozen copies of itself, of any age."""

import argparse
import random
from collections import defaultdict

from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, train
from tsap_env import Agent, Rules


class PastSelves:
    """Called before each rollout. A run's folder does not hold the pool, so resuming starts a new one."""

    def __init__(self) -> None:
        self.pools: dict[Rules, list[Agent]] = defaultdict(list)
        self.random = random.Random(0)

    def __call__(self, model: SelfPlayPPO, rules: Rules) -> list[Agent]:
        pool = self.pools[rules]
        if len(pool) <= 20 * model.num_timesteps / model.config.steps:  # Twenty, spread over the run.
            pool.append(model.snapshot(rules, sample=True))
        return self.random.choices(pool, k=rules.players - 1)  # One for each other seat.


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("steps", 1_000_000), ("games", 100_000), ("out", "runs/past-selves"):
        parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
    options = parser.parse_args()
    model = train(TrainConfig(next_opponents=PastSelves(), self_play=0.5, steps=options.steps), options.out)
    result = evaluate(model, "counter", games=options.games, seed=2026)
    print(f"{result.win_share:.2%} ({result.ci_low:.2%} to {result.ci_high:.2%}) against counter")
