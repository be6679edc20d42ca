"""What a search gains on the agent under it, by its effort, and what a move of it costs.

With `--belief exact` the search knows its rivals' policy, as in `tsap exploit`: its win share is then a lower
bound on what can be taken from the agent. `--rollouts` lists the efforts; 0 is the default one.
With `--sample 1` the agent draws its actions.

The luck is taken off the same games in two ways: by the luck model, and by the gains of the search's moves.
"""

import time
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from study import SEED, Study, measured, new_figure, plot_shares
from tsap_agents import evaluate, load, mean_interval, with_search
from tsap_env import Batch, Rules

BY_GAINS = "by_gains_win_share", "by_gains_ci_low", "by_gains_ci_high"


class Timed:
    """Counts the moves of the agent that it wraps, and their CPU time."""

    def __init__(self, agent: Any) -> None:
        self.agent, self.moves, self.seconds = agent, 0, 0.0

    def act(self, observations: Any, masks: Any, histories: Any) -> Any:
        began = time.process_time()
        actions = self.agent.act(observations, masks, histories=histories)
        self.moves, self.seconds = self.moves + len(masks), self.seconds + time.process_time() - began
        return actions

    def __repr__(self) -> str:
        return repr(self.agent)


def seconds_a_decision(agent: Any, rules: Rules) -> float:
    """Asked about 1,024 positions at a time, from all stages of a round."""
    batch, seconds, steps = Batch(rules, 1_024, history=True), 0.0, 200
    for _ in range(steps):
        observations, masks, began = batch.observations, batch.masks, time.process_time()
        actions = agent.act(observations, masks)
        seconds += time.process_time() - began
        batch.step(actions)
    return seconds / steps / batch.size


def picture(rows: list[dict[str, Any]]) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    shares = [{name.removeprefix("by_gains_"): row[name] for name in BY_GAINS} for row in rows]
    plot_shares(axes, [row["decisions_a_move"] for row in rows], shares, "search")
    for row in rows:
        place = row["decisions_a_move"], row["by_gains_win_share"]
        axes.annotate(f"{row['rollouts']:,}", place, (0, 6), textcoords="offset points", ha="center")
    axes.axhline(1 / rows[0]["players"], color="grey", linestyle="--")
    axes.set(xlabel="the mean cost of a move, in batched decisions of the network")
    axes.set_title(f"Search on {rows[0]['against']}, against it, by the most rollouts a move", fontsize=10)
    return figure


def main() -> None:
    study = Study(__doc__, games=8_000, players=2, rollouts="0", belief="learned", name="search", sample=0)
    options, rows = study.options, []
    rules, belief = Rules(players=options.players), None if options.belief == "learned" else options.belief
    agent = load(study.agent, rules, SEED, sample=bool(options.sample))
    default: Any = with_search(agent, rules, belief=belief)
    evaluate(default, agent, rules, games=2)  # It compiles.
    for rollouts in (int(effort) or default.rollouts for effort in options.rollouts.split(",")):
        searcher: Any = with_search(agent, rules, SEED, rollouts=rollouts, belief=belief)
        timed = Timed(searcher)
        result = evaluate(timed, agent, rules, games=study.games, seed=SEED, correct_luck=True, per_game=True)
        log = result.per_game
        gains = np.array([searcher.gain_in(log.record(row), seat) for row, seat in enumerate(log["seat"])])
        by_gains = mean_interval(1 / rules.players + gains.reshape(-1, rules.players).mean(axis=1))
        seconds = timed.seconds / timed.moves
        cost = {"ms_a_move": 1_000 * seconds, "decisions_a_move": seconds / seconds_a_decision(agent, rules)}
        rows.append(measured(result, belief=options.belief, rollouts=rollouts) | cost)
        rows[-1] |= dict(zip(BY_GAINS, by_gains, strict=True))
        print("  by its gains {:.2%} ({:.2%} to {:.2%})".format(*by_gains))
        print("  a move took {:.1f} ms, as long as {:,.0f} batched decisions".format(*cost.values()))
    study.table(options.name, rows)
    if len(rows) > 1:
        study.picture(options.name, picture(rows))


if __name__ == "__main__":
    main()
