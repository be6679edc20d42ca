"""How strong an agent is, and how it calls."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tsap_agents._evaluation.duplicate import MAX_GAMES, deal_numbers, deals_for, duplicate_batch
from tsap_agents._evaluation.entrants import listed
from tsap_agents._evaluation.game_log import MAX_LOGGED_GAMES, GameLog
from tsap_agents._luck.luck import luck_of, model_for
from tsap_agents._players.loading import load_opponents, to_agent
from tsap_agents._players.names import label_of
from tsap_agents._players.trust import trusting
from tsap_agents._support.intervals import Tally
from tsap_agents._support.notebooks import html_table
from tsap_env import Agent, Memory, Rules
from tsap_env._support.checks import check_seed
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import needs_history

DEFAULT_GAMES = 100_000
_FEWEST_DEALS_FOR_A_GAIN = 500
_LEAST_USEFUL_GAIN = 1.1


class NoGainWarning(UserWarning):
    """Correcting for luck did not narrow an interval."""


class WithGameLog:
    """The log is no field, so that `dataclasses.asdict` of a result stays small and fit for JSON."""

    @property
    def per_game(self) -> GameLog:
        """A row for each game, as a dict of arrays that pandas takes. It needs `per_game=True`.

        `per_game.record(row)` gives a game as a `Record`, and `per_game.save(path)` writes the CSV.
        """
        if "_log" not in vars(self):
            raise AttributeError("no games were kept: ask for them with per_game=True")
        return vars(self)["_log"]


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

    def _repr_html_(self) -> str:
        caption = f"Against {self.against} at a table of {self.players}"
        return html_table(caption, *table_of("agent", [self.agent], [self]))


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


def names_of(opponents: Sequence[Agent]) -> str:
    return ", ".join(dict.fromkeys(map(label_of, opponents)))


def gain_of(plain: Tally, corrected: Tally, floor: float) -> float:
    """The ratio of the squared widths of two intervals."""
    before, after = (tally.estimate(floor, 1.0) for tally in (plain, corrected))
    return ((before.high - before.low) / (after.high - after.low)) ** 2 if after.high > after.low else 1.0


def warn_if_no_gain(gain: float | None, deals: int) -> None:
    # A gain of exactly 1 means that the deals had no luck left to take out, as when an agent meets itself.
    if (
        gain is not None
        and deals >= _FEWEST_DEALS_FOR_A_GAIN
        and gain < _LEAST_USEFUL_GAIN
        and abs(gain - 1) > 1e-4
    ):
        message = (
            f"correct_luck does not help these rules and agents: it is worth {gain:.2f} times the games. "
            "The result is still unbiased" + (", but its interval is narrower without it" if gain < 1 else "")
        )
        warnings.warn(message, NoGainWarning, stacklevel=3)


class _Sheet:
    """One agent's running results."""

    def __init__(self) -> None:
        self.plain, self.corrected, self.sums = Tally(), Tally(), Counter[str]()
        self.logs: list[GameLog] = []


