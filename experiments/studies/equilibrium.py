"""Solve the small games: the baselines' exact exploitability, when an equilibrium calls, and if it bluffs."""

import resource
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from study import SEED, Study, new_figure
from tsap_agents import Solution, exploitability, mean_interval, small_game, solve
from tsap_env import Action, Batch, bots

Row = dict[str, Any]
TARGET = 1e-4
GAMES_AT_ONCE = 20_000
RARE = 0.001  # A situation that comes in a smaller share of the games is left out of the picture.


def solved(name: str) -> tuple[Solution, Row]:
    start = time.process_time()
    solution = solve(small_game(name), target=TARGET, seed=SEED)
    return solution, {
        "game": name,
        "value": solution.value,
        "iterations": solution.iterations,
        "cpu_seconds": time.process_time() - start,
        "peak_gib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "equilibrium": solution.exploitability,
    }


def first_pauses(solution: Solution, games: int) -> Iterator[dict[str, np.ndarray]]:
    """Play the equilibrium against itself, and describe seat 0's choice at the end of its first turn."""
    for start in range(0, games, GAMES_AT_ONCE):
        deals = np.arange(start, min(start + GAMES_AT_ONCE, games))
        batch = Batch(solution.rules, len(deals), history=True, autoreset=False)
        batch.reset(seed=SEED, deals=deals)
        while (moving := ~batch.masks[:, Action.CALL]).any():
            batch.step(batch.ask(solution, moving), moving)
        known, sums = batch.knowledge["cards"][:, 0], batch.hands.sum(axis=2)
        odds = solution.assess(batch.observations, batch.masks, batch.histories).probabilities
        pause = {
            "known_zeros": (known == 0).sum(axis=1),
            "known_nines": (known == 9).sum(axis=1),
            "top_discard": batch.knowledge["top_discard"].copy(),
            "calls": odds[:, Action.CALL],
            "mixes": (odds[:, Action.CALL] > 0.01) & (odds[:, Action.CALL] < 0.99),
            "behind": sums[:, 0] > sums[:, 1],
        }
        for action in Action.CALL, Action.END:
            fork = batch.fork(np.arange(len(deals)))
            fork.step(np.full(len(deals), action))
            fork.play(solution)
            pause[f"share_after_{action.name.lower()}"] = fork.scores.win_shares[:, 0]
        yield pause


def call_table(solution: Solution, games: int) -> list[Row]:
    """A row for each thing that seat 0 may know of its hand and see on the discard pile."""
    batches = list(first_pauses(solution, games))
    pauses = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    labels = "top_discard", "known_nines", "known_zeros"
    situations = np.stack([pauses.pop(label) for label in labels], axis=1)
    rows = []
    for situation in np.unique(situations, axis=0):
        chosen = (situations == situation).all(axis=1)
        row: Row = dict(zip(labels, situation.tolist(), strict=True)) | {"games": int(chosen.sum())}
        for name, values in pauses.items():
            row[name], row[f"{name}_low"], row[f"{name}_high"] = mean_interval(values[chosen], 0, 1)
        rows.append(row)
    return rows


def call_picture(rows: list[Row]) -> Figure:
    rare = RARE * sum(row["games"] for row in rows)
    rows = sorted((row for row in rows if row["games"] > rare), key=lambda row: row["share_after_end"])
    figure = new_figure(7.5, 1.4 + 0.35 * len(rows))
    calls, shares = figure.subplots(1, 2, sharey=True)
    hands = [
        ("0 " * row["known_zeros"] + "9 " * row["known_nines"] + "? " * 4)[:7]
        + f", left a {row['top_discard']}"
        for row in rows
    ]
    calls.barh(hands, [row["calls"] for row in rows])
    calls.set(xlabel="how often it calls", ylabel="seat 0's hand, and the top discard", xlim=(0, 1))
    for name, label in ("share_after_call", "if it calls"), ("share_after_end", "if it plays on"):
        means, lows, highs = (np.array([row[name + end] for row in rows]) for end in ("", "_low", "_high"))
        shares.errorbar(means, hands, xerr=(means - lows, highs - means), fmt="o", markersize=4, label=label)
    shares.set_xlabel("its win share, with the 95% interval")
    shares.legend(loc="lower right")
    for axes in calls, shares:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(alpha=0.3)
    return figure


def main() -> None:
    study = Study(__doc__, games=200_000, ladder="tiny,specials,call")
    rows = []
    for name in study.options.ladder.split(","):
        solution, row = solved(name)
        rows.append(row | {agent: exploitability(agent, name) for agent in (*bots.NAMES, study.agent)})
        print(rows[-1], flush=True)
    study.table("small_games", rows)
    calls = call_table(solution, study.games)  # In the last game of the ladder.
    study.table("equilibrium_calls", calls)
    study.picture("equilibrium_calls", call_picture(calls))


if __name__ == "__main__":
    main()
