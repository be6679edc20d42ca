"""An asymmetric critic: the advantages come from values that know every hand. The policy sees none."""

import torch
from torch import Tensor, nn

from tsap_agents import TrainConfig
from tsap_agents.networks import Hidden, Inputs, SlotNetwork
from tsap_env import CODES, SLOTS, Rules


class AllSeeingCritic(SlotNetwork):
    def __init__(self, rules: Rules, units: int = 64) -> None:
        super().__init__(rules)
        self.any_players = False  # The next layer fits one size of table.
        floats = self.trunk.out_features + (rules.players * SLOTS + 1) * CODES
        self.judge = nn.Sequential(nn.Linear(floats, units), nn.ReLU(), nn.Linear(units, 1))

    def critic(self, inputs: Inputs, hidden: Hidden) -> Tensor:
        cards = nn.functional.one_hot(hidden.hands, CODES).flatten(1)  # [batch, seat * slot * card]
        deck = hidden.deck_counts / hidden.deck_counts.sum(1, keepdim=True).clamp(min=1)  # [batch, card]
        return self.judge(torch.cat([inputs.saved["summary"], cards, deck], 1)).squeeze(1)


if __name__ == "__main__":
    from trial import train_and_measure

    config = TrainConfig(network=AllSeeingCritic)
    model = train_and_measure(config, "runs/all-seeing-critic", __doc__)
