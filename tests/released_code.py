"""A user's code, which the releases' stored runs and sweeps name. Their hashes cover it: never edit it."""

from tsap_agents.networks import SlotNetwork


class Subclass(SlotNetwork):
    def losses(self, inputs, hidden):
        return {"size": self.heads.weight.square().mean()}


def call_fine(step, fine=0.01):
    return -fine * (step.actions == 15)
