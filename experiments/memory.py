"""What memory is worth. Two players; the opponent's memory is perfect."""

import warnings
from pathlib import Path

from study import Study, measured
from tsap_agents import TrainConfig, evaluate, resume, train
from tsap_agents._figures import new_figure, plot_shares

RATES = (0.0, 0.1, 0.25, 0.5, 1.0)


def trained(runs: Path, memory: str, steps: int, network: str = "feedforward") -> Path:
    """Train by self-play, unless an earlier call did."""
    run = runs / f"{network}-{memory.replace(':', '-')}-{steps}"
    if run.exists():
        resume(run)
    else:
        train(TrainConfig(memory=memory, steps=steps, network=network, threads=1), run)
    return run


def main() -> None:
    study = Study(__doc__, games=100_000, steps=10_000_000, runs=Path("runs/memory"))
    runs, steps = study.options.runs, study.options.steps
    warnings.filterwarnings("ignore", ".*trained for memory")

    rows = []
    for rate in RATES:
        memory = f"forget:{rate}"
        agents = {
            "counter": "counter",
            study.agent: study.agent,
            "trained at that rate": trained(runs, memory, steps),
        }
        for name, agent in agents.items():
            rows.append(
                measured(evaluate(agent, "counter", games=study.games, memory=memory), agent=name, rate=rate)
            )
    study.table("forgetting", rows)

    figure = new_figure()
    axes = figure.subplots()
    for name in agents:
        plot_shares(axes, RATES, [row for row in rows if row["agent"] == name], name)
    axes.set(xlabel="chance of forgetting each card, per turn", title="Against a counter that never forgets")
    axes.legend()
    study.picture("forgetting", figure)

    # The shipped recurrent agent had three times the default steps, so its rival gets as many.
    agents = {
        "recurrent": "recurrent",
        "feed-forward": trained(runs, "none", 3 * steps),
        study.agent: study.agent,
    }
    rows = [
        measured(evaluate(agent, against, games=2 * study.games, memory="none"), agent=name, against=against)
        for name, agent in agents.items()
        for against in ("threshold", "counter")
    ]
    study.table("no_memory", rows)


if __name__ == "__main__":
    main()
