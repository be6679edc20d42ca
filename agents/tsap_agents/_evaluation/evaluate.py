"""How strong an agent is, and how it calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tsap_agents._evaluation.entrants import listed
from tsap_agents._evaluation.game_log import GameLog, WithGameLog
from tsap_agents._evaluation.luck_gain import gain_of, warn_if_no_gain
from tsap_agents._evaluation.trial import Totals, Trial
from tsap_agents._players.conditions import choose_conditions
from tsap_agents._players.names import label_of
from tsap_agents._players.trust import Trust
from tsap_agents._support.notebooks import html_table
from tsap_env import Rules

DEFAULT_GAMES = 100_000


@dataclass(frozen=True)
class Evaluation(WithGameLog):
    """What `evaluate` measured.

    Attributes:
        agent: its name.
        against: the opponents' names.
        players: the size of the table.
        games: how many were played.
        deals: how many independent deals they were: each was played once from every seat.
        win_share: the agent's mean share of the win. With `correct_luck`, `luck` has been taken off.
        ci_low: the lower end of its 95% interval over deals.
        ci_high: the upper end.
        mean_score: points per round.
        call_rate: the share of rounds in which the agent called.
        call_accuracy: the share of its calls made with the lowest sum, ties included; None if no calls.
        mean_call_turn: on which of its own turns it called, from 1. None if it never called.
        luck: with `correct_luck`, the win share that the agent owed to chance in these games. Otherwise None.
        luck_gain: with `correct_luck`, how many times the games would give this interval without it.
        conditions: the rules and memory that differ from the standard game, as text, or "standard".
    """

    agent: str
    against: str
    players: int
    games: int
    deals: int
    win_share: float
    ci_low: float
    ci_high: float
    mean_score: float
    call_rate: float
    call_accuracy: float | None
    mean_call_turn: float | None
    luck: float | None = None
    luck_gain: float | None = None
    conditions: str = ""

    def _repr_html_(self) -> str:
        caption = f"Against {self.against} {table_in_words(self)}"
        return html_table(caption, *table_of("agent", [self.agent], [self]))


def table_in_words(result: Any) -> str:
    """Such as "at a table of 2 (earliest_call=16, memory=none)"."""
    others = result.conditions.removeprefix(f"players={result.players}").removeprefix(", ")
    return f"at a table of {result.players}" + ("" if others in ("", "standard") else f" ({others})")


def table_of(
    heading: str, names: Sequence[str], results: Sequence[Evaluation]
) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each result."""
    luck = ["luck", "gain"] if results[0].luck is not None else []
    header = [heading, "games", "win share", "95% interval", "score", "calls", "right", "on turn", *luck]
    return header, [
        [
            name,
            f"{result.games:,}",
            f"{result.win_share:.2%}",
            f"{result.ci_low:.2%} to {result.ci_high:.2%}",
            f"{result.mean_score:.2f}",
            f"{result.call_rate:.1%}",
            "-" if result.call_accuracy is None else f"{result.call_accuracy:.1%}",
            "-" if result.mean_call_turn is None else f"{result.mean_call_turn:.2f}",
            *([f"{result.luck:+.2%}", f"{result.luck_gain:.1f}x"] if luck else []),
        ]
        for name, result in zip(names, results, strict=True)
    ]


def evaluation_of(trial: Trial, totals: Totals) -> Evaluation:
    """One agent's result, once the trial has been played."""
    sums, players, is_corrected = totals.sums, trial.conditions.rules.players, trial.luck_model is not None
    result = Evaluation(
        label_of(totals.agent),
        ", ".join(dict.fromkeys(map(label_of, trial.opponents))),
        players,
        trial.deals * players,
        trial.deals,
        *totals.corrected.estimate(0.0, 1.0),
        mean_score=sums["totals"] / sums["rounds"],
        call_rate=sums["calls"] / sums["rounds"],
        call_accuracy=sums["right_calls"] / sums["calls"] if sums["calls"] else None,
        mean_call_turn=sums["call_turns"] / sums["calls"] if sums["calls"] else None,
        luck=totals.plain.mean - totals.corrected.mean if is_corrected else None,
        luck_gain=gain_of(totals.plain, totals.corrected, 0.0) if is_corrected else None,
        conditions=str(trial.conditions),
    )
    if totals.logs:
        result._keep(GameLog._joined(totals.logs))
    return result


def evaluate(
    agent: Any,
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
) -> Evaluation:
    """Measure an agent's win share on duplicate deals: each is played once from every seat.

    Evaluation deals never occur in training, whatever the seed.

    Each rule or memory setting that you do not give is the one that the agents were trained for, and a line
    on standard error says so. A run brings its rules and its memory, a shipped network only its memory, and
    a baseline neither. If two agents disagree about a setting, you must give it.

    Args:
        agent: anything that `load` takes, an object with `act`, a function of (observation, mask), or a
            Stable-Baselines3 model.
        against: one such player for all the other seats, or a list of them clockwise.
        rules: all the rules of the games. To give only some, use keywords.
        games: how many to play, rounded up to whole deals.
        seed: chooses the deals.
        memory: the agent's memory: "perfect", "forget:P" or "none".
        opponent_memory: the opponents' memory.
        correct_luck: subtract the luck of the cards, which narrows the interval and adds no bias. True uses
            the shipped value model; a `LuckModel` is used in its place.
        per_game: keep a row for each game, in the result's `per_game`. Without it, memory stays bounded.
        trust: let the agents' files run code, as in `load`.
        trust_pickle: open Stable-Baselines3 .zip files, which can run any code.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        The win share with its 95% interval, the mean score, and how the agent calls.

    Raises:
        ValueError: a setting is out of range or the agents disagree about it, or an agent cannot be loaded.
        IllegalActionError: an agent chose an illegal action.

    Example:
        >>> evaluate("champion", "counter", games=1_000, correct_luck=True).win_share
    """
    allowed, against = Trust.of(trust, trust_pickle), listed(against, "against")
    conditions = choose_conditions([agent], against, rules, rule_fields, memory, opponent_memory, allowed)
    trial = Trial([agent], against, conditions, games, seed, correct_luck, per_game, allowed)
    for _ in trial.play():
        pass
    result = evaluation_of(trial, trial.totals[0])
    warn_if_no_gain(result.luck_gain, result.deals)
    return result
