"""An auxiliary loss: the network also learns to guess the cards that its seat has not seen.

The run's metrics.csv gets a column for it, which `tsap plot RUN --metric hidden_cards` draws.
"""

import argparse

from torch import Tensor, nn

from tsap_agents import TrainConfig, evaluate, train
from tsap_agents.networks import Hidden, Inputs, SlotNetwork
from tsap_env import CODES, Rules


class Guesser(SlotNetwork):
    def __init__(self, rules: Rules, weight: float = 0.5) -> None:
        super().__init__(rules)
        self.guess, self.weight = nn.Linear(self.slot.out_features, CODES), weight

    def losses(self, inputs: Inputs, hidden: Hidden) -> dict[str, Tensor]:
        guesses = self.guess(inputs.saved["slots"]).permute(2, 3, 1, 0)  # [batch, card, seat, slot]
        errors = nn.functional.cross_entropy(guesses, hidden.hands, reduction="none")  # [batch, seat, slot]
        unseen = errors.new_tensor(inputs.knowledge["cards"][:, : inputs.rules.players] < 0)
        return {"hidden_cards": self.weight * (errors * unseen).sum((1, 2)) / unseen.sum((1, 2)).clamp(min=1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("steps", 1_000_000), ("games", 100_000), ("out", "runs/hidden-card-loss"):
        parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
    options = parser.parse_args()
    model = train(TrainConfig(network=Guesser, steps=options.steps), options.out)
    result = evaluate(model, "counter", games=options.games, seed=2026)
    print(f"{result.win_share:.2%} ({result.ci_low:.2%} to {result.ci_high:.2%}) against counter")
