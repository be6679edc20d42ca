"""How much better than a uniform deal does the belief guess the hidden cards of an agent's own games?

The measure is the log-loss of `Belief.probabilities`, in nats for each card that the seat to move has not
seen, its own included, at one decision in five. The uniform deal knows that a kept card is a number.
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
    """A row for each hidden card: its game, the uniform deal's log-loss, and the belief's."""
    players, player = belief.rules.players, load(agent, belief.rules)
    batch = Batch(belief.rules, games, SEED, history=True, autoreset=False)
    random, parts = np.random.default_rng(SEED), []
    while len(rows := np.flatnonzero(~batch.dones)):
        histories, knowledge, hands = batch.histories, batch.knowledge, batch.hands
        for row in rows[random.random(len(rows)) < SHARE_OF_DECISIONS]:
            known = knowledge[row]
            hidden = known["cards"][:players] < 0
            faces = np.roll(hands[row], -known["seat"], axis=0)[hidden]
            uniform = uniform_chances(known["unaccounted"], known["origin"][:players][hidden] != Origin.DEALT)
            believed = belief.probabilities(histories[row])[hidden]
            logs = [-np.log(chances[np.arange(len(faces)), faces]) for chances in (uniform, believed)]
            parts.append(np.column_stack([np.full(len(faces), row), *logs]))
        batch.step(batch.ask(player, rows), rows)
    return np.concatenate(parts)


def main() -> None:
    study, table = Study(__doc__, games=3_000, belief="shipped"), []
    for players in (2, 3, 4, 6):
        rules, path, games = Rules(players=players), study.options.belief, -(-study.games * 2 // players)
        belief = Belief.shipped(rules) if path == "shipped" else Belief.load(path, rules)
        deals, uniform, believed = losses(belief, study.agent, games).T
        gain, low, high = mean_over_deals(uniform - believed, deals)
        row = {"players": players, "games": games, "cards": len(deals), "uniform": uniform.mean()}
        table.append(row | {"belief": believed.mean(), "gain": gain, "ci_low": low, "ci_high": high})
        print(
            f"{players} players: {gain:.3f} ({low:.3f} to {high:.3f}) below {uniform.mean():.3f}", flush=True
        )
    study.table("belief_quality", table)


if __name__ == "__main__":
    main()
