"""What a linear readout finds in a recurrent agent's state of the cards that it has been shown."""

from typing import Any, NamedTuple

import numpy as np
import torch

from tsap_agents._evaluation.entrants import listed
from tsap_agents._players.conditions import choose_conditions
from tsap_agents._players.loading import load_opponents, to_agent
from tsap_agents._players.names import label_of
from tsap_agents._players.policies import choice_probabilities
from tsap_agents._support.intervals import mean_interval
from tsap_agents._support.threads import torch_threads
from tsap_env import CODES, SLOTS, Batch, Rules
from tsap_env._support.checks import check_seed, whole_number
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import needs_history

_UNKNOWN = -1
_WEIGHT_DECAY, _ITERATIONS = 1e-4, 100


class Shown(NamedTuple):
    """What a seat has been shown of the cards now on the table. Each array is [rows, places]."""

    cards: np.ndarray  # Their codes, or _UNKNOWN.
    turns: np.ndarray  # Since each was last shown.
    swapped: np.ndarray  # A Swap has moved it since then.

    @classmethod
    def nothing(cls, rows: int, places: int) -> "Shown":
        shape = rows, places
        return cls(np.full(shape, _UNKNOWN), np.zeros(shape, int), np.zeros(shape, bool))

    def updated(self, knowledge: np.ndarray, new_turn: np.ndarray) -> "Shown":
        """At the seat's next decision, whose knowledge holds only what is new."""
        places = self.cards.shape[1]
        visible, lay_at = (
            knowledge[name].reshape(len(knowledge), -1)[:, :places] for name in ("cards", "lay_at")
        )
        cards, turns, swapped = (np.take_along_axis(array, lay_at.clip(0), 1) for array in self)
        is_recalled = (visible == _UNKNOWN) & (lay_at != _UNKNOWN)
        return Shown(
            np.where(is_recalled, cards, visible),
            is_recalled * (turns + new_turn[:, None]),
            is_recalled & (swapped | (lay_at != np.arange(places))),
        )


def probe(
    agent: Any,
    rules: Rules | None = None,
    *,
    against: Any = "counter",
    games: int = 2_000,
    seed: int = 0,
    **rule_fields: Any,
) -> list[dict[str, Any]]:
    """Measure how a recurrent agent forgets: how often a linear readout of its state names a card it saw.

    The agent plays its likeliest actions under `memory="none"`, and its state is read once a turn. Each place
    on the table gets a logistic regression, which is fitted on half of the games and tested on the others.

    Args:
        agent: anything that `evaluate` takes, whose `assess` gives a `state`.
        rules: the rules of the games. By default, those that the agent was trained for.
        against: one player for all the other seats, or a list of them clockwise.
        games: how many to play. The states of all of them are held in memory.
        seed: chooses the deals, which are not those of any training or evaluation.
        **rule_fields: fields of `Rules`, such as `earliest_call=16`.

    Returns:
        A dict for each kind of card and each age. `cards` is "own" for one that has lain in the agent's hand
        since it was last shown, and "swapped" for one that a Swap has moved since. `turns` counts the agent's
        turns since then. `recall` is the readout's accuracy, as a mean over the `games` that had such a card,
        with its 95% interval in `ci_low` and `ci_high`. `chance` is the accuracy of always naming the
        commonest such card, which rises with age because an agent keeps mostly low cards.

    Raises:
        ValueError: the agent has no state, or a setting is out of range.

    Example:
        >>> rows = probe("recurrent", games=100)
    """
    seed, games = derive_seed(check_seed(seed), "probe"), whole_number("games", games, 2, 100_000)
    against = listed(against, "against")
    rules, _, opponent_memory = choose_conditions([agent], against, rules, rule_fields, memory="none")
    player = to_agent(agent, rules, seed, "none")
    batch = Batch(
        rules,
        games,
        seed,
        "none",
        opponents=load_opponents(against, rules, seed, opponent_memory),
        opponent_memory=opponent_memory,
        history=needs_history(player),
        autoreset=False,
    )
    game, states, shown = _watch(player, batch)

    is_known, is_test = shown.cards != _UNKNOWN, (game % 2 == 1)[:, None]
    guesses, places = np.full_like(shown.cards, _UNKNOWN), np.arange(shown.cards.shape[1])
    with torch_threads(1):
        for place in places:
            fitted, tested = (is_known & ~is_test)[:, place], (is_known & is_test)[:, place]
            if fitted.any():
                guesses[tested, place] = _read_out(states[fitted], shown.cards[fitted, place], states[tested])

    rows = []
    for kind, is_of_kind in ("own", ~shown.swapped & (places < SLOTS)), ("swapped", shown.swapped):
        for turns in np.unique(shown.turns[is_known & is_of_kind & is_test]).tolist():
            chosen = is_known & is_of_kind & (shown.turns == turns)
            commonest = np.bincount(shown.cards[chosen & ~is_test], minlength=CODES).argmax()
            recalls = _by_game(shown.cards == guesses, chosen & is_test, game)
            chance = float(_by_game(shown.cards == commonest, chosen & is_test, game).mean())
            recall, low, high = mean_interval(recalls, 0, 1)
            measures = {"recall": recall, "ci_low": low, "ci_high": high, "chance": chance}
            rows.append({"cards": kind, "turns": turns, **measures, "games": len(recalls)})
    return rows


