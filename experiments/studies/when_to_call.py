"""When an agent calls against `counter`, and where calling starts to pay, by table size and by penalty."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from study import FROZEN, SEED, Study, mean_over_deals, new_figure
from tsap_agents import TrainConfig, call_values
from tsap_env import Rules
from tsap_env.bots import NAMES as BOT_NAMES

TURNS = (1, 2, 3, 4, 5)  # The last stands for all later ones too.
SUMS = range(2, 24, 2)  # Each stands for itself and the next 1.5.
TABLE_SIZES = (2, 4, 6)
PENALTIES = (0, 5, 10)
LEAST_CHANCES = 100
Rows = list[dict[str, Any]]


def cell(chances: dict[str, np.ndarray], chosen: np.ndarray, limit: float) -> dict[str, Any]:
    gains = (chances["if_called"] - chances["if_not"])[chosen]
    gain, low, high = mean_over_deals(gains, chances["deal"][chosen], limit)
    return {
        "chances": len(gains),
        "mean_sum": chances["own_sum"][chosen].mean(),
        "call_rate": chances["called"][chosen].mean(),
        "gain": gain,
        "ci_low": low,
        "ci_high": high,
    }


def cells(chances: dict[str, np.ndarray]) -> Rows:
    turns, sums = np.minimum(chances["turn"], TURNS[-1]), chances["own_sum"] // 2 * 2
    limit = np.abs(chances["if_called"] - chances["if_not"]).max()
    groups = {
        (turn, own): (sums == own) & (turn == "any" or turns == turn)
        for turn in (*TURNS, "any")
        for own in SUMS
    }
    return [
        {"turn": turn, "own_sum": own} | cell(chances, chosen, limit)
        for (turn, own), chosen in groups.items()
        if chosen.sum() >= LEAST_CHANCES
    ]


def select(rows: Rows, **wanted: Any) -> dict[str, np.ndarray]:
    chosen = [row for row in rows if all(row[name] == value for name, value in wanted.items())]
    return {name: np.array([row[name] for row in chosen]) for name in rows[0]}


def break_even(line: dict[str, np.ndarray]) -> float | None:
    """The expected sum at which the gain last falls through zero."""
    sums, gains = line["mean_sum"], line["gain"]
    falls = np.flatnonzero((gains[:-1] > 0) & (gains[1:] <= 0))
    return np.interp(0, -gains[falls[-1] :][:2], sums[falls[-1] :][:2]) if len(falls) else None


def draw_call_rates(rows: Rows) -> Figure:
    panels: dict[str, dict[str, Any]] = {f"{n} players": {"reward": "win", "players": n} for n in TABLE_SIZES}
    panels |= {f"2 players for points, penalty {p}": {"reward": "margin", "penalty": p} for p in PENALTIES}
    figure = new_figure(10, 5.6)
    for axes, (title, wanted) in zip(
        figure.subplots(2, 3, sharex=True, sharey=True).flat, panels.items(), strict=True
    ):
        for turn in TURNS:
            line, label = select(rows, **wanted, turn=turn), f"turn {turn}{'+' * (turn == TURNS[-1])}"
            axes.plot(line["mean_sum"], line["call_rate"], marker=".", label=label)
        axes.set(title=title, xlabel="own expected sum", ylabel="chance of calling")
        axes.label_outer()
        axes.grid(alpha=0.3)
    figure.axes[-1].legend()
    return figure


def draw_gains(rows: Rows) -> Figure:
    panels: dict[str, dict[str, dict[str, Any]]] = {
        "By turn, 2 players": {
            f"turn {turn}": {"reward": "win", "players": 2, "turn": turn} for turn in TURNS[:4]
        },
        "By table size, turn 2": {
            f"{n} players": {"reward": "win", "players": n, "turn": 2} for n in TABLE_SIZES
        },
        "By penalty, 2 players, turn 2": {
            f"penalty {p}": {"reward": "margin", "penalty": p, "turn": 2} for p in PENALTIES
        },
    }
    figure = new_figure(11, 3.6)
    for axes, (title, lines) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for label, wanted in lines.items():
            line = select(rows, **wanted)
            axes.plot(line["mean_sum"], line["gain"], marker=".", label=label)
            axes.fill_between(line["mean_sum"], line["ci_low"], line["ci_high"], alpha=0.2)
        axes.axhline(0, color="black", linewidth=0.8)
        unit = "win share" if wanted["reward"] == "win" else "points of margin"
        axes.set(title=title, xlabel="own expected sum", ylabel=f"gain from calling, in {unit}")
        axes.grid(alpha=0.3)
        axes.legend()
    return figure


def playing_for_points(study: Study, rules: Rules) -> str | Path:
    """The agent, trained on under this penalty. A baseline stays as it is."""
    if study.agent in BOT_NAMES:
        return study.agent
    config = TrainConfig.for_response(
        rules=rules,
        reward="margin",
        init=study.agent,
        opponents="counter",
        steps=study.options.steps,
        curve_games=2,
    )
    return study.trained(f"{Path(study.agent).stem}-penalty-{rules.wrong_call_penalty}", config)


def main() -> None:
    study = Study(__doc__, games=300_000, agent=FROZEN, steps=3_000_000, runs=Path("runs/calls"))
    # In one round a wrong caller has lost already, so a penalty shows only in the margin.
    settings = [("win", players, 0) for players in TABLE_SIZES] + [
        ("margin", 2, penalty) for penalty in PENALTIES
    ]
    rows, crossings = [], []
    for reward, players, penalty in settings:
        rules = Rules(players=players, wrong_call_penalty=penalty)
        agent = study.agent if reward == "win" else playing_for_points(study, rules)
        chances = call_values(agent, "counter", rules, games=study.games, reward=reward, seed=SEED)
        # With an extra move left, carrying on is free: the real choice comes once it is spent.
        chances = {name: column[~chances["has_extra_move"]] for name, column in chances.items()}
        if reward == "win":
            chances |= {
                name: (chances[name] * (players - 1) + 1) / players for name in ("if_called", "if_not")
            }
        setting = {"reward": reward, "players": players, "penalty": penalty}
        rows += [setting | row for row in cells(chances)]
        crossings.append(
            setting
            | {f"turn_{turn}": break_even(select(rows, **setting, turn=turn)) for turn in (*TURNS, "any")}
        )
    study.table("call_values", rows)
    study.table("break_even", crossings)
    study.picture("call_rate", draw_call_rates(rows))
    study.picture("call_gain", draw_gains(rows))


if __name__ == "__main__":
    main()
