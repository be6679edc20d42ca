"""The memory benchmark's tasks: frozen, standard, and a matter of memory alone."""

import hashlib
import json

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from helpers import ENV_ID, FIXTURES
from tsap_env import SLOTS, TASKS, Origin, bots, decode_observations, encode_observations

UNKNOWN = -1


class Recall:
    """Turns a seat's observations under memory="none", one by one, into those under "perfect"."""

    def __init__(self, rules):
        self.rules, self.last, self.buried = rules, None, np.zeros(13, int)
        self.seen_by = [set() for _ in range(SLOTS * rules.players)]

    def __call__(self, observation):
        now, players = decode_observations(observation, self.rules), self.rules.players
        fresh_discards = self.rules.copies - now["unaccounted"] - self.in_sight(now)
        self.seen_by = [self.follow(now, *divmod(place, SLOTS)) for place in range(SLOTS * players)]
        for tell in "thrown", "passed":
            if self.last is not None:
                now[tell] = np.where(now[tell] == UNKNOWN, self.last[tell], now[tell])
        buried = sum(self.rules.copies) - now["deck_size"] - SLOTS * players - (now["held"] != UNKNOWN) - 1
        was_reshuffled = buried != self.buried.sum() + fresh_discards.sum()
        self.buried = fresh_discards + (0 if was_reshuffled else self.buried)
        now["unaccounted"] = self.rules.copies - self.buried - self.in_sight(now)
        self.last = now
        return encode_observations(now)

    def in_sight(self, now):
        cards = np.array([*now["cards"][: self.rules.players].flat, now["held"], now["top_discard"]])
        return np.bincount(cards[cards != UNKNOWN], minlength=13)

    def follow(self, now, seat, slot):
        """Carry over what was known of the card that lies here. Return the seats that have seen it."""
        place, lay_at, seen_by = (seat, slot), now["lay_at"][seat, slot], set()
        if lay_at != UNKNOWN:
            seen_by = set(self.seen_by[lay_at])
            for fact in "cards", "origin", "replaced", "swapped":
                if now[fact][place] == UNKNOWN:
                    now[fact][place] = self.last[fact][divmod(lay_at, SLOTS)]
        if now["origin"][place] == Origin.TAKEN:
            seen_by |= set(range(self.rules.players))
        if now["cards"][place] != UNKNOWN:
            seen_by.add(0)
        elif now["origin"][place] == Origin.DRAWN and self.rules.players == 2:
            seen_by.add(1)
        if now["owner_has_seen"][place]:
            seen_by.add(seat)
        now["owner_has_seen"][place] = seat in seen_by
        return seen_by


def rebuilt_and_true(task, player, games):
    """For each decision of these games, the recalled observation and the ceiling's."""
    floor, ceiling = gymnasium.make(task.id), gymnasium.make(task.id, memory="perfect")
    agent, pairs = bots.make(player, task.rules), []
    for seed in range(games):
        recall, done = Recall(task.rules), False
        (observation, info), (truth, _) = floor.reset(seed=seed), ceiling.reset(seed=seed)
        while not done:
            pairs.append((recall(observation), truth))
            action = agent.act(truth[None], info["action_mask"][None])[0]
            (observation, _, done, _, info), truth = floor.step(action), ceiling.step(action)[0]
    return np.array(pairs).swapaxes(0, 1)


@pytest.mark.parametrize("player", ["counter", "random"])
@pytest.mark.parametrize("name", TASKS)
def test_the_ceilings_observation_is_rebuilt_from_the_tasks_alone(name, player):
    """All but one flag: a rival saw a card, and a Swap moved it before the learner's next decision."""
    rules = TASKS[name].rules
    rebuilt, truth = decode_observations(rebuilt_and_true(TASKS[name], player, 30), rules)
    missed = rebuilt["owner_has_seen"] != truth["owner_has_seen"]
    assert truth["owner_has_seen"][missed].all() and (truth["swapped"][missed] != UNKNOWN).all()
    assert not missed[:, 0].any() and missed.any(axis=(1, 2)).mean() < 0.02
    rebuilt["owner_has_seen"] = truth["owner_has_seen"]
    assert np.array_equal(encode_observations(rebuilt), encode_observations(truth))


def digest(task):
    """Of a learner that takes any action, legal or not, and of one that plays like the opponent."""
    env, learner, hashed = gymnasium.make(task.id), bots.make("counter", task.rules), hashlib.sha256()
    for seed in range(40):
        (observation, info), done, step = env.reset(seed=seed), False, 0
        while not done:
            step += 1
            action = learner.act(observation[None], info["action_mask"][None])[0]
            observation, reward, done, _, info = env.step(action if seed % 2 else 7 * step % 23)
            hashed.update(observation.astype("<f4").tobytes() + repr((reward, info["seat"])).encode())
    return hashed.hexdigest()


@pytest.mark.filterwarnings("ignore:an illegal action")
def test_each_task_and_its_opponent_are_frozen_with_the_id():
    stored = json.loads((FIXTURES / "playthroughs" / "tasks.json").read_text())
    assert {task.id: digest(task) for task in TASKS.values()} == stored


@pytest.mark.filterwarnings("ignore:an illegal action")
@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_passes_the_checker_and_is_the_game_that_it_describes(task):
    check_env(gymnasium.make(task.id).unwrapped, skip_render_check=True)
    settings = {key: value for key, value in task._asdict().items() if key != "id"}
    native, plain = gymnasium.make_vec(task.id, 3), gymnasium.make_vec(ENV_ID, 3, "sync", **settings)
    assert np.array_equal(native.reset(seed=0)[0], plain.reset(seed=0)[0])
    native.action_space.seed(0)
    for _ in range(60):
        actions = native.action_space.sample()
        np.testing.assert_equal(native.step(actions)[:4], plain.step(actions)[:4])


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.parametrize(
    "change",
    [
        {"players": 3},
        {"earliest_call": 1},
        {"rules": TASKS["easy"].rules},
        {"opponents": "random"},
        {"opponent_memory": "none"},
        {"reward": "margin"},
        {"history": True},
    ],
)
def test_a_keyword_that_would_make_another_task_is_refused(make, change):
    with pytest.raises(ValueError, match=f"{next(iter(change))}=.*another task"):
        make(TASKS["medium"].id, **change)


@pytest.mark.slow
def test_recurrent_ppo_trains_on_a_task_with_no_masks():
    from sb3_contrib import RecurrentPPO

    options = {"n_steps": 128, "n_epochs": 1, "policy_kwargs": {"lstm_hidden_size": 8, "net_arch": [8]}}
    with pytest.warns(UserWarning, match="RecurrentPPO"):
        model = RecurrentPPO("MlpLstmPolicy", TASKS["easy"].id, seed=0, **options).learn(256)
    assert len(model.ep_info_buffer) > 5
