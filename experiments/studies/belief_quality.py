"""How much better than a uniform deal does the belief guess the hidden cards of an agent's own games?

The measure is the log-loss of `Belief.probabilities`, in nats for each card that the seat to move has not
seen, at one decision in five. The uniform deal knows that a kept card is a number. A card that nobody has
seen has changed no choice, so the figure is given for those that a rival has seen, and also for all.
"""

import numpy as np

from study import SEED, Study, mean_over_deals
from tsap_agents import Belief, load
from tsap_env import NUMBERS, Batch, Origin, Rules

SHARE_OF_DECISIONS = 0.2


def uniform_chances(unaccounted: np.ndarray, are_kept: np.ndarray) -> np.ndarray:
    """[card, code], for these hidden cards."""
    numbers = unaccounted * (np.arange(len(unaccounted)) < NUMBERS)
    kept = numbers / numbers.sum()
    left = unaccounted - are_kept.sum() * kept
    return np.where(are_kept[:, None], kept, left / left.sum())


def losses(belief: Belief, agent: str, games: int) -> np.ndarray:
    """A row for each hidden card: its game, whether a rival saw it, and the two log-losses."""
    players, player = belief.rules.players, load(agent, belief.rules)
    batch = Batch(belief.rules, games, SEED, history=True, autoreset=False)
    random, parts = np.random.default_rng(SEED), []
    while len(rows := np.flatnonzero(~batch.dones)):
        histories, knowledge, hands, seen = batch.histories, batch.knowledge, batch.hands, batch.seen
        for row in rows[random.random(len(rows)) < SHARE_OF_DECISIONS]:
            known = knowledge[row]
            hidden = known["cards"][:players] < 0
            faces, were_seen = (np.roll(one[row], -known["seat"], axis=0)[hidden] for one in (hands, seen))
            uniform = uniform_chances(known["unaccounted"], known["origin"][:players][hidden] != Origin.DEALT)
            believed = belief.probabilities(histories[row])[hidden]
            logs = [-np.log(chances[np.arange(len(faces)), faces]) for chances in (uniform, believed)]
            parts.append(np.column_stack([np.full(len(faces), row), were_seen, *logs]))
        batch.step(batch.ask(player, rows), rows)
    return np.concatenate(parts)


def main() -> None:
    study, table = Study(__doc__, games=2_000, belief="shipped"), []
    for players in (2, 4):
        rules, path, games = Rules(players=players), study.options.belief, -(-study.games * 2 // players)
        belief = Belief.shipped(rules) if path == "shipped" else Belief.load(path, rules)
        hidden = losses(belief, study.agent, games)
        for name, cards in ("seen by a rival", hidden[hidden[:, 1] > 0]), ("all hidden", hidden):
            deals, _, uniform, believed = cards.T
            gain, low, high = mean_over_deals(uniform - believed, deals)
            row = {"players": players, "cards": name, "games": games, "uniform": uniform.mean()}
            table.append(row | {"belief": believed.mean(), "gain": gain, "ci_low": low, "ci_high": high})
            print(players, name, f"{gain:.3f} ({low:.3f} to {high:.3f}) below {uniform.mean():.3f}")
    study.table("belief_quality", table)


if __name__ == "__main__":
    main()
