"""What a release is held to. Run with a release's code, this writes its fixtures into a new folder.

    python tests/released.py tests/fixtures/release_N

It uses public names alone, so the tests run the same functions on today's code and compare.
"""

import functools
import hashlib
import json
import os
import pickle
import sys
import warnings
import zipfile
from pathlib import Path

import cloudpickle
import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO

import tsap_agents
import tsap_env
from helpers import ENV_ID, FIXTURES, never_calls, random_legal, snapshot, wander
from released_code import Subclass, call_fine
from tsap_agents import SelfPlayPPO, TrainConfig, load
from tsap_env import Batch, Game, Record, Rules

MATCH = Rules(players=3, target_points=40, wrong_call_penalty=5)
# Relative, because a pickled agent keeps the name that it was loaded by.
FEEDFORWARD = os.path.relpath(FIXTURES / "checkpoint_v1" / "feedforward.safetensors")
RECURRENT = os.path.relpath(FIXTURES / "run_v1")
TINY = {"steps": 3_000, "width": 8, "slot_width": 4, "n_steps": 16, "precision": "float32"}
TRAININGS = {
    "self_play": TINY | {"table_sizes": (2, 3)},
    "opponents": TINY | {"opponents": "counter", "self_play": 0.5, "reward": "margin", "n_epochs": 2},
    "recurrent": TINY | {"memory": "none", "batch_size": 64},
}
# Since the third release.
PINNED = {"two_processes": TINY | {"processes": 2, "batch_size": 64}, "resumed": TINY | {"steps": 1_500}}
RESUMED_STEPS = 3_000
# Since the second release. Its subclass had 32 units for a slot, and no memory of its own.
OWN_CODE = {
    "subclass": {"network": Subclass, "network_options": {"width": 4}, "memory": "none"},
    "hook": {"shaped_reward": call_fine},
}
OWN_SWEEP = (
    {"steps": 32, "n_steps": 16, "width": 8, "slot_width": 4, "games": 20},
    {"shaped_reward": [call_fine, functools.partial(call_fine, fine=0.5)]},
)
SWEEP = {"steps": 600, "width": 8, "slot_width": 4, "games": 100}, {"opponents": ["hasty"], "seed": [0, 1]}
CALL_COLUMNS = [
    "called",
    "deal",
    "has_extra_move",
    "if_called",
    "if_not",
    "own_sum",
    "own_unknown",
    "rival_sum",
    "turn",
]


def digest(*parts):
    arrays = (np.ascontiguousarray(part, float).tobytes() for part in parts)
    return hashlib.sha256(b"".join(arrays)).hexdigest()[:16]


def quietly(function, *arguments, **keywords):
    with warnings.catch_warnings(action="ignore"):
        return function(*arguments, **keywords)


def play_game(game, steps):
    seen = [repr(snapshot(game)) for _ in zip(range(steps), wander(game, 0), strict=False)]
    return [np.frombuffer("".join(seen).encode(), np.uint8)]


def play_batch(batch, steps, generator):
    for _ in range(steps):
        yield from batch.step(random_legal(batch.masks, generator))
        yield from (batch.observations.copy(), batch.masks, batch.players.copy())


def play_aec(env, steps, generator):
    for _ in range(steps):
        if not env.agents:
            env.reset()
        observation, reward, terminated, _, _ = env.last()
        yield from (observation["observation"], reward, terminated)
        env.step(None if terminated else random_legal(observation["action_mask"], generator))


def play_gymnasium(env, steps, generator):
    for _ in range(steps):
        observation, reward, terminated, _, info = env.step(
            random_legal(env.unwrapped.action_masks(), generator)
        )
        yield from (observation, reward, terminated, info["seat"], info["action_mask"])
        if terminated is True:
            yield env.reset()[0]


def play_sb3(env, steps, generator):
    for _ in range(steps):
        observations, rewards, dones, infos = env.step(random_legal(env.action_masks(), generator))
        yield from (observations, rewards, dones)
        yield [info["episode"][key] for info in infos if "episode" in info for key in "rl"]


def future(thing, steps=120):
    """A digest of what a game or an environment does from here, under seeded random play."""
    generator = np.random.default_rng(0)
    if isinstance(thing, Game):
        return digest(*play_game(thing, steps))
    players = {"agent_iter": play_aec, "step_async": play_sb3, "observations": play_batch}
    player = next((player for name, player in players.items() if hasattr(thing, name)), play_gymnasium)
    return digest(*player(thing, steps, generator))


def under_way():
    """Games and environments of every kind, each in the middle of a game."""
    three = Rules(players=3)
    trained = [quietly(load, RECURRENT, three), quietly(load, FEEDFORWARD, three, sample=True)]
    things = {
        "game": Game(MATCH, 1, ["forget:0.3", "none", "perfect"]),
        "stacked game": Game(
            Rules(rounds=3), stack=sorted(Game().deck + Game().discards + sum(Game().hands, ()))
        ),
        "resampled game": Game(MATCH, 2).resample(1, 3),
        "batch": Batch(MATCH, 3, 4, "forget:0.2", "margin", threads=2),
        "aec": tsap_env.env(MATCH, "none", "margin", render_mode="ansi"),
        "gymnasium": gymnasium.make(ENV_ID, rules=MATCH, opponents=["random", "counter"], memory="none"),
        "gymnasium with search": gymnasium.make(ENV_ID, opponents="search", seat=1),
        "gymnasium with networks": gymnasium.make(
            ENV_ID, players=3, opponents=trained, opponent_memory="none"
        ),
        "gymnasium with a cross": gymnasium.make(
            ENV_ID, opponents=tsap_agents.cross("threshold", never_calls)
        ),
        "vector": gymnasium.make_vec(
            ENV_ID, 3, rules=MATCH, reward="margin", opponents=[never_calls, "hasty"]
        ),
        "sb3": tsap_agents.make_vec_env(3, 5, rules=MATCH, opponents="threshold"),
    }
    for name, thing in things.items():
        if hasattr(thing, "observation_space"):
            thing.reset(**({} if name == "sb3" else {"seed": 5}))
        future(thing, 7)
    return things


