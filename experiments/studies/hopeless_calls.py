"""How often an agent calls in a match to 100 from 92 points and 25 behind, which ends it in defeat."""

from typing import Any

from study import FROZEN, SEED, Study, mean_over_deals
from tsap_agents import call_values


def hopeless_calls(agent: str, games: int) -> dict[str, Any]:
    chances = call_values(agent, "counter", target_points=100, games=games, seed=SEED, with_scores=True)
    chosen = (chances["own_total"] >= 92) & (chances["own_total"] - chances["rival_total"] >= 25)
    row = {"agent": agent, "chances": int(chosen.sum())}
    if chosen.any():
        estimate = mean_over_deals(chances["called"][chosen].astype(float), chances["deal"][chosen])
        row |= dict(zip(("call_rate", "ci_low", "ci_high"), estimate, strict=True))
    print(row)
    return row


def main() -> None:
    study = Study(__doc__, games=4_000)
    study.table("hopeless_calls", [hopeless_calls(agent, study.games) for agent in (study.agent, FROZEN)])


if __name__ == "__main__":
    main()
