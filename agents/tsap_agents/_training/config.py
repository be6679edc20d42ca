"""The settings of a training run."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tsap_env import REWARDS, Memory, Rules
from tsap_env._support.checks import MAX_GAMES_AT_ONCE, check_seed, one_of, real_number, whole_number
from tsap_env.bots import as_opponents

NETWORKS = ("auto", "feedforward", "recurrent")
PRECISIONS = ("auto", "float32", "bfloat16")
MAX_STEPS = 10**13
MAX_ROLLOUT = 2**21  # Decisions held at once: up to 3 KiB each.
MAX_MINIBATCH = 2**16
LEAST_UPDATES = 10

_WHOLE = {
    "steps": (1, MAX_STEPS),
    "num_envs": (1, MAX_GAMES_AT_ONCE),
    "n_steps": (8, 4_096),
    "batch_size": (1, MAX_MINIBATCH),
    "n_epochs": (1, 100),
    "threads": (1, 256),
    "width": (8, 2_048),
    "slot_width": (4, 256),
}
_REAL = {
    "learning_rate": (0, 1),
    "ent_coef": (0, 10),
    "final_ent_coef": (0, 10),
    "self_play": (0, 1),
    "gamma": (0, 1),
    "gae_lambda": (0, 1),
    "clip_range": (0, 1),
}


def setting(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"help": meaning})


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """Every field but `rules` is also a flag of `tsap train` and a key of its config file."""

    rules: Rules = field(default_factory=Rules)
    memory: str = setting("perfect", "the learner's memory: perfect, forget:P or none")
    opponent_memory: str = setting("perfect", "the memory of the opponents")
    reward: str = setting("win", "win or margin")
    opponents: str | Sequence[str] | None = setting(
        None, "fixed opponents, one or a list clockwise; else self-play"
    )
    self_play: float = setting(0.0, "with opponents, the share of games that are still self-play")
    table_sizes: Sequence[int] | None = setting(
        None, "player counts to share the games among, such as 2,2,3,4"
    )
    steps: int = setting(10_000_000, "decisions to learn from")
    seed: int = setting(0, "the source of all chance")
    init: str | None = setting(None, "a trained agent whose network and weights to start from")
    network: str = setting("auto", "feedforward, recurrent, or auto: recurrent under memory none")
    width: int = setting(128, "units in the network's shared layers")
    slot_width: int = setting(32, "units that describe one slot")
    num_envs: int = setting(1_024, "games played at once")
    n_steps: int = setting(64, "steps of each game between updates")
    batch_size: int = setting(4_096, "decisions in a minibatch")
    n_epochs: int = setting(1, "passes over each rollout")
    learning_rate: float = setting(3e-3, "Adam's rate at the start; it falls to 0")
    ent_coef: float = setting(0.03, "the entropy bonus at the start")
    final_ent_coef: float = setting(0.005, "the entropy bonus at the end")
    gamma: float = setting(1.0, "the discount per decision")
    gae_lambda: float = setting(0.8, "the lambda of GAE")
    clip_range: float = setting(0.2, "PPO's clip range")
    threads: int = setting(1, "CPU threads; the network is small, and more help only on cores of their own")
    device: str = setting("cpu", "a torch device, such as cuda")
    precision: str = setting("auto", "float32, bfloat16, or auto: bfloat16 on a CPU that has it")

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "rules": Rules.resolve(self.rules),
            "memory": str(Memory.parse(self.memory)),
            "opponent_memory": str(Memory.parse(self.opponent_memory, "opponent_memory")),
            "reward": one_of("reward", self.reward, REWARDS),
            "network": one_of("network", self.network, NETWORKS),
            "precision": one_of("precision", self.precision, PRECISIONS),
            "seed": check_seed(self.seed),
            "opponents": _names(self.opponents),
            "init": None if self.init is None else os.fspath(self.init),
            **{name: whole_number(name, getattr(self, name), *span) for name, span in _WHOLE.items()},
            **{name: real_number(name, getattr(self, name), *span) for name, span in _REAL.items()},
        }
        if self.table_sizes is not None:
            checked["table_sizes"] = (
                tuple(whole_number("a table size", size, 2, 6) for size in self.table_sizes) or None
            )
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        if self.num_envs * self.n_steps > MAX_ROLLOUT:
            raise ValueError(
                f"num_envs={self.num_envs:,} times n_steps={self.n_steps:,} is over the limit of "
                f"{MAX_ROLLOUT:,} decisions held in memory at once"
            )
        for rules in games_by_rules(self):  # The deck and the opponents must suit every table.
            as_opponents(self.opponents, rules, lambda name, _: name)


def _names(opponents: Any) -> str | tuple[str, ...] | None:
    if opponents is None:
        return None
    names = opponents if isinstance(opponents, list | tuple) else [opponents]
    if not names or not all(isinstance(name, str | os.PathLike) for name in names):
        raise ValueError(f"opponents must be names or paths, which a run can store, not {opponents!r}")
    return os.fspath(names[0]) if len(names) == 1 else tuple(map(os.fspath, names))


def games_by_rules(config: TrainConfig) -> dict[Rules, int]:
    """The games to play at once at each table. A short run plays fewer, to still make ten updates."""
    sizes = config.table_sizes or (config.rules.players,)
    games = min(config.num_envs, config.steps // (LEAST_UPDATES * config.n_steps))
    each = max(games // len(sizes), 1)
    return {replace(config.rules, players=size): each * sizes.count(size) for size in sorted(set(sizes))}


def is_recurrent(config: TrainConfig) -> bool:
    return config.memory == "none" if config.network == "auto" else config.network == "recurrent"


def agents_named(config: TrainConfig) -> list[str]:
    opponents = [config.opponents] if isinstance(config.opponents, str) else config.opponents or []
    return [*opponents, *([config.init] if config.init else [])]


def rename_agents(config: TrainConfig, rename: Callable[[str], str]) -> TrainConfig:
    opponents = [rename(name) for name in agents_named(replace(config, init=None))]
    return replace(config, opponents=opponents or None, init=config.init and rename(config.init))
