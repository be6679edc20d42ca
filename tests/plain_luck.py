"""The luck terms written plainly from their equations, with no kernel of ours, to hold the fast ones to."""

import functools
import itertools
from collections import Counter

import numpy as np

from tsap_env import CODES


def card_luck(model, cards, rules, points):
    """[card, seat]: V(the card that came) - sum over c of P(c) V(c)."""
    hidden = model.inputs(cards, rules).astype(float)
    for weight, bias in model.layers[:-1]:
        hidden = np.maximum(hidden @ weight.T + bias, 0)
    weight, bias = model.layers[-1]
    luck = np.zeros((len(cards), rules.players))
    for row, (card, outputs) in enumerate(zip(cards, hidden @ weight.T + bias, strict=True)):
        logits, scores = outputs.reshape(2, rules.players, CODES)
        values = 10 * scores if points else np.exp(logits) / np.exp(logits).sum(axis=0)
        clockwise = values[:, card["card"]] - values @ card["counts"] / card["counts"].sum()
        luck[row] = np.roll(clockwise, card["seat"])
    return luck


def score(rules, sums, caller):
    """Each seat's points and whether it won the round."""
    scores = np.array(sums)
    if caller >= 0 and scores[caller] > min(sums):
        scores[caller] += rules.wrong_call_penalty
    return scores, scores == min(sums)


def shares_of(standings):
    return (standings == max(standings)) / sum(standings == max(standings))


def reward_of(rules, reward, scores):
    """Of a game of one round, or under "margin" of any round."""
    if reward == "margin":
        return (scores.sum() - scores) / (rules.players - 1) - scores
    return (rules.players * shares_of(-scores) - 1) / (rules.players - 1)


def possible_sums(hands, numbers):
    """Each way that the sums may end, with its chance: every -1 draws from `numbers`, without replacement."""
    ways = Counter({(tuple(np.maximum(hands, 0).sum(axis=1).tolist()), tuple(numbers.tolist())): 1.0})
    for seat in np.nonzero(hands < 0)[0]:
        before, ways = ways, Counter()
        for ((sums, left), chance), number in itertools.product(before.items(), np.flatnonzero(numbers)):
            if left[number]:
                ways[_added(sums, seat, number), _added(left, number, -1)] += (
                    chance * left[number] / sum(left)
                )
    return [(sums, chance) for (sums, _), chance in ways.items()]


def _added(values, position, amount):
    return tuple(value + amount * (at == position) for at, value in enumerate(values))


def match_equity(rules, past, learner=None):
    """The win shares from a score sheet, if each later round is one of `past`, all equally likely.

    A past round is its sums and its caller, clockwise from `learner` or else from the round's first player.
    """

    @functools.cache
    def equity(rounds, totals, wins):
        reached = max(totals) >= (rules.target_points or np.inf) or max(wins) >= (rules.target_wins or np.inf)
        if reached or rounds == rules.round_limit:
            return shares_of(np.array(wins) if rules.target_wins else -np.array(totals))
        first, results = rounds if learner is None else learner, []
        for sums, caller in past:
            seated = np.roll(sums, first), caller if caller < 0 else (caller + first) % rules.players
            scores, won = score(rules, *seated)
            results.append(equity(rounds + 1, tuple(scores + totals), tuple(won + np.array(wins))))
        return np.mean(results, axis=0)

    return equity
