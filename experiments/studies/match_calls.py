"""How an agent's calling changes with the score in a match to 100 points, and how it ought to."""

import warnings
from typing import Any

import numpy as np

from study import FROZEN, SEED, Study, mean_over_deals, new_figure
from tsap_agents import call_values

TARGET = 100
LAST_ROUND_FROM = 85  # With a total this high, the round will probably end the match.
LEADS = (-100, -20, -8, 9, 21, 100)  # The edges of the groups: the rival's total less the agent's.
LEAST_CHANCES = 100


def cells(chances: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    gains = (chances["if_called"] - chances["if_not"]) / 2  # From rewards to win share.
    leads = chances["rival_total"] - chances["own_total"]
    is_late = np.maximum(chances["rival_total"], chances["own_total"]) >= LAST_ROUND_FROM
    rows = []
    for stage, in_stage in ("earlier rounds", ~is_late), ("likely last round", is_late):
        for group in range(1, len(LEADS)):
            chosen = in_stage & (np.digitize(leads, LEADS) == group)
            called = chosen & chances["called"]
            if chosen.sum() < LEAST_CHANCES:
                continue
            row = {
                "stage": stage,
                "lead": leads[chosen].mean(),
                "chances": chosen.sum(),
                "calls": called.sum(),
            }
            measures = {"call_rate": (chances["called"], chosen), "gain": (gains, called)}
            for name, (values, among) in measures.items():
                if among.any():
                    estimate = mean_over_deals(values[among].astype(float), chances["deal"][among])
                    row |= dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))
            rows.append(row)
    return rows


def main() -> None:
    study = Study(__doc__, games=5_000, agent=FROZEN, against="counter")
    warnings.filterwarnings("ignore", ".*was trained for")
    chances = call_values(
        study.agent,
        study.options.against,
        target_points=TARGET,
        games=study.games,
        seed=SEED,
        with_scores=True,
    )
    # With an extra move left, carrying on is free: the real choice comes once it is spent.
    rows = cells({name: column[~chances["has_extra_move"]] for name, column in chances.items()})
    study.table("match_calls", rows)

    figure = new_figure(9, 3.6)
    titles = {"call_rate": "chance of calling", "gain": "gain from its calls, in share of the match"}
    for axes, (name, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for stage in dict.fromkeys(row["stage"] for row in rows):
            line = [row for row in rows if row["stage"] == stage and name in row]
            leads, means, lows, highs = (
                [row[key] for row in line] for key in ("lead", name, f"{name}_low", f"{name}_high")
            )
            axes.plot(leads, means, marker=".", label=stage)
            axes.fill_between(leads, lows, highs, alpha=0.2)
        axes.set(xlabel="lead in the match, points", ylabel=title)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    study.picture("match_calls", figure)


if __name__ == "__main__":
    main()
