"""An auxiliary loss: the network also learns to guess the cards that its seat has not seen.

The run's metrics.csv gets a column for it, which `tsap plot RUN --metric hidden_cards` draws.
"""

from torch import Tensor, nn

from tsap_agents import TrainConfig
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
    from trial import train_and_measure

    config = TrainConfig(network=Guesser)
    model = train_and_measure(config, "runs/hidden-card-loss", __doc__)
