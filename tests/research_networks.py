"""Networks with the habits of research code, for the table in test_network_paths.py."""

import copy
import os
from pathlib import Path

import torch
from torch import nn

from tsap_agents import Network
from tsap_agents.networks import Inputs
from tsap_env import Batch, observation_space

UNITS = 32  # The least that Muon trains.
REPORTS = "TSAP_TEST_REPORTS"  # An environment variable: the folder in which each process reports.


def outputs_of(network):
    """Its logits and values on a few positions, in play, with the same noise each time."""
    batch, blank, was_training = Batch(size=3), network.initial_state(network.rules), network.training
    state = None if blank is None else torch.stack([blank + 0.5] * batch.size)
    with torch.no_grad(), torch.random.fork_rng():
        torch.manual_seed(0)
        logits, values = network.eval()(Inputs(batch.rules, observations=batch.observations, state=state))
    network.train(was_training)
    return torch.cat([logits.flatten(), values]).tolist()


class Base(Network):
    def __init__(self, rules):
        super().__init__(rules)
        self.encoder = nn.Linear(observation_space(rules).shape[0], UNITS)
        self.middle, self.head = nn.Linear(UNITS, UNITS), nn.Linear(UNITS, rules.num_actions + 1)

    def think(self, inputs, encoded):
        return self.middle(encoded)

    def forward(self, inputs):
        outputs = self.head(self.think(inputs, self.encoder(inputs.observations).tanh()).tanh())
        return outputs[:, 1:], outputs[:, 0]

    def critic(self, inputs, hidden):
        """At each step of a rollout, report what this process's network computes."""
        if REPORTS in os.environ and not self.training:
            with Path(os.environ[REPORTS], str(os.getpid())).open("a") as file:
                print(outputs_of(copy.deepcopy(self)), file=file)


class RandomProjection(Base):
    def __init__(self, rules):
        super().__init__(rules)
        self.projection = torch.randn(UNITS, UNITS)

    def think(self, inputs, encoded):
        return self.middle(encoded @ self.projection)


class Complex(Base):
    """A linear recurrent unit. Muon trains its complex matrix, and Adam its complex decay."""

    def __init__(self, rules):
        super().__init__(rules)
        self.decay = nn.Parameter(torch.polar(torch.full((UNITS,), 0.9), torch.rand(UNITS)))
        self.into = nn.Parameter(torch.randn(UNITS, UNITS, dtype=torch.complex64) / UNITS)

    def initial_state(self, rules):
        return torch.zeros(UNITS, dtype=torch.complex64)

    def hidden_matrices(self):
        return [self.into, self.middle.weight]

    def think(self, inputs, encoded):
        state = inputs.recur(lambda new, state: self.decay * state + new, (encoded + 0j) @ self.into)
        return self.middle(state.real + state.imag)


class HalfPrecisionState(Base):
    def initial_state(self, rules):
        return torch.zeros(UNITS, dtype=torch.bfloat16)

    def think(self, inputs, encoded):
        return self.middle(
            encoded + inputs.recur(self.remember, (inputs.observations[:, :UNITS] > 0).bfloat16())
        )

    def remember(self, new, state):
        return torch.lerp(state, new, 0.5)  # It fails unless both are bfloat16.


class Tied(Base):
    def __init__(self, rules):
        super().__init__(rules)
        self.again = nn.Linear(UNITS, UNITS)
        self.again.weight = self.middle.weight

    def think(self, inputs, encoded):
        return self.again(self.middle(encoded).tanh())


class Buffers(Base):
    """A running mean, and a whole number that anneals the inputs' weight."""

    def __init__(self, rules):
        super().__init__(rules)
        self.register_buffer("mean", torch.zeros(UNITS))
        self.register_buffer("updates", torch.tensor(0))

    def think(self, inputs, encoded):
        thought = self.middle((encoded - self.mean) * (1 + 1 / (1 + self.updates)))
        if self.training:
            self.mean, self.updates = self.mean.lerp(encoded.detach().mean(0), 0.5), self.updates + 1
        return thought


class Normalized(Base):
    def __init__(self, rules):
        super().__init__(rules)
        self.norm = nn.BatchNorm1d(UNITS)

    def think(self, inputs, encoded):
        return self.middle(self.norm(encoded))


class Frozen(Base):
    def __init__(self, rules):
        super().__init__(rules)
        self.middle.requires_grad_(False)


class Closures(Base):
    """A hook and a lambda, which both use `self`."""

    def __init__(self, rules):
        super().__init__(rules)
        self.gain = nn.Parameter(torch.ones(UNITS))
        self.middle.register_forward_hook(lambda layer, given, result: result * self.gain)
        self.residual = lambda encoded: encoded + self.middle(encoded)

    def think(self, inputs, encoded):
        return self.residual(encoded)


class Noisy(Base):
    def think(self, inputs, encoded):
        return self.middle(nn.functional.dropout(encoded, 0.1, self.training) + torch.randn_like(encoded))


class Compiled(Base):
    """A compiled layer and a compiled method."""

    def __init__(self, rules):
        super().__init__(rules)
        self.encoder = torch.compile(self.encoder, backend="eager", dynamic=True)
        self.fast = torch.compile(self.slow, backend="eager", dynamic=True)

    def slow(self, encoded):
        return self.middle(encoded)

    def think(self, inputs, encoded):
        return self.fast(encoded)
