"""Rules of thumb for calling against one `counter`, fitted on one set of deals and scored on another."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from study import FROZEN, SEED, Study, mean_over_deals, measured
from tsap_agents import call_values, cross, evaluate
from tsap_env import NUMBERS, Action, Rules, decode_observations

TURNS = 4  # The last turn stands for all later ones too.
Columns = dict[str, np.ndarray]
MEASURES: dict[str, Callable[[Columns], np.ndarray]] = {
    "own sum": lambda known: known["own_sum"],
    "own sum less the rival's": lambda known: known["own_sum"] - known["rival_sum"],
}


@dataclass
class RuleOfThumb:
    """Calls, once its extra moves are spent, when its measure is at most the turn's limit."""

    measure: str
    limits: list[int]

    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        known = decode_observations(observations, Rules())
        cards = known["cards"][:, :2]
        own, rival = np.where((cards >= 0) & (cards < NUMBERS), cards, 4.5).sum(axis=-1).T
        value = MEASURES[self.measure]({"own_sum": own, "rival_sum": rival})
        calls = (value <= np.take(self.limits, known["turn"], mode="clip")) & (known["extra_moves"] == 0)
        return np.where(calls & masks[:, Action.CALL], Action.CALL, masks.argmax(axis=1))


def distil(chances: Columns, measure: str, last_turn: int) -> RuleOfThumb:
    """For each turn up to `last_turn`, the whole number that agrees most often with the agent's choices."""
    values, turns = MEASURES[measure](chances), np.minimum(chances["turn"], last_turn)
    limits, candidates = [], np.arange(-30, 30)
    for turn in range(1, last_turn + 1):
        chosen = (turns == turn) & ~chances["has_extra_move"]
        agrees = (values[chosen] <= candidates[:, None]) == chances["called"][chosen]
        limits.append(int(candidates[agrees.sum(axis=1).argmax()]))
    return RuleOfThumb(measure, limits)


def second_guess(fitting: Columns, scoring: Columns) -> list[dict[str, Any]]:
    """What overruling the agent at one chance would gain, on average over its chances, in win share."""

    def cell(chances: Columns) -> np.ndarray:
        sums = [np.clip(chances[name] // 2, 0, 15).astype(int) for name in ("own_sum", "rival_sum")]
        return np.ravel_multi_index(
            [np.minimum(chances["turn"], TURNS) - 1, *sums, chances["called"]], (TURNS, 16, 16, 2)
        )

    def gain(chances: Columns) -> np.ndarray:
        return np.where(chances["called"], -0.5, 0.5) * (chances["if_called"] - chances["if_not"])

    overrule = np.bincount(cell(fitting), gain(fitting), TURNS * 16 * 16 * 2) > 0
    ways = {
        "with hindsight": (scoring, gain(scoring) > 0),
        "by a table, on the deals that it was fitted to": (fitting, overrule[cell(fitting)]),
        "by that table, on other deals": (scoring, overrule[cell(scoring)]),
    }
    rows = []
    for way, (chances, overruled) in ways.items():
        mean, low, high = mean_over_deals(gain(chances) * overruled, chances["deal"])
        rows.append(
            {"overruled": way, "chances": len(overruled), "gain": mean, "ci_low": low, "ci_high": high}
        )
    return rows


def main() -> None:
    study = Study(__doc__, games=200_000, agent=FROZEN)
    fitting, scoring = (call_values(study.agent, games=study.games // 4, seed=seed) for seed in (1, SEED))
    study.table("second_guess", second_guess(fitting, scoring))

    rows = [measured(evaluate(study.agent, games=study.games, seed=SEED), calls="its own", limits=None)]
    for rule in [distil(fitting, measure, last_turn) for measure in MEASURES for last_turn in (1, TURNS)]:
        result = evaluate(cross(study.agent, rule), games=study.games, seed=SEED)
        rows.append(measured(result, calls=rule.measure, limits=str(rule.limits), agent=study.agent))
    study.table("call_rule", rows)


if __name__ == "__main__":
    main()
