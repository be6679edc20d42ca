"""The settings of a training."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from tsap_agents._config.fields import (
    agent_name,
    agents,
    checked,
    choice,
    code,
    json_options,
    memory_setting,
    player_counts,
    setting,
)
from tsap_agents._config.variants import Variant, checked_variants, read_variants, share_games
from tsap_agents._migrations.settings import upgrade_pickled_config
from tsap_agents._support.readers import keywords, names, text
from tsap_env import REWARDS, Rules
from tsap_env._support.checks import MAX_GAMES_AT_ONCE, MAX_SEED, unknown
from tsap_env._support.files import check_version
from tsap_env.bots import as_opponents

Config = TypeVar("Config", bound=type)

CONFIG_VERSION = 4
BUILT_IN_NETWORKS = ("auto", "feedforward", "recurrent")
NETWORKS = (*BUILT_IN_NETWORKS, "mlp", "gru", "lstm", "mingru", "lru", "deltanet", "transformer")
CODE_SETTINGS = ("network", "objective", "shaped_reward", "next_opponents")
_MAX_ROLLOUT = 2**21  # Decisions that a process holds at once: up to 3 KiB each.
_LEAST_UPDATES = 10

# Gentler than training from nothing, and with less trust in the values, whose errors hide small gains.
RESPONSE_DEFAULTS: dict[str, Any] = {
    "steps": 15_000_000,
    "num_envs": 2_048,
    "batch_size": 4_096,
    "learning_rate": 1.5e-3,
    "muon_scale": 1.0,
    "gae_lambda": 0.95,
    "ent_coef": 0.05,
    "final_ent_coef": 0.005,
}


def _taking_rule_keywords(config_class: Config) -> Config:
    """Let the constructor take the fields of `Rules`, such as `players=4`."""
    construct = config_class.__init__  # type: ignore[misc]
    rule_names = [declared.name for declared in fields(Rules)]
    valid = [declared.name for declared in fields(config_class)] + rule_names

    @functools.wraps(construct)
    def __init__(self: Any, *arguments: Any, **settings: Any) -> None:
        if mistyped := [name for name in settings if name not in valid]:
            raise TypeError(unknown("setting", mistyped[0], valid))
        if changes := {name: settings.pop(name) for name in rule_names if name in settings}:
            settings["rules"] = Rules.resolve(settings.get("rules"), **changes)
        construct(self, *arguments, **settings)

    config_class.__init__ = __init__  # type: ignore[misc]
    return config_class


# ruff: noqa: RUF009 (`setting` returns a field)
@_taking_rule_keywords
@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The settings of `train`. Every field but `rules` is also a flag of `tsap train` and a config key.

    `tsap train --help` describes each setting. In Python, those below take objects as well as names.

    Attributes:
        rules: the rules of the games and of the learning curve. You can pass their fields as keywords.
        opponents: one agent, or a list in clockwise order: names, paths, or anything that `evaluate` takes.
        network: the built-in network, as "auto", "feedforward" or "recurrent"; a stock network, "mlp", "gru",
            "lstm", "mingru", "lru", "deltanet" or "transformer"; a subclass of `Network`; or its
            "module:Class".
        network_options: keywords for the network's constructor. JSON must be able to hold their values.
        objective: "ppo", "mmd", "magnet", or your own function or its "module:name". `function(batch)` gets
            an `objectives.Minibatch`. It returns all terms of the loss by name, each with a number for every
            row. A class is built first. If its constructor takes `network`, it gets a frozen copy. A run
            saves the object's `state_dict`.
        objective_options: keywords for that function or class. JSON must be able to hold their values.
        variants: dicts of changes to `rules`. Each is played at each of `table_sizes`, unless it names
            `players`. With `"deck": "random"`, a new deck is drawn every few rollouts.
        shaped_reward: `function(step)`, which is called after each step. Its result is added to the rewards,
            and has the shape [games] for the seats that moved, or [games, players]. `step` has the `rules`,
            and for each game the movers' `seats`, `knowledge` and `actions`, the true `hands` and
            `next_hands`, `new_rounds`, `rewards` and `dones`.
        next_opponents: `function(model, rules)`, which is called before each rollout for each of the rules in
            play. It returns what `opponents` takes, such as `model.snapshot(rules)`, or None to keep them.

    Raises:
        ValueError: a setting is out of range, or two settings do not go together.

    Example:
        >>> TrainConfig(steps=20_000_000, variants=[{}, {"open_cards": True}, {"target_points": 100}])
    """

    # The games
    rules: Rules = field(default_factory=Rules)
    memory: str = setting("perfect", "the learner's memory: perfect, forget:P or none", check=memory_setting)
    opponent_memory: str = setting("perfect", "the opponents' memory", check=memory_setting)
    reward: str = setting("win", "win or margin", check=choice(*REWARDS))
    opponents: Any = setting(
        None, "fixed opponents, one or a list clockwise (default: self-play)", check=agents, read=names
    )
    sample_opponents: bool = setting(
        False, "trained opponents draw their moves from their policy, and do not take the likeliest"
    )
    next_opponents: Any = setting(
        None, "a module:function that chooses each rollout's opponents", check=code("a function"), read=text
    )
    shaped_reward: Any = setting(
        None, "a module:function whose result is added to the rewards", check=code("a function"), read=text
    )
    self_play: float = setting(0.0, "with opponents, the share of games that are still self-play", ge=0, le=1)
    table_sizes: Sequence[int] | None = setting(
        None, "numbers of players to share the games among, such as 2,2,3,4", check=player_counts
    )
    variants: Sequence[Mapping[str, Any]] | None = setting(
        None,
        "changes to the rules to share the games among, such as '{}, {open_cards = true}'",
        check=lambda name, value: value,  # They are checked against the rules, below.
        read=read_variants,
    )
    steps: int = setting(15_000_000, "the number of decisions to learn from", ge=1, le=10**13)
    seed: int = setting(0, "the seed of all random choices", ge=0, le=MAX_SEED)

    # The network and its loss
    init: str | None = setting(None, "a trained agent whose network to start from", check=agent_name)
    network: Any = setting(
        "auto",
        "built in: feedforward, recurrent, or auto (recurrent under memory none); "
        "stock: mlp, gru, lstm, mingru, lru, deltanet or transformer; or your own module:Class",
        check=code("a subclass of tsap_agents.Network", *NETWORKS),
        read=text,
    )
    network_options: Mapping[str, Any] | None = setting(
        None, "keywords for the network's class, such as layers=2,cell=gru", check=json_options, read=keywords
    )
    objective: Any = setting(
        "ppo",
        "the loss: ppo, mmd, magnet, or your own module:name",
        check=code("a function of yours", "ppo", "mmd", "magnet"),
        read=text,
    )
    objective_options: Mapping[str, Any] | None = setting(
        None, "keywords for the objective, such as kl_coef=0.1", check=json_options, read=keywords
    )
    features: str = setting(
        "full",
        "the built-in network's inputs: full, or basic like champion-v1",
        check=choice("full", "basic"),
    )
    width: int = setting(80, "units in the built-in network's shared layers", ge=8, le=2_048)
    slot_width: int = setting(16, "units that describe one slot", ge=4, le=256)

    # The updates
    num_envs: int = setting(1_024, "games that are played at once", ge=1, le=MAX_GAMES_AT_ONCE)
    n_steps: int = setting(32, "steps of each game between updates", ge=8, le=4_096)
    batch_size: int = setting(2_048, "decisions in a minibatch", ge=1, le=2**16)
    n_epochs: int = setting(1, "passes over each rollout", ge=1, le=100)
    learning_rate: float = setting(5e-3, "Adam's learning rate at the start", ge=0, le=1)
    final_learning_rate: float = setting(0.0, "Adam's learning rate at the end", ge=0, le=1)
    optimizer: str = setting(
        "muon", "muon (for the hidden matrices, with Adam for the rest) or adam", check=choice("muon", "adam")
    )
    muon_scale: float = setting(1.2, "Muon's learning rate, as a multiple of Adam's", ge=0, le=100)
    sure_share: float = setting(
        0.1, "the share of its near-certain decisions that a feed-forward network trains on", ge=0.01, le=1
    )
    average_showdowns: bool = setting(
        True, "reward a round's expected result, averaged over the unseen cards and the later rounds"
    )
    subtract_luck: bool = setting(True, "take the luck of each card off the rewards")
    normalize_advantage: bool = setting(True, "normalize the advantages in each minibatch")
    ent_coef: float = setting(0.1, "the entropy bonus at the start", ge=0, le=10)
    final_ent_coef: float = setting(0.025, "the entropy bonus at the end", ge=0, le=10)
    vf_coef: float = setting(3.0, "the weight of the value loss", ge=0, le=100)
    gamma: float = setting(1.0, "the discount for each decision", ge=0, le=1)
    gae_lambda: float = setting(0.9, "the lambda of generalized advantage estimation", ge=0, le=1)
    clip_range: float = setting(0.2, "PPO's clip range for the policy", ge=0, le=1)
    clip_range_vf: float | None = setting(None, "PPO's clip range for the values", gt=0, le=100)
    max_grad_norm: float = setting(0.5, "a longer gradient is shortened to this norm", gt=0, le=1e9)
    target_kl: float | None = setting(
        None, "end an update once the policy has moved by 1.5 times this KL divergence", gt=0, le=1e9
    )

    # The learning curve
    curve_opponents: str | Sequence[str] | None = setting(
        None, "the curve's opponents (default: the fixed opponents, else counter)", check=agents, read=names
    )
    curve_games: int | None = setting(
        None, "games for each point of the learning curve (default: steps / 1000)", ge=2, le=10**8
    )
    curve_exploitability: bool = setting(
        False, "on a small game, add the sampled policy's exact exploitability to the learning curve"
    )

    # The hardware
    processes: int = setting(1, "processes that share the training; give each a core", ge=1, le=4_096)
    threads: int = setting(1, "CPU threads of each process; they help only a wide network", ge=1, le=256)
    device: str = setting("cpu", "a torch device, such as cuda", check=lambda name, value: str(value))
    precision: str = setting(
        "auto",
        "float32, bfloat16, or auto: bfloat16 from a width of 256, on a CPU with AVX-512 BF16",
        check=choice("auto", "float32", "bfloat16"),
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", Rules.resolve(self.rules))
        for declared in SETTINGS:
            object.__setattr__(self, declared.name, checked(declared, getattr(self, declared.name)))
        object.__setattr__(self, "variants", checked_variants(self.variants, self.rules))
        if self.num_envs * self.n_steps > _MAX_ROLLOUT * self.processes:
            raise ValueError(
                f"num_envs={self.num_envs:,} times n_steps={self.n_steps:,} is over the limit of "
                f"{_MAX_ROLLOUT:,} decisions that a process holds at once"
            )
        for variant in games_by_variant(self):  # The deck and the opponents must suit every table.
            as_opponents(self.opponents, variant.rules, lambda player, _: player)
        as_opponents(self.curve_opponents, self.rules, lambda player, _: player)

    @classmethod
    def for_response(cls, **settings: Any) -> "TrainConfig":
        """A config with the defaults of `tsap exploit`, which suit a start from a trained agent's weights.

        Args:
            **settings: as for the constructor. If you give `n_steps`, `num_envs` has its usual default.

        Example:
            >>> TrainConfig.for_response(players=3, seed=1)
        """
        return cls(**with_response_defaults(settings))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"format_version": CONFIG_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_version(state.get("format_version", 1), CONFIG_VERSION, "the pickled TrainConfig")
        state = upgrade_pickled_config(state)
        for declared in fields(self):
            object.__setattr__(self, declared.name, state.get(declared.name, declared.default))


SETTINGS = [declared for declared in fields(TrainConfig) if declared.name != "rules"]


def require_config(config: Any) -> TrainConfig:
    if not isinstance(config, TrainConfig):
        raise TypeError(f"config must be a TrainConfig, such as TrainConfig(steps=1_000_000), not {config!r}")
    return config


def changed(config: TrainConfig, **values: Any) -> TrainConfig:
    """Like `dataclasses.replace`, without the checks. It is for values that change at every update."""
    twin = object.__new__(TrainConfig)
    vars(twin).update(vars(config), **values)
    return twin


def with_response_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    shape = {"num_envs": TrainConfig.num_envs} if "n_steps" in settings else {}
    return RESPONSE_DEFAULTS | shape | dict(settings)


def games_by_variant(config: TrainConfig) -> dict[Variant, int]:
    """The games to play at once under each variant. A short run plays fewer, to still make ten updates."""
    games = min(config.num_envs, config.steps // (_LEAST_UPDATES * config.n_steps))
    return share_games(games, config.rules, config.table_sizes, config.variants)


def is_recurrent(config: TrainConfig) -> bool:
    """Whether a new built-in network for this config has a memory of its own."""
    return config.memory == "none" if config.network == "auto" else config.network == "recurrent"
