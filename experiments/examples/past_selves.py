"""A pool of past selves: in half of its games the learner meets frozen copies of itself, of any age."""

import random
from collections import defaultdict

from tsap_agents import SelfPlayPPO, TrainConfig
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
    from trial import train_and_measure

    config = TrainConfig(next_opponents=PastSelves(), self_play=0.5)
    model = train_and_measure(config, "runs/past-selves", __doc__)
