"""The learner's mathematics, against plain versions written from the equations."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from tsap_agents import SelfPlayPPO, TrainConfig
from tsap_agents._learning.rollout import Rollout
from tsap_agents._learning.sampling import draw_samples
from tsap_agents._learning.targets import advantages_of
from tsap_agents._learning.team import Team
from tsap_agents._learning.update import Update
from tsap_agents.networks import Inputs
from tsap_env import Batch, Rules

SMALL = TrainConfig(
    players=3, steps=4_000, num_envs=12, n_steps=24, width=16, slot_width=8, precision="float32", seed=3
)


def plain_advantage(seats, values, rewards, dones, step, gamma, gae_lambda):
    """Of one decision in one game: the sum over k of (gamma lambda)^k delta_k. None if it has no target."""
    seat, deltas, paid = seats[step], [], 0.0
    for now in range(step, len(seats)):
        paid += rewards[now, seat]
        if dones[now]:
            deltas.append(paid - values[step])
            break
        if now + 1 < len(seats) and seats[now + 1] == seat:
            deltas.append(paid + gamma * values[now + 1] - values[step])
            step, paid = now + 1, 0.0
    return sum((gamma * gae_lambda) ** k * delta for k, delta in enumerate(deltas)) if deltas else None


def assert_plain_advantages(arrays, advantages, has_target, gamma, gae_lambda):
    for step, game in np.ndindex(advantages.shape):
        expected = plain_advantage(*(array[:, game] for array in arrays), step, gamma, gae_lambda)
        assert has_target[step, game] == (expected is not None)
        assert advantages[step, game] == pytest.approx(expected or 0, abs=1e-5)


@pytest.mark.parametrize(("gamma", "gae_lambda"), [(1, 1), (0.9, 0.7), (0.8, 0)])
def test_advantages_follow_each_seats_own_decisions_and_rewards(gamma, gae_lambda):
    random, shape = np.random.default_rng(0), (30, 8)
    values, rewards = random.normal(size=shape), random.normal(size=(*shape, 3))
    arrays = (
        random.integers(3, size=shape),
        values.astype("f4"),
        rewards.astype("f4"),
        random.random(shape) < 0.1,
    )
    advantages, has_target = advantages_of(*arrays, gamma, gae_lambda)
    assert 0.8 < has_target.mean() < 1
    assert_plain_advantages(arrays, advantages, has_target, gamma, gae_lambda)


def test_a_rollout_holds_the_games_rewards_and_the_targets_made_from_them():
    plain = {"subtract_luck": False, "average_showdowns": False, "gamma": 0.9, "gae_lambda": 0.6}
    config = replace(SMALL, reward="margin", shaped_reward=lambda step: step.actions / 10, **plain)
    collector = SelfPlayPPO(config).learn(1)._learner.collectors[0]
    rollout, batch = collector.rollout, Batch(config.rules, 12, collector.lineup.seed, reward="margin")
    for step, actions in enumerate(rollout.actions):
        bonuses = np.eye(3)[batch.players] * actions[:, None] / 10
        assert np.array_equal(rollout.seats[step], batch.players)
        result = batch.step(actions)
        assert np.array_equal(rollout.dones[step], result.dones)
        assert rollout.rewards[step] == pytest.approx((result.rewards + bonuses) / 8, abs=1e-6)
    assert rollout.dones.any()
    arrays = rollout.seats, rollout.values, rollout.rewards, rollout.dones
    assert_plain_advantages(arrays, rollout.advantages, rollout.has_target, 0.9, 0.6)
    assert rollout.returns == pytest.approx(rollout.advantages + rollout.values)


def test_actions_are_drawn_with_the_probabilities_that_are_recorded():
    config = TrainConfig(init="champion-v1", num_envs=512, n_steps=16, learning_rate=0, subtract_luck=False)
    rollout = SelfPlayPPO(config).learn(1)._learner.rollouts[0]
    logits = torch.tensor(np.where(rollout.seen["masks"], rollout.logits, -np.inf))
    chances, taken = logits.softmax(-1).numpy(), np.eye(32)[rollout.actions]
    assert np.exp(rollout.log_probs) == pytest.approx((chances * taken).sum(-1), abs=1e-5)
    spread = np.sqrt((chances * (1 - chances)).sum((0, 1)))
    assert (abs((taken - chances).sum((0, 1))) <= 4 * spread + 1).all()


def test_sure_decisions_are_sampled_and_weighted_by_one_over_their_chance():
    rollout, random = Rollout(64, 2_000, Rules()), np.random.default_rng(0)
    played = (1 - random.random(rollout.values.size) ** 6).clip(1e-3)
    rollout.log_probs[:], rollout.has_target[:-1] = np.log(played).reshape(64, -1), True
    samples = draw_samples([rollout], 4_096, 0.1, random, Team())
    chances, kept = np.clip(4 * (1 - played), 0.1, 1), np.zeros(len(played), int)
    for sample in samples:
        assert len(sample.rows) == pytest.approx(4_096, rel=0.1)
        assert sample.weights == pytest.approx(
            1 / chances[sample.rows] / sum(1 / chances[sample.rows]), rel=1e-4
        )
        kept[sample.rows] += 1
    has_target = rollout.has_target.ravel()
    assert (kept <= has_target).all()
    for low, high in (0, 0.1), (0.1, 0.5), (0.5, 0.99), (0.99, 1):
        band = has_target & (low < chances) & (chances <= high)
        assert kept[band].mean() == pytest.approx(chances[band].mean(), abs=0.015)
    estimates = [sample.weights @ played[sample.rows] for sample in samples]
    assert np.mean(estimates) == pytest.approx(played.mean(), abs=0.004)


def plain_policy(network, rollout, step, game):
    """The log-probabilities of the legal actions at one decision, by action, and the value."""
    knowledge, mask = (rollout.seen[name][step, game : game + 1] for name in ("knowledge", "masks"))
    logits, values = network(Inputs(rollout.rules, knowledge=knowledge, masks=mask))
    legal = np.flatnonzero(mask).tolist()
    return dict(zip(legal, logits[0, legal] - logits[0, legal].exp().sum().log(), strict=True)), values[0]


def plain_loss(objective, network, behaviour, rollout, rows, sure_share):
    """The weighted mean of the loss, decision by decision, and the share of ratios outside the clip range."""
    decisions = [
        at for at in zip(*np.unravel_index(rows, rollout.values.shape), strict=True) if rollout.has_target[at]
    ]
    weights = np.array(
        [1 / min(max(4 * (1 - np.exp(rollout.log_probs[at])), sure_share), 1) for at in decisions]
    )
    weights /= weights.sum()
    advantages = np.array([rollout.advantages[at] for at in decisions])
    advantages -= weights @ advantages
    advantages /= np.sqrt(weights @ advantages**2)
    total, clipped = 0, []
    for at, weight, advantage in zip(decisions, weights.tolist(), advantages.tolist(), strict=True):
        (policy, value), (old, _) = plain_policy(network, rollout, *at), plain_policy(behaviour, rollout, *at)
        ratio = (policy[rollout.actions[at]] - old[rollout.actions[at]].detach()).exp()
        gain = advantage * (min(ratio, 1.2) if advantage > 0 else max(ratio, 0.8))
        entropy = -sum(log_p.exp() * log_p for log_p in policy.values())
        loss = -gain + 3.0 * (value - float(rollout.returns[at])) ** 2 - 0.1 * entropy
        if objective == "mmd":
            loss += 0.3 * (ratio * ratio.log() - ratio + 1)
        if objective == "magnet":  # With a rate of 0, it is still the behaviour policy.
            loss += 0.3 * sum(
                log_p.exp() * (log_p - old[action].detach()) for action, log_p in policy.items()
            )
        total += weight * loss
        clipped.append(weight * (abs(ratio.item() - 1) > 0.2))
    return total, sum(clipped)


@pytest.mark.parametrize(
    ("objective", "options", "sure_share"),
    [
        ("ppo", {}, 0.1),
        ("ppo", {}, 1),
        ("mmd", {"kl_coef": 0.3}, 0.1),
        ("magnet", {"kl_coef": 0.3, "rate": 0}, 0.1),
    ],
)
@pytest.mark.filterwarnings("ignore:.*no effect", "ignore:PPO's ratio is not 1")
def test_the_loss_and_its_gradient_are_those_of_the_equation(objective, options, sure_share):
    config = TrainConfig(
        init="champion-v1",
        num_envs=8,
        n_steps=24,
        learning_rate=0,
        precision="float32",
        sure_share=sure_share,
    )
    model = SelfPlayPPO(replace(config, objective=objective, objective_options=options)).learn(1)
    learner, network, generator = model._learner, model.policy.network, torch.Generator().manual_seed(0)
    behaviour = copy.deepcopy(network)
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.03 * torch.randn(weight.shape, generator=generator)
    (sample,) = draw_samples(learner.rollouts, None, sure_share, np.random.default_rng(0), Team())
    logs = Update(learner, model.config, 0).find_gradient(sample)

    loss, clipped = plain_loss(objective, network, behaviour, sample.rollout, sample.rows, sure_share)
    assert 0.02 < clipped < 0.9
    assert (logs["loss"], logs["clip_fraction"]) == pytest.approx((loss.item(), clipped), rel=1e-4)
    expected = torch.autograd.grad(loss, list(network.parameters()), allow_unused=True)
    for weight, gradient in zip(network.parameters(), expected, strict=True):
        torch.testing.assert_close(weight.grad, gradient, rtol=1e-3, atol=1e-4)


def test_a_step_follows_the_gradient_shortened_to_max_grad_norm():
    model = SelfPlayPPO(replace(SMALL, max_grad_norm=0.01, learning_rate=0.5))
    before = torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach()
    model.policy.optimizer = torch.optim.SGD(model.policy.parameters(), 1.0)
    weights = list(model.learn(1).policy.parameters())
    gradient = torch.cat([(0 * one if one.grad is None else one.grad).flatten() for one in weights])
    assert gradient.norm().item() == pytest.approx(0.01, rel=1e-3)
    torch.testing.assert_close(torch.nn.utils.parameters_to_vector(weights), before - 0.5 * gradient)


def test_target_kl_ends_an_update_before_the_step_that_is_past_it():
    model = SelfPlayPPO(replace(SMALL, target_kl=1e-6, batch_size=32, n_epochs=3)).learn(1)
    steps = {int(state["step"]) for state in model.policy.optimizer.state.values()}
    assert (model._n_updates, steps) == (1, {1})
