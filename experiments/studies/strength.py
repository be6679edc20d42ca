"""The strength table: the champion at every table size, and the baselines against each other."""

from study import SEED, Study, measured
from tsap_agents import evaluate


def main() -> None:
    study = Study(__doc__, games=200_000)
    matches = [(study.agent, bot, 2) for bot in ("random", "hasty", "threshold")]
    matches += [(study.agent, "counter", players) for players in range(2, 7)]
    matches += [("hasty", "threshold", 2), ("counter", "threshold", 2), ("counter", "threshold", 4)]
    games = dict.fromkeys(matches, study.games)
    games |= {("search", "counter", 2): study.games // 20, (study.agent, "search", 2): study.games // 50}
    rows = [
        measured(
            evaluate(agent, against, players=players, games=count, seed=SEED),
            agent=agent,
            against=against,
            players=players,
        )
        for (agent, against, players), count in games.items()
    ]
    study.table("strength", rows)


if __name__ == "__main__":
    main()