def _watch(agent: Any, batch: Batch) -> tuple[np.ndarray, np.ndarray, Shown]:
    """Play the games out. For each turn's first decision: its game, the state after it, and the cards."""
    shown, last_turn, samples = Shown.nothing(batch.size, SLOTS * batch.rules.players), None, []
    while len(rows := np.flatnonzero(~batch.dones)):
        context = batch.ids[rows], batch.starts[rows], batch.histories[rows] if needs_history(agent) else None
        assessed = choice_probabilities(
            agent, batch.observations[rows], batch.masks[rows], *context, soft=True
        )
        if assessed.state is None:
            raise ValueError(f"{label_of(agent)} has no recurrent state to probe")
        turn = np.stack([batch.knowledge["round"], batch.knowledge["turn"]])
        new_turn = (turn != last_turn).any(axis=0)
        shown, last_turn, kept = shown.updated(batch.knowledge, new_turn), turn, new_turn[rows]
        states = assessed.state.reshape(len(rows), -1)
        if np.iscomplexobj(states):
            states = np.hstack([states.real, states.imag])
        samples.append((rows[kept], states[kept], *(array[rows[kept]] for array in shown)))
        batch.step(assessed.probabilities.argmax(axis=1), rows)
    game, states, *cards = map(np.concatenate, zip(*samples, strict=True))
    return game, states, Shown(*cards)


def _read_out(states: np.ndarray, cards: np.ndarray, new_states: np.ndarray) -> np.ndarray:
    """The likeliest card for each new state, by a logistic regression on the others."""
    mean, spread = states.mean(axis=0), states.std(axis=0)
    spread[spread < 1e-6] = np.inf  # A constant unit tells nothing.
    fitted, new = (torch.from_numpy((some - mean) / spread).float() for some in (states, new_states))
    weights = fitted.new_zeros(CODES, len(mean), requires_grad=True)
    biases = fitted.new_zeros(CODES, requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [weights, biases], max_iter=_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        logits = torch.addmm(biases[:, None], weights, fitted.T)  # [card, row]: softmax is faster this way.
        total = -logits.log_softmax(0).gather(0, torch.from_numpy(cards).long()[None]).mean()
        total = total + _WEIGHT_DECAY * weights.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return (new @ weights.T + biases).argmax(1).numpy()


def _by_game(is_right: np.ndarray, chosen: np.ndarray, game: np.ndarray) -> np.ndarray:
    """The accuracy on the chosen cards, in each game that has some."""
    right, asked = (np.bincount(game, some.sum(axis=1)) for some in (is_right & chosen, chosen))
    return right[asked > 0] / asked[asked > 0]
