"""Two agents, or two groups of runs, on the same deals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsap_agents._evaluation.entrants import listed, refuse_repeats
from tsap_agents._evaluation.evaluate import (
    DEFAULT_GAMES,
    Evaluation,
    evaluation_of,
    table_in_words,
    table_of,
)
from tsap_agents._evaluation.game_log import GameLog, WithGameLog
from tsap_agents._evaluation.luck_gain import gain_of, warn_if_no_gain
from tsap_agents._evaluation.trial import Trial
from tsap_agents._players.conditions import choose_conditions
from tsap_agents._players.trust import Trust
from tsap_agents._support.intervals import Estimate, Tally
from tsap_agents._support.notebooks import html_table
from tsap_env import Rules


@dataclass(frozen=True)
class Comparison(WithGameLog):
    """What `compare` measured.

    Attributes:
        difference: the mean win share of side a, less that of side b.
        ci_low: the lower end of its 95% interval, which covers the deals and, for a side with several runs,
            their seeds.
        ci_high: the upper end.
        games: how many each agent played.
        deals: how many independent deals they were.
        a: the evaluation of each agent of side a.
        b: the same for side b.
        luck_gain: with `correct_luck`, how many times the games would give the deals' part of this interval
            without it. Otherwise None.
    """

    difference: float
    ci_low: float
    ci_high: float
    games: int
    deals: int
    a: list[Evaluation]
    b: list[Evaluation]
    luck_gain: float | None = None

    def _repr_html_(self) -> str:
        caption = f"Against {self.a[0].against} {table_in_words(self.a[0])}. {verdict_of(self)}"
        return html_table(caption, *table_of("agent", labels_of(self), self.a + self.b))


def labels_of(result: Comparison) -> list[str]:
    return [f"A: {run.agent}" for run in result.a] + [f"B: {run.agent}" for run in result.b]


def verdict_of(result: Comparison) -> str:
    groups = [name for name, side in (("A", result.a), ("B", result.b)) if len(side) > 1]
    covered = f"the deals and the seeds of {' and '.join(groups)}" if groups else "the deals alone"
    verdict = "Neither is clearly ahead"
    if not result.ci_low <= 0 <= result.ci_high:
        verdict = "A is ahead" if result.difference > 0 else "B is ahead"
    difference, low, high = (
        f"{100 * share:+.2f}" for share in (result.difference, result.ci_low, result.ci_high)
    )
    return f"A less B: {difference} points, with a 95% interval of {low} to {high} over {covered}. {verdict}."


def compare(
    a: Any,
    b: Any,
    against: Any = "counter",
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    memory: str | None = None,
    opponent_memory: str | None = None,
    correct_luck: Any = False,
    per_game: bool = False,
    trust: bool = False,
    trust_pickle: bool = False,
    **rule_fields: Any,
) -> Comparison:
    """Measure two agents on the same deals against the same opponents, and their paired difference.

    To compare two methods of training, give each side as a list of runs that differ only in their seed. Runs
    differ by more than deals do, and the interval then covers that too.

    Rules and memory that you do not give are those that the agents were trained for, as in `evaluate`.

    Args:
        a: an agent as `evaluate` takes it, or a list of them.
        b: the same, for the other side.
        against: one player for all the other seats, or a list of them clockwise.
        rules: all the rules of the games. To give only some, use keywords.
        games: how many each agent plays, rounded up to whole deals.
        seed: chooses the deals, which are those of `evaluate` for this seed.
        memory: the memory of both sides: "perfect", "forget:P" or "none".
        opponent_memory: the opponents' memory.
        correct_luck: subtract the luck of the cards, as in `evaluate`.
        per_game: keep a row for each game of each agent, in the result's `per_game`.
        trust: let the agents' files run code, as in `load`.
        trust_pickle: open Stable-Baselines3 .zip files, which can run any code.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        The difference, a less b, with its 95% interval, and each agent's own evaluation.

    Raises:
        ValueError: a side is empty or has one agent twice, even as a copy of its weights; a setting is out of
            range or the agents disagree about it; or an agent cannot be loaded.
        IllegalActionError: an agent chose an illegal action.

    Example:
        >>> result = compare("champion", "threshold", games=1_000)
        >>> result.ci_low > 0
    """
    a, b, against = listed(a, "a"), listed(b, "b"), listed(against, "against")
    if not a or not b:
        raise ValueError(f"each side needs an agent, but side {'b' if a else 'a'} is an empty list")
    allowed = Trust.of(trust, trust_pickle)
    conditions = choose_conditions(a + b, against, rules, rule_fields, memory, opponent_memory, allowed)
    trial = Trial(a + b, against, conditions, games, seed, correct_luck, per_game, allowed)
    refuse_repeats(trial.agents[: len(a)], "side a")
    refuse_repeats(trial.agents[len(a) :], "side b")
    plain, corrected = Tally(), Tally()
    for shares in trial.play():
        differences = shares[: len(a)].mean(axis=0) - shares[len(a) :].mean(axis=0)
        plain.add(differences[0])
        corrected.add(differences[1])
    results = [evaluation_of(trial, totals) for totals in trial.totals]
    sides = results[: len(a)], results[len(a) :]
    result = Comparison(
        *with_seeds(corrected.estimate(-1.0, 1.0), *([run.win_share for run in side] for side in sides)),
        results[0].games,
        trial.deals,
        *sides,
        luck_gain=gain_of(plain, corrected, -1.0) if correct_luck else None,
    )
    warn_if_no_gain(result.luck_gain, trial.deals)
    if per_game:
        logs = [_labelled(run, name) for name, side in zip("ab", sides, strict=True) for run in side]
        result._keep(GameLog._joined(logs))
    return result


def with_seeds(over_deals: Estimate, *sides: Sequence[float]) -> Estimate:
    """Widen the interval by the spread of each side's runs.

    The parts add in squares, each with Student's factor for its own number of runs. That is Banerjee's
    interval, which unlike Welch's holds for as few as two runs. The deals' part is needed too: all the runs
    share the deals, so their spread does not show what the deals did to all alike.
    """
    spreads = [Tally().add(np.array(shares)).reach() for shares in sides if len(shares) > 1]
    mean, low, high = over_deals
    below, above = math.hypot(mean - low, *spreads), math.hypot(high - mean, *spreads)
    return Estimate(mean, max(mean - below, -1.0), min(mean + above, 1.0))


def _labelled(run: Evaluation, side: str) -> GameLog:
    log = GameLog._joined([run.per_game])
    log["side"], log["agent"] = np.full(run.games, side), np.full(run.games, run.agent, object)
    return log
