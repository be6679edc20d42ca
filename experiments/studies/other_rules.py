"""Whether an agent plays the other rules as well as an earlier champion. `gate.py` plays only the standard.

Both play the same deals against `counter`, with the luck of the cards taken off.
"""

import itertools
import warnings
from typing import Any

from study import SEED, Study, measured
from tsap_agents import compare
from tsap_env import Rules

EXTRA_NINES = (4,) * 9 + (14, 8, 7, 7)
# Each game's rules, and how many times as long as a standard round it takes.
GAMES: dict[str, tuple[dict[str, Any], int]] = {
    "open cards": ({"open_cards": True}, 1),
    "extra 9s": ({"deck": EXTRA_NINES}, 1),
    "earliest call 10": ({"earliest_call": 10}, 3),
    "match to 3 wins": ({"target_wins": 3}, 6),
    "match to 100": ({"target_points": 100}, 6),
    "match to 100, penalty 10": ({"target_points": 100, "wrong_call_penalty": 10}, 6),
}


def compared(study: Study, game: str, players: int) -> dict[str, Any]:
    """The agent's win share, and its lead over the earlier champion."""
    fields, length = GAMES[game]
    rules, games = Rules(players=players, **fields), max(study.games // length // (players - 1), 1)
    earlier = study.options.earlier
    result = compare(study.agent, earlier, "counter", rules, games=games, seed=SEED, correct_luck=True)
    row = measured(result.a[0], game=game, players=players)
    print(f"  less {earlier}: {result.difference:+.2%} ({result.ci_low:+.2%} to {result.ci_high:+.2%})")
    lead = {
        "difference": result.difference,
        "difference_low": result.ci_low,
        "difference_high": result.ci_high,
    }
    return row | {"earlier": earlier} | lead


def main() -> None:
    study = Study(__doc__, games=120_000, earlier="champion-v3", players="2,3,4")
    warnings.filterwarnings("ignore", ".*was trained for")
    sizes = [int(players) for players in study.options.players.split(",")]
    rows = [compared(study, game, players) for game, players in itertools.product(GAMES, sizes)]
    study.table("other_rules", rows)


if __name__ == "__main__":
    main()
