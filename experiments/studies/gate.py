"""The gate that a new champion must pass: rivals that it never met, and an attack on it.

Beating the last champion proves little, since training against a frozen rival mostly learns that rival.
So the candidate and the earlier champions are measured in two ways, greedy and sampled:

- The panel: the mean win share against a table of each of four rivals. All agents play the same deals, and
  the luck of the cards is taken off. The fourth rival is trained here, from nothing, by self-play.
- The attack: what the exact-belief search of `tsap exploit` takes from a table of the agent. Against a
  champion it takes more than a trained response does.

A candidate passes if it is clearly worse than no earlier champion on any count, and clearly better than
all of them on one. "Clearly" means that the 95% interval of the difference excludes 0. The counts are the
greedy agent's panel, and the attack on the greedy and on the sampled agent.

Choose among candidates with another `--seed`, so that the reported deals stay fresh.
The attack is the slow part, at 0.2 to 1 CPU second a game; `--attack-games 0` leaves it and the verdict out.
`--sampled-attack-games` gives the attack on the sampled agent another number of games.
`--greedy-only 1` is for an agent that cannot sample, such as `champion-search`, and gives no verdict either.
The gate plays the standard round. `other_rules.py` plays the other rules, which a champion must keep.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from study import SEED, Study
from tsap_agents import TrainConfig, evaluate, load, mean_interval, with_search
from tsap_env import Rules

EARLIER = "champion-v2,champion-v3"
PANEL = "counter", "threshold", "champion-v1"
RIVAL_OF_TWO = TrainConfig(steps=10_000_000, curve_games=100, seed=101)
RIVAL_OF_MORE = TrainConfig(
    rules=Rules(players=4),
    table_sizes=[3, 3, 4, 4, 5, 6],
    steps=10_000_000,
    num_envs=1_536,
    curve_games=100,
    seed=102,
)
# What the verdict rests on, and whether more is better.
COUNTS = {("panel", "greedy"): True, ("attack", "greedy"): False, ("attack", "sampled"): False}

Measure = tuple[str, str]  # "panel", "attack" or one rival's name, and "greedy" or "sampled".
Shares = Mapping[Measure, np.ndarray]  # A win share for each deal.


def panel_for(study: Study, players: int) -> dict[str, Any]:
    """The rivals by their labels. The self-play rival is trained once, and kept under `--runs`."""
    name, config = ("rival-2", RIVAL_OF_TWO) if players == 2 else ("rival", RIVAL_OF_MORE)
    config = replace(config, steps=study.options.rival_steps or config.steps)
    return {rival: rival for rival in PANEL} | {"self-play": study.trained(name, config)}


def shares_against(agent: Any, rival: Any, players: int, games: int, seed: int) -> np.ndarray:
    """The agent's win share in each deal, less its luck."""
    result = evaluate(agent, rival, players=players, games=games, seed=seed, correct_luck=True, per_game=True)
    log = result.per_game
    return (log["win_share"] - log["luck"]).reshape(-1, players).mean(axis=1)


def shares_of_attack(agent: Any, players: int, games: int, seed: int) -> np.ndarray:
    """The search's win share in each deal, measured by the gains of its moves as `exploit` does."""
    searcher: Any = with_search(agent, players=players, seed=seed, belief="exact")
    log = evaluate(searcher, agent, players=players, games=games, seed=seed, per_game=True).per_game
    gains = np.array([searcher.gain_in(log.record(row), seat) for row, seat in enumerate(log["seat"])])
    return 1 / players + gains.reshape(-1, players).mean(axis=1)


def measure(study: Study, name: str, players: int, panel: Mapping[str, Any]) -> Shares:
    """Every measure of one agent at one table size."""
    options, seed, shares = study.options, study.options.seed, {}
    attack_games = {
        "greedy": options.attack_games,
        "sampled": options.sampled_attack_games or options.attack_games,
    }
    for way in ["greedy"] if options.greedy_only else ["greedy", "sampled"]:
        agent = load(name, players=players, seed=seed, sample=way == "sampled")
        for label, rival in panel.items():
            shares[label, way] = shares_against(agent, rival, players, study.games, seed)
        shares["panel", way] = np.mean([shares[label, way] for label in panel], axis=0)
        if attack_games[way]:
            shares["attack", way] = shares_of_attack(agent, players, attack_games[way], seed)
    return shares


def verdict(candidate: Shares, earlier: Iterable[Shares]) -> str:
    """Either "passes", or why the candidate fails."""
    rivals, is_better_on_one = list(earlier), False
    for count, more_is_better in COUNTS.items():
        sign = 1 if more_is_better else -1
        leads = [mean_interval(sign * (candidate[count] - rival[count])) for rival in rivals]
        if any(lead.high < 0 for lead in leads):
            return "fails: it is worse on the {}, {}".format(*count)
        is_better_on_one |= all(lead.low > 0 for lead in leads)
    return "passes" if is_better_on_one else "fails: it is better on no count"


def rows_of(name: str, players: int, shares: Shares, candidate: Shares) -> list[dict[str, Any]]:
    """A row for each measure. An earlier champion's rows also hold the candidate's figure less its own."""
    rows = []
    for (what, way), samples in shares.items():
        row = {"players": players, "agent": name, "measure": what, "way": way, "deals": len(samples)}
        row |= zip(("win_share", "ci_low", "ci_high"), mean_interval(samples), strict=True)
        line = "{players} players, {agent}, {measure}, {way}: {win_share:.2%} ({ci_low:.2%} to {ci_high:.2%})"
        if shares is not candidate:
            difference = mean_interval(candidate[what, way] - samples)
            row |= zip(("difference", "difference_low", "difference_high"), difference, strict=True)
            line += "; the candidate has {difference:+.2%} ({difference_low:+.2%} to {difference_high:+.2%})"
        print(line.format(**row), flush=True)
        rows.append(row)
    return rows


def main() -> None:
    study = Study(
        __doc__,
        games=60_000,
        attack_games=600,
        sampled_attack_games=0,
        players="2,3,4",
        earlier=EARLIER,
        seed=SEED,
        greedy_only=0,
        rival_steps=0,
        runs=Path("runs/gate"),
        name="gate",
    )
    options = study.options
    for players in map(int, options.players.split(",")):
        panel = panel_for(study, players)
        candidate = measure(study, study.agent, players, panel)
        rows, earlier = rows_of(study.agent, players, candidate, candidate), []
        for name in options.earlier.split(","):
            earlier.append(measure(study, name, players, panel))
            rows += rows_of(name, players, earlier[-1], candidate)
        study.table(f"{options.name}_{players}", rows)
        if COUNTS.keys() <= candidate.keys():
            print(f"With {players} players, {study.agent} {verdict(candidate, earlier)}.")


if __name__ == "__main__":
    main()
