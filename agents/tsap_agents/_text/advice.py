"""Advice for a person at a real table, from a transcript of what they have seen."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from tsap_agents._search.agent import SearchAgent, with_search
from tsap_agents._search.position import Position, Simulator
from tsap_env import Rules, text
from tsap_env._support.checks import whole_number
from tsap_env._support.language import phrase
from tsap_env._support.seeds import derive_seed

ROLLOUTS = 8_192


class Advice(NamedTuple):
    """One legal move, as `advise` ranks it.

    Attributes:
        action: its number.
        name: its name, which `text.enter` accepts.
        chance: your expected share of the win after it, from 0 to 1. It is `rollout_mean`, but never above
            the chance of the move that the search chooses, since a small lead in rollouts is mostly luck.
        rollout_mean: the mean win share of its rollouts.
    """

    action: int
    name: str
    chance: float
    rollout_mean: float


def advise(
    transcript: str | Iterable[str],
    rules: Rules | None = None,
    *,
    adviser: Any = "champion",
    rollouts: int = ROLLOUTS,
    seed: int = 0,
    language: str = "en",
    **rule_fields: Any,
) -> list[Advice]:
    """Rank your moves, from a transcript that stops at your decision.

    The first move is the one that `"champion-search"` makes in the same game. For the chances, the cards that
    you have not seen are dealt many times, and the champion plays each move out on each deal.

    Args:
        transcript: what `text.transcript` or `text.enter` gives, or what a person has typed.
        rules: by default those that the transcript states. Their fields may be given as keywords.
        adviser: the agent under the search: anything that `with_search` takes.
        rollouts: how many measure the chances. The moves share them equally.
        seed: the source of the deals.
        language: that of the moves' names.

    Returns:
        An `Advice` for each legal move, best first.

    Raises:
        ValueError: the transcript is impossible or does not stop at your decision. The message says why.

    Example:
        >>> advise(["you: first", "you: see 9 2", "pile 0"])[0].name
        'take 1'
    """
    rollouts = whole_number("rollouts", rollouts, 1, 10**9)
    asked = text.question(transcript, rules, language=language, **rule_fields)
    game, seat = asked.game, asked.seat
    if game is None or seat is None or not asked.your_move:
        raise ValueError(phrase("refusal.not_your_move", question=asked.text))
    search = with_search(adviser, game.rules, seed)
    assert isinstance(search, SearchAgent)
    choice, moves = game.ask(search), text.moves(game, language=language)
    position = Position(Simulator(search._model), game.history(seat), derive_seed(seed, "advice"))
    shares = position.play_out(np.array(list(moves.values())), max(rollouts // len(moves), 1))
    means = dict(zip(moves.values(), shares.mean(axis=0).tolist(), strict=True))
    ranked = sorted(moves.items(), key=lambda move: (move[1] != choice, -means[move[1]]))
    return [Advice(action, name, min(means[action], means[choice]), means[action]) for name, action in ranked]
