"""Is the call learned? An agent's card play crossed with each baseline's calling, and the reverse."""

from study import FROZEN, SEED, Study, measured, new_figure
from tsap_agents import cross, evaluate


def main() -> None:
    study = Study(__doc__, games=100_000, agent=FROZEN)
    agent, bots = study.agent, ("counter", "threshold", "hasty", "random")
    pairs = [(agent, calls) for calls in (agent, *bots)] + [
        (bot, calls) for bot in bots for calls in (agent, bot)
    ]
    rows = [
        measured(
            evaluate(cross(cards, calls), "counter", games=study.games, seed=SEED), cards=cards, calls=calls
        )
        for cards, calls in pairs
    ]
    study.table("call_worth", rows)

    figure = new_figure(7, 4.4)
    axes = figure.subplots()
    bars = axes.barh(
        [f"cards: {row['cards']}, calls: {row['calls']}" for row in rows],
        [100 * row["win_share"] for row in rows],
        xerr=[100 * (row["ci_high"] - row["win_share"]) for row in rows],
        color=["C1" if row["calls"] == agent else "C0" for row in rows],
    )
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.invert_yaxis()
    axes.set(xlabel="win share against counter, %", xlim=(0, 60), title=f"Orange: with the calls of {agent}")
    study.picture("call_worth", figure)


if __name__ == "__main__":
    main()
