"""What `correct_luck` gains, in games and in CPU time, and a check that it adds no bias.

`--games` is the size of the largest check for bias. Each measurement of the gain has a thirtieth of it.
"""

import time
import warnings
from typing import Any

import numpy as np

from study import SEED, Study
from tsap_agents import LuckModel, evaluate, mean_interval
from tsap_env import Rules

SMALL_DECK = (1,) * 10 + (
    4,
    2,
    4,
)  # It is reshuffled in most rounds, and its put-back specials are soon drawn.
GAMES_AT_ONCE = 100_000


def gains(agent: str) -> list[tuple[str, str, dict[str, Any]]]:
    return [
        *((agent, "counter", {"players": players}) for players in range(2, 7)),
        *((agent, rival, {}) for rival in ("threshold", "hasty", "random")),
        ("counter", "threshold", {}),
        ("counter", "threshold", {"players": 4}),
        ("hasty", "threshold", {}),
        (agent, "counter", {"open_cards": True}),
        (agent, "counter", {"memory": "forget:0.25"}),
        (agent, "counter", {"target_points": 100}),
        (agent, "counter", {"target_wins": 3}),
        (agent, "counter", {"deck": SMALL_DECK}),
        ("counter", "threshold", {"deck": (8, 0, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0), "max_turns": 1}),
    ]


# Each has this part of `--games`, as some games take longer than others.
BIAS_CHECKS = [
    ("hasty", "threshold", Rules(), 1),
    ("threshold", "counter", Rules(deck=SMALL_DECK), 1 / 2),
    ("hasty", "random", Rules(players=4, open_cards=True), 1 / 4),
    ("counter", "hasty", Rules(players=3, rounds=2, wrong_call_penalty=5), 1 / 10),
]


def gain(agent: str, against: str, settings: dict[str, Any], games: int) -> dict[str, Any]:
    games //= 5 if settings.keys() & {"target_points", "target_wins"} else 1
    evaluate(agent, against, games=2, correct_luck=True, **settings)  # Loads and compiles.
    seconds = []
    for correct_luck in False, True:
        began = time.process_time()
        result = evaluate(agent, against, games=games, seed=SEED, correct_luck=correct_luck, **settings)
        seconds.append(time.process_time() - began)
    assert result.luck_gain is not None
    row = {"agent": agent, "against": against, "settings": str(settings), "games": result.games}
    row |= {"gain_in_games": result.luck_gain, "gain_in_time": result.luck_gain * seconds[0] / seconds[1]}
    print(*row.values(), flush=True)
    return row


def bias(agent: str, against: str, rules: Rules, model: LuckModel, games: int) -> dict[str, Any]:
    """The mean luck of a deal, which is what is taken off, and that of the first seat, where less cancels."""
    parts = []
    for first in range(0, games, GAMES_AT_ONCE):
        options: dict[str, Any] = {"games": min(games - first, GAMES_AT_ONCE), "seed": SEED + first}
        log = evaluate(agent, against, rules, correct_luck=model, per_game=True, **options).per_game
        parts.append(log["luck"].reshape(-1, rules.players))
    luck = np.concatenate(parts)
    row: dict[str, Any] = {"games": luck.size}
    for name, samples in ("luck", luck.mean(axis=1)), ("first_seat", luck[:, 0]):
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), mean_interval(samples), strict=True))
    return row


def main() -> None:
    study = Study(__doc__, games=600_000, part="both")
    warnings.filterwarnings("ignore", ".*(was trained for|does not help)")
    if study.options.part in ("gain", "both"):
        study.table("luck_gain", [gain(*match, max(study.games // 30, 5)) for match in gains(study.agent)])
    if study.options.part in ("bias", "both"):
        rows = []
        for agent, against, rules, part in BIAS_CHECKS:
            for weights, make in ("shipped", LuckModel.shipped), ("random", LuckModel.random):
                changed = {
                    name: value for name, value in vars(rules).items() if value != getattr(Rules(), name)
                }
                row = {"agent": agent, "against": against, "rules": str(changed), "weights": weights}
                rows.append(
                    row | bias(agent, against, rules, make(rules.players), max(int(part * study.games), 1))
                )
                print(*rows[-1].values(), flush=True)
        study.table("luck_bias", rows)


if __name__ == "__main__":
    main()
