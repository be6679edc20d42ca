"""What the short examples share: train an idea, and measure it against `counter`."""

import argparse
from dataclasses import replace

from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, train


def train_and_measure(config: TrainConfig, out: str, description: str | None) -> SelfPlayPPO:
    parser = argparse.ArgumentParser(description=description)
    for name, default in ("steps", 1_000_000), ("games", 100_000), ("out", out):
        parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
    options = parser.parse_args()
    model = train(replace(config, steps=options.steps), options.out)
    result = evaluate(model, "counter", games=options.games, seed=2026)
    print(f"{result.win_share:.2%} ({result.ci_low:.2%} to {result.ci_high:.2%}) against counter")
    return model
