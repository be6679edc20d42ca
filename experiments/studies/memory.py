"""What memory is worth. Two players; the opponent's memory is perfect."""

import warnings
from pathlib import Path

from study import FROZEN, SEED, Study, measured, new_figure, plot_shares
from tsap_agents import TrainConfig, evaluate

RATES = (0.0, 0.1, 0.25, 0.5, 1.0)


def main() -> None:
    study = Study(__doc__, games=100_000, agent=FROZEN, steps=4_000_000, runs=Path("runs/forgetting"))
    steps = study.options.steps
    warnings.filterwarnings("ignore", ".*trained for memory")

    rows = []
    for rate in RATES:
        memory = f"forget:{rate}"
        agents = {
            "counter": "counter",
            study.agent: study.agent,
            "trained at that rate": study.trained(f"forget-{rate}", TrainConfig(memory=memory, steps=steps)),
        }
        for name, agent in agents.items():
            result = evaluate(agent, "counter", games=study.games, memory=memory, seed=SEED)
            rows.append(measured(result, agent=name, rate=rate))
    study.table("forgetting", rows)

    figure = new_figure()
    axes = figure.subplots()
    for name in agents:
        plot_shares(axes, RATES, [row for row in rows if row["agent"] == name], name)
    axes.set(xlabel="chance of forgetting each card, per turn", title="Against a counter that never forgets")
    axes.legend()
    study.picture("forgetting", figure)

    rows = [
        measured(
            evaluate(agent, against, games=2 * study.games, memory="none", seed=SEED),
            agent=agent,
            against=against,
        )
        for agent in ("recurrent", study.agent)
        for against in ("threshold", "counter")
    ]
    study.table("no_memory", rows)


if __name__ == "__main__":
    main()