def values():
    """Results that a user may have pickled."""
    return {
        "rules": MATCH,
        "view": Game().view(0),
        "record": Record.of(Game()),
        "layout": tsap_env.layout(),
        "action": tsap_env.decode_action(21),
        "step result": Batch(size=1).step([0]),
        "config": TrainConfig(**TINY),
        "evaluation": tsap_agents.evaluate("hasty", games=10),
        "tournament": tsap_agents.tournament(["hasty", "counter"], games=10),
    }


def choices(name, rules, memory="perfect", seed=3):
    """An agent's choice at each decision of a game that wanders by itself."""
    agent, game = quietly(load, name, rules, 1), Game(rules, seed, memory)
    return [
        int(agent.act(game.observe(game.player)[None], game.action_mask(game.player)[None], [game.player])[0])
        for _ in zip(range(60), wander(game, seed), strict=False)
    ]


def golden_play(champion="champion"):
    tables = {"two": (Rules(rounds=3), "perfect"), "match": (MATCH, "forget:0.2")}
    tables["open"] = Rules(players=4, open_cards=True, rounds=2), "perfect"
    agents = {name: name for name in ("search", "counter", "threshold", "recurrent")} | {"champion": champion}
    play = {
        f"{label}, {table}": choices(name, *tables[table])
        for label, name in agents.items()
        for table in tables
    }
    chances = tsap_agents.call_values("counter", "random", MATCH, games=30, reward="margin")
    play["call values"] = digest(*(chances[name] for name in CALL_COLUMNS))
    play["search's score"] = tsap_agents.evaluate("search", "counter", games=40).mean_score
    return play


def predictions(policy):
    distribution = policy.get_distribution(policy.obs_to_tensor(Batch(size=8).observations)[0])
    return distribution.distribution.logits.detach().numpy().round(6).ravel().tolist()


def used_objects():
    """Models and agents that have been used, and so hold much of the package."""
    model = SelfPlayPPO(TrainConfig(**TINY, num_envs=2, objective="magnet", opponents="champion"))
    stock = MaskablePPO("MlpPolicy", tsap_agents.make_vec_env(2), policy_kwargs={"net_arch": [2]})
    agents = {
        "search": tsap_agents.with_search("counter", rollouts=16, belief=tsap_agents.Belief.shipped()),
        "loaded": load(RECURRENT),
        "stock": tsap_agents.cross(stock.policy, "counter"),
    }
    return model.learn(100), agents


def scores(agents):
    options = {"games": 6, "max_turns": 3, "memory": "perfect"}
    return {name: quietly(tsap_agents.evaluate, one, **options).mean_score for name, one in agents.items()}


def write_fixtures(folder):
    folder.mkdir()
    things = under_way()
    with zipfile.ZipFile(folder / "pickles.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, thing in (things | values()).items():
            archive.writestr(name, pickle.dumps(thing))
    (folder / "env_spec.json").write_text(gymnasium.make(ENV_ID, players=3).spec.to_json())
    expected = {"futures": {name: future(thing) for name, thing in things.items()}, "play": golden_play()}

    model = SelfPlayPPO(TrainConfig(**TINY)).learn(1_000)
    model.save(folder / "self_play_ppo.zip")
    model.policy.save(folder / "policy.pth")
    with zipfile.ZipFile(folder / "pickles.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("policy", cloudpickle.dumps(model.policy))
        archive.writestr("snapshot", pickle.dumps(model.snapshot()))
    expected["predictions"] = predictions(model.policy)
    model = SelfPlayPPO(TrainConfig(**TINY, num_envs=2)).learn(100)
    with zipfile.ZipFile(folder / "pickled_model.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model", pickle.dumps(model))
        archive.writestr("predictions", pickle.dumps(predictions(model.policy)))

    model, agents = used_objects()
    model.save(folder / "magnet.zip")
    expected["scores"] = scores(agents)
    with zipfile.ZipFile(folder / "used_objects.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, thing in (agents | {"model": model}).items():
            archive.writestr(name, cloudpickle.dumps(thing))

    for name, settings in (TRAININGS | PINNED).items():
        tsap_agents.train(TrainConfig(**settings), folder / "runs" / name, progress=False)
    tsap_agents.resume(folder / "runs" / "resumed", steps=RESUMED_STEPS, progress=False)
    for name, code in OWN_CODE.items():
        config = TrainConfig(**TINY | {"steps": 600}, **code)
        quietly(tsap_agents.train, config, folder / "runs" / name, progress=False)
    tsap_agents.sweep(*SWEEP, folder / "sweep", progress=False)
    tsap_agents.sweep(*OWN_SWEEP, folder / "own_sweep", progress=False)
    for path in [*folder.rglob("events.*"), *folder.rglob(".lock"), *folder.rglob("*.png")]:
        path.unlink()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]))
