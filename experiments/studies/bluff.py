"""Does it pay to replace a known card by a higher one? The agent is compared with itself, forbidden to.

Rivals take a card that is kept to be lower than the one that it replaced. If the move is a bluff, it gains
against those that reason so, and loses against `threshold`, which does not.
"""

from typing import Any

import numpy as np

from study import FROZEN, SEED, Study
from tsap_agents import compare, load
from tsap_env import NUMBERS, SLOTS, Action, Rules, decode_observations
from tsap_env.bots import ask

RULES = Rules()


def worsening(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The legal actions that put a drawn number in place of a lower one that the seat knows."""
    known = decode_observations(observations, RULES)
    own, found = known["cards"][:, 0], np.zeros_like(masks)
    found[:, Action.KEEP : Action.KEEP + SLOTS] = (
        (own >= 0) & (own < NUMBERS) & (own < known["held"][:, None])
    )
    return found & masks


class Watched:
    """Counts an agent's worsening moves, or forbids them."""

    def __init__(self, agent: Any, forbid: bool) -> None:
        self.agent, self.forbid, self.count = agent, forbid, 0

    def act(self, observations: np.ndarray, masks: np.ndarray, ids: Any = None, starts: Any = None) -> Any:
        worse = worsening(observations, masks)
        actions = ask(self.agent, observations, masks & ~worse if self.forbid else masks, ids, starts)
        self.count += int(worse[np.arange(len(masks)), actions].sum())
        return actions


def main() -> None:
    study = Study(__doc__, games=100_000, agent=FROZEN)
    rows = []
    for against in "threshold", "counter", study.agent:
        free, honest = (Watched(load(study.agent, RULES), forbid) for forbid in (False, True))
        result = compare(free, honest, against, RULES, games=study.games, seed=SEED, correct_luck=True)
        row = {"agent": study.agent, "against": against, "games": result.games}
        row |= {"moves_a_game": free.count / result.games, "gain": result.difference}
        rows.append(row | {"ci_low": result.ci_low, "ci_high": result.ci_high})
        print(
            f"{against}: {result.difference:+.2%} ({result.ci_low:+.2%} to {result.ci_high:+.2%})", flush=True
        )
    study.table("bluff", rows)


if __name__ == "__main__":
    main()