class Trial:
    """Agents that each play the same duplicate deals against the same opponents."""

    def __init__(
        self,
        agents: Sequence[Any],
        against: Any,
        rules: Rules,
        games: int,
        seed: int,
        memory: str,
        opponent_memory: str,
        correct_luck: Any,
        per_game: bool,
    ) -> None:
        self._rules, self._seed, self._per_game = rules, check_seed(seed), per_game
        self.deals = deals_for(
            games, rules.players, MAX_LOGGED_GAMES // len(agents) if per_game else MAX_GAMES
        )
        self._memories = str(Memory.parse(memory)), str(Memory.parse(opponent_memory, "opponent_memory"))
        self._model = model_for(correct_luck, rules)
        self.agents = [to_agent(agent, rules, seed, memory) for agent in agents]
        self._opponents = load_opponents(
            listed(against, "against"), rules, derive_seed(seed, "opponents"), opponent_memory
        )
        self._sheets = [_Sheet() for _ in agents]
        self._batch = duplicate_batch(
            rules,
            self.deals,
            history=per_game or self._model is not None or any(map(needs_history, self.agents)),
            opponents=self._opponents,
            memory=memory,
            opponent_memory=opponent_memory,
        )

    def play(self) -> Iterator[np.ndarray]:
        """Yield, a batchful at a time, the win shares [agents, 2, deals]: plain, and corrected for luck."""
        for numbers in deal_numbers(self._batch, self.deals):
            yield np.array(
                [self._play(*pair, numbers) for pair in zip(self.agents, self._sheets, strict=True)]
            )

    def _play(self, agent: Agent, sheet: _Sheet, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batch, players = self._batch, self._rules.players
        rows = np.arange(len(numbers))
        batch.play(agent, rows, seed=derive_seed(self._seed, "evaluate"), deals=numbers, seats=rows % players)
        scores, seats = batch.scores, batch.seats[rows]
        sheet.sums["rounds"] += int(scores.rounds[rows].sum())
        for field in "totals", "calls", "right_calls", "call_turns":
            sheet.sums[field] += int(getattr(scores, field)[rows, seats].sum())
        shares, luck, opening = scores.win_shares[rows, seats], np.zeros(len(rows)), np.zeros(len(rows))
        if self._model is not None:
            games = batch.seeds[rows], batch.actions[rows], seats
            luck, opening = luck_of(self._model, self._rules, *games, opening=self._per_game)
        if self._per_game:
            sheet.logs.append(self._log(rows, numbers, luck + opening))
        plain, corrected = (values.reshape(-1, players).mean(axis=1) for values in (shares, shares - luck))
        sheet.plain.add(plain)
        sheet.corrected.add(corrected)
        return plain, corrected

    def _log(self, rows: np.ndarray, numbers: np.ndarray, luck: np.ndarray) -> GameLog:
        batch = self._batch
        scores, seats, actions = batch.scores, batch.seats[rows], batch.actions[rows]
        columns = {
            "deal": numbers,
            "seat": seats,
            "win_share": scores.win_shares[rows, seats],
            **({} if self._model is None else {"luck": luck}),
            "score": scores.totals[rows, seats],
            **{f"score_{seat}": scores.totals[rows, seat] for seat in range(self._rules.players)},
            "rounds": scores.rounds[rows],
            "caller": scores.caller[rows],
            "call_turn": np.where(scores.caller[rows] < 0, -1, scores.call_turn[rows]),
            "seed": batch.seeds[rows],
        }
        played = actions >= 0
        return GameLog(
            columns, actions[played].astype(np.int8), played.sum(axis=1), self._rules, self._memories
        )

    def results(self) -> list[Evaluation]:
        return [self._result(agent, sheet) for agent, sheet in zip(self.agents, self._sheets, strict=True)]

    def _result(self, agent: Agent, sheet: _Sheet) -> Evaluation:
        sums, is_corrected = sheet.sums, self._model is not None
        result = Evaluation(
            label_of(agent),
            names_of(self._opponents),
            self._rules.players,
            self.deals * self._rules.players,
            self.deals,
            *sheet.corrected.estimate(0.0, 1.0),
            mean_score=sums["totals"] / sums["rounds"],
            call_rate=sums["calls"] / sums["rounds"],
            call_accuracy=sums["right_calls"] / sums["calls"] if sums["calls"] else None,
            mean_call_turn=sums["call_turns"] / sums["calls"] if sums["calls"] else None,
            luck=sheet.plain.mean - sheet.corrected.mean if is_corrected else None,
            luck_gain=gain_of(sheet.plain, sheet.corrected, 0.0) if is_corrected else None,
        )
        if self._per_game:
            vars(result)["_log"] = GameLog._joined(sheet.logs)
        return result


def evaluate(
    agent: Any,
    against: Any = "counter",
    rules: Rules | None = None,
    *,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    memory: str = "perfect",
    opponent_memory: str = "perfect",
    correct_luck: Any = False,
    per_game: bool = False,
    trust: bool = False,
    trust_pickle: bool = False,
    **rule_fields: Any,
) -> Evaluation:
    """Measure an agent's win share on duplicate deals: each is played once from every seat.

    Evaluation deals never occur in training, whatever the seed.

    Args:
        agent: anything that `load` takes, an object with `act`, a function of (observation, mask), or a
            Stable-Baselines3 model.
        against: one such player for all the other seats, or a list of them clockwise.
        rules: those of the games.
        games: how many to play, rounded up to whole deals.
        seed: chooses the deals.
        memory: the agent's: "perfect", "forget:P" or "none".
        opponent_memory: the opponents'.
        correct_luck: subtract the luck of the cards, which narrows the interval and adds no bias. True uses
            the shipped value model; a `LuckModel` is used in its place.
        per_game: keep a row for each game, in the result's `per_game`. Without it, memory stays bounded.
        trust: let the agents' files run code, as in `load`.
        trust_pickle: open Stable-Baselines3 .zip files, which can run any code.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        The win share with its 95% interval, the mean score, and how the agent calls.

    Raises:
        ValueError: a setting is out of range, or an agent cannot be loaded.
        IllegalActionError: an agent chose an illegal action.

    Example:
        >>> evaluate("champion", "counter", games=1_000, correct_luck=True).win_share
    """
    rules = Rules.resolve(rules, **rule_fields)
    with trusting(trust_pickle, trust):
        trial = Trial([agent], against, rules, games, seed, memory, opponent_memory, correct_luck, per_game)
    for _ in trial.play():
        pass
    (result,) = trial.results()
    warn_if_no_gain(result.luck_gain, result.deals)
    return result
