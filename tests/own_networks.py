"""One network of each kind, as a user would write them."""

import torch
from torch import nn

from tsap_agents import Network
from tsap_agents.networks import SlotNetwork
from tsap_env import CODES, Column, Event, observation_space


class FeedForward(Network):
    def __init__(self, rules, units=16):
        super().__init__(rules)
        self.body = nn.Sequential(nn.Linear(observation_space(rules).shape[0], units), nn.Tanh())
        self.actor, self.value = nn.Linear(units, rules.num_actions), nn.Linear(units, 1)

    def encode(self, inputs):
        return self.body(inputs.observations)

    def forward(self, inputs):
        encoded = self.encode(inputs)
        return self.actor(encoded), self.value(encoded).squeeze(1)


class Recurrent(FeedForward):
    """An LSTM, whose two tensors share one state that does not start at zero."""

    def __init__(self, rules, units=16):
        super().__init__(rules, units)
        self.lstm = nn.LSTMCell(units, units)

    def initial_state(self, rules):
        return torch.full((2, self.lstm.hidden_size), 0.5)

    def step(self, encoded, state):
        return torch.stack(self.lstm(encoded, state.unbind(1)), 1)

    def encode(self, inputs):
        return inputs.recur(self.step, super().encode(inputs))[:, 0]


class HistoryReader(FeedForward):
    """A transformer over more events than a game begins with, so that it meets padding."""

    history_length = 20

    def __init__(self, rules, units=16):
        super().__init__(rules, units)
        self.kinds, self.cards = nn.Embedding(len(Event), units), nn.Embedding(CODES + 1, units)
        self.places = nn.Parameter(torch.randn(self.history_length, units))
        self.encoder = nn.TransformerEncoderLayer(units, 2, units, dropout=0, batch_first=True)

    def encode(self, inputs):
        kinds, cards = inputs.history[..., Column.EVENT], inputs.history[..., Column.CARD]
        events = self.kinds(kinds) + self.cards(cards + 1) + self.places
        read = self.encoder(events, src_key_padding_mask=kinds == Event.PADDING)
        return super().encode(inputs) + read[:, 0]


class WithHead(SlotNetwork):
    """A subclass with a constructor of its own. The fixture checkpoint_v3 holds one."""

    def __init__(self, rules, units=2):
        super().__init__(rules)
        self.head = nn.Linear(self.slot.out_features, units)
