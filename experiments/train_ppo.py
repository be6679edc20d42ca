"""Train a PPO agent by self-play, and measure it against the baselines. Copy this file and edit it."""

import argparse
import time

import tsap_agents
import tsap_env


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=tsap_agents.TrainConfig().steps)
    parser.add_argument("--games", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default=time.strftime("runs/%Y%m%d-%H%M%S"))
    arguments = parser.parse_args()

    rules = tsap_env.Rules(players=2)
    config = tsap_agents.TrainConfig(
        rules=rules, memory="perfect", steps=arguments.steps, seed=arguments.seed
    )
    tsap_agents.train(config, arguments.out)

    for baseline in "random", "hasty", "threshold", "counter":
        result = tsap_agents.evaluate(
            arguments.out, baseline, rules, games=arguments.games, memory=config.memory
        )
        interval = f"{result.ci_low:.2%} to {result.ci_high:.2%}"
        print(f"{result.win_share:.2%} ({interval}) against {baseline}, on {result.games:,} games")


if __name__ == "__main__":
    main()
