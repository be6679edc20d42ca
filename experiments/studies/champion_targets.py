"""What a champion should do, in every game of the rulebook, and whether this agent does it.

Each game is played by the agent's likeliest actions and by sampled ones.
"""

import warnings
from typing import Any, NamedTuple

from study import SEED, Study, mean_over_deals, measured
from tsap_agents import call_values, evaluate, load
from tsap_env import Rules

PREVIOUS = "champion-v2"
EXTRA_NINES = (4,) * 9 + (14, 8, 7, 7)
MATCH_COST = 6  # Matches get so many times fewer games, and so do larger tables by their rivals.


class Target(NamedTuple):
    game: str
    rules: Rules
    against: str
    above: float  # The interval's lower end must pass this.


TARGETS = [
    *(Target(f"{n} players", Rules(players=n), PREVIOUS, 1 / n) for n in range(2, 7)),
    *(
        Target(f"earliest call 10, {n} players", Rules(players=n, earliest_call=10), PREVIOUS, 1 / n)
        for n in (2, 4)
    ),
    *(
        Target(f"open cards, {n} players", Rules(players=n, open_cards=True), "counter", 1 / n)
        for n in (2, 4)
    ),
    Target("match to 100 points", Rules(target_points=100), PREVIOUS, 0.5),
    Target("match to 3 wins", Rules(target_wins=3), PREVIOUS, 0.5),
    *(
        Target(f"match to 100, penalty {n}", Rules(target_points=100, wrong_call_penalty=n), "counter", 0.5)
        for n in (5, 10)
    ),
    Target("match to 100, 4 players", Rules(players=4, target_points=100), PREVIOUS, 0.25),
    Target("extra 9s", Rules(deck=EXTRA_NINES), "counter", 0.5),
]


def play(study: Study, target: Target) -> list[dict[str, Any]]:
    cost = (target.rules.players - 1) * (1 if target.rules.round_limit == 1 else MATCH_COST)
    games = max(study.games // cost // (3 if target.rules.earliest_call > 1 else 1), 1)
    rows = []
    for way in "likeliest", "sampled":
        agent = load(study.agent, target.rules, SEED, sample=way == "sampled")
        result = evaluate(agent, target.against, target.rules, games=games, seed=SEED, correct_luck=True)
        row = measured(result, game=target.game, measure=way)
        rows.append(row | {"target": target.above, "met": result.ci_low > target.above})
    return rows


def hopeless_calls(study: Study, agent: str) -> dict[str, Any]:
    """How often it calls in a match to 100 from 92 points and 25 behind, which ends it in defeat."""
    games = max(study.games // 30, 2)
    chances = call_values(agent, "counter", target_points=100, games=games, seed=SEED, with_scores=True)
    chosen = (chances["own_total"] >= 92) & (chances["own_total"] - chances["rival_total"] >= 25)
    row = {"agent": agent, "chances": int(chosen.sum())}
    if chosen.any():
        estimate = mean_over_deals(chances["called"][chosen].astype(float), chances["deal"][chosen])
        row |= dict(zip(("call_rate", "ci_low", "ci_high"), estimate, strict=True))
    print(row)
    return row


def main() -> None:
    study = Study(__doc__, games=120_000)
    warnings.filterwarnings("ignore", ".*was trained for")
    rows = [row for target in TARGETS for row in play(study, target)]
    study.table("champion_targets", rows)
    study.table(
        "hopeless_calls", [hopeless_calls(study, agent) for agent in (study.agent, PREVIOUS, "champion-v1")]
    )
    print(
        "Missed:", "; ".join(f"{row['game']} ({row['measure']})" for row in rows if not row["met"]) or "none"
    )


if __name__ == "__main__":
    main()
