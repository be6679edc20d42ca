"""Self-play PPO in one file, on `tsap_env.Batch` and torch. Copy it to try another algorithm.

One network plays every seat. Each update deals a batch of games and plays them all to the end, so no value
has to be bootstrapped. Only the final measurement uses `tsap_agents`.
"""

import argparse
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import tsap_agents
import tsap_env

ILLEGAL_LOGIT = -1e8  # Not -inf, which makes the entropy NaN.
MARGIN_UNIT = 8.0  # Rewards are in points. Dividing by this keeps the values near 1.


@dataclass
class Settings:
    """Each is also a flag."""

    players: int = 2
    steps: int = 5_000_000  # Decisions to learn from.
    seed: int = 0
    width: int = 128
    games_per_update: int = 1_024
    minibatch_size: int = 1_024
    epochs: int = 1
    learning_rate: float = 2e-3  # It falls to 0.
    gae_lambda: float = 0.7
    clip_range: float = 0.2
    entropy_bonus: float = 0.03  # It falls to 0.
    value_weight: float = 0.5
    max_gradient_norm: float = 0.5
    evaluation_games: int = 100_000


class Policy(nn.Module):
    """An MLP. Its `act` makes it an agent, which `evaluate`, tournaments and the environments all take."""

    def __init__(self, rules: tsap_env.Rules, width: int) -> None:
        super().__init__()
        floats = tsap_env.observation_space(rules).shape[0]
        self.body = nn.Sequential(nn.Linear(floats, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
        self.actor = nn.Linear(width, rules.num_actions)
        self.critic = nn.Linear(width, 1)
        nn.init.zeros_(self.actor.weight)  # Every legal action is equally likely at first.
        nn.init.zeros_(self.actor.bias)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        summary = self.body(observations)  # [batch, width]
        logits = self.actor(summary).masked_fill(~masks, ILLEGAL_LOGIT)  # [batch, actions]
        return Categorical(logits=logits, validate_args=False), self.critic(summary).squeeze(1)

    @torch.no_grad()
    def act(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        choices, _ = self(torch.tensor(observations), torch.tensor(masks))
        return choices.mode.numpy()


class Step(NamedTuple):
    """One decision in each game that is still going on."""

    games: Tensor  # Their rows in the batch.
    seats: Tensor  # Who decided.
    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor  # [games, players]: one seat's move can pay every seat.


@torch.no_grad()
def play(policy: Policy, batch: tsap_env.Batch) -> list[Step]:
    """Deal new games, and play them to the end."""
    batch.reset()
    steps = []
    while len(games := np.flatnonzero(~batch.dones)):
        # Indexing copies these arrays, which the next step overwrites.
        seats = torch.from_numpy(batch.players[games]).long()
        observations = torch.from_numpy(batch.observations[games])
        masks = torch.from_numpy(batch.masks[games])
        choices, values = policy(observations, masks)
        actions = choices.sample()
        result = batch.step(actions.numpy(), games)
        rewards = torch.from_numpy(result.rewards[games]) / MARGIN_UNIT
        log_probs = choices.log_prob(actions)
        steps.append(
            Step(torch.from_numpy(games), seats, observations, masks, actions, log_probs, values, rewards)
        )
    return steps


def estimate_advantages(steps: list[Step], gae_lambda: float) -> Tensor:
    """GAE without a discount. Each seat has its own trajectory, from one of its decisions to its next."""
    # For each game and seat: the lambda-return of what follows the step at hand. Nothing follows the last.
    returns = torch.zeros_like(steps[0].rewards)
    advantages = []
    for step in reversed(steps):
        returns[step.games] += step.rewards
        advantage = returns[step.games, step.seats] - step.values
        returns[step.games, step.seats] = step.values + gae_lambda * advantage
        advantages.append(advantage)
    return torch.cat(advantages[::-1])


def update(
    policy: Policy, optimizer: torch.optim.Optimizer, steps: list[Step], settings: Settings, left: float
) -> None:
    """PPO's clipped update. `left` is the share of the training that is still to come."""
    played = Step(*map(torch.cat, zip(*steps, strict=True)))
    advantages = estimate_advantages(steps, settings.gae_lambda)
    returns = played.values + advantages
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    optimizer.param_groups[0]["lr"] = left * settings.learning_rate
    minibatches = max(len(returns) // settings.minibatch_size, 1)

    for _ in range(settings.epochs):
        for rows in torch.randperm(len(returns)).tensor_split(minibatches):
            choices, values = policy(played.observations[rows], played.masks[rows])
            ratios = (choices.log_prob(played.actions[rows]) - played.log_probs[rows]).exp()
            clipped = ratios.clamp(1 - settings.clip_range, 1 + settings.clip_range)
            policy_loss = -torch.minimum(ratios * advantages[rows], clipped * advantages[rows]).mean()
            value_loss = (values - returns[rows]).square().mean()
            bonus = left * settings.entropy_bonus * choices.entropy().mean()

            optimizer.zero_grad()
            (policy_loss + settings.value_weight * value_loss - bonus).backward()
            nn.utils.clip_grad_norm_(policy.parameters(), settings.max_gradient_norm)
            optimizer.step()


def train(rules: tsap_env.Rules, settings: Settings) -> Policy:
    torch.manual_seed(settings.seed)
    policy = Policy(rules, settings.width)
    optimizer = torch.optim.Adam(policy.parameters(), eps=1e-5, fused=True)
    # "margin" pays the points that a seat is ahead by, which says more about each move than a win does.
    batch = tsap_env.Batch(rules, settings.games_per_update, settings.seed, reward="margin", autoreset=False)

    decisions = updates = 0
    while decisions < settings.steps:
        steps = play(policy, batch)
        update(policy, optimizer, steps, settings, left=1 - decisions / settings.steps)
        made = sum(len(step.games) for step in steps)
        decisions, updates = decisions + made, updates + 1
        if updates % 25 == 0:
            mean_sum = batch.scores.totals.mean()
            print(f"{decisions:,} steps: {made / batch.size:.1f} a game, for {mean_sum:.1f} points a hand")
    return policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in asdict(Settings()).items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=type(default), default=default, help="default: %(default)s")
    settings = Settings(**vars(parser.parse_args()))
    torch.set_num_threads(1)  # The network is too small to gain from more.

    rules = tsap_env.Rules(players=settings.players)
    policy = train(rules, settings)
    for baseline in "random", "threshold", "counter":
        result = tsap_agents.evaluate(policy, baseline, rules, games=settings.evaluation_games, seed=2026)
        interval = f"{result.ci_low:.2%} to {result.ci_high:.2%}"
        print(f"{result.win_share:.2%} ({interval}) against {baseline}, on {result.games:,} games")


if __name__ == "__main__":
    main()
