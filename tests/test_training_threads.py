import threading
from dataclasses import replace

import pytest
import torch

from tsap_agents import SelfPlayPPO, TrainConfig, resume, train
from tsap_agents._training.crew import Crew, crew_of
from tsap_agents._training.loss import find_gradients
from tsap_agents._training.rollout import Part
from tsap_env import Rules

TINY = TrainConfig(steps=4_000, width=16, slot_width=8, n_steps=16, precision="float32")


def weights(model):
    return torch.cat([weight.flatten() for weight in model.policy.parameters()])


def threads_that_ran(config):
    model, seen = SelfPlayPPO(config), set()
    model.policy.network.register_forward_hook(
        lambda *_: seen.add((threading.current_thread() is threading.main_thread(), torch.is_grad_enabled()))
    )
    model.learn(1)
    return seen


@pytest.mark.parametrize(
    "changes",
    [{"threads": 2}, {"threads": 3, "rules": Rules(players=3), "opponents": "champion-v1", "self_play": 0.5}],
    ids=str,
)
def test_a_run_on_several_threads_repeats(changes):
    config, before = replace(TINY, **changes), torch.get_num_threads()
    one, again = (SelfPlayPPO(config).learn(2_000) for _ in range(2))
    assert torch.equal(weights(one), weights(again))
    assert not torch.equal(weights(one), weights(SelfPlayPPO(config)))
    seeds = [seed for collector in one._collectors for seed in collector.batch.seeds.tolist()]
    assert len(set(seeds)) == len(seeds) == one.n_envs
    assert torch.get_num_threads() == before


def test_both_threads_play_and_learn():
    assert len(threads_that_ran(replace(TINY, threads=2))) == 4


@pytest.mark.parametrize(
    "changes",
    [
        {"shaped_reward": lambda step: 0 * step.seats},
        {"opponents": lambda observation, mask: mask.argmax()},
        {"sure_share": 1},
        {"memory": "none"},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_users_code_and_whole_sequences_stay_on_one_thread(changes):
    assert all(is_main for is_main, _ in threads_that_ran(replace(TINY, threads=2, **changes)))


def test_the_threads_gradients_add_up_to_one_threads():
    layer, rows = torch.nn.Linear(3, 1), torch.arange(18.0).view(6, 3)

    def loss_of(part):
        loss = layer(rows[part.rows]).square().mean()
        return loss, {"loss": loss}

    whole, found = Part(torch.arange(6).numpy(), torch.ones(6).numpy()), []
    for size in 1, 2, 3:
        layer.zero_grad()
        with crew_of(size) as crew:
            found.append(
                [find_gradients(layer, loss_of, whole, crew)["loss"], *layer.weight.grad[0].tolist()]
            )
    assert found[1:] == [pytest.approx(found[0], rel=1e-4)] * 2


def test_a_crew_keeps_the_order_and_passes_on_a_helpers_error():
    assert Crew().map(str, [1, 2]) == ["1", "2"]
    with crew_of(3) as crew:
        assert crew.map(str, range(7)) == list("0123456")
        with pytest.raises(ZeroDivisionError):
            crew.map(lambda number: 1 / number, [1, 0])


def test_a_run_goes_on_with_more_threads_than_games(tmp_path):
    train(replace(TINY, steps=300, num_envs=1), tmp_path / "run", progress=False)
    assert resume(tmp_path / "run", steps=400, threads=4, progress=False).num_timesteps >= 400
