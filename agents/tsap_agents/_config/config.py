"""The settings of a training run."""

import functools
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, TypeVar

from tsap_agents._config.variants import Variant, checked_variants, read_variants, share_games
from tsap_agents._players.names import label_of, names_code, spelling
from tsap_agents._support.readers import keywords, names, text, whole
from tsap_agents.networks._imports import is_import_name, name_of
from tsap_env import REWARDS, Memory, Rules
from tsap_env._support.checks import MAX_GAMES_AT_ONCE, check_seed, one_of, real_number, unknown, whole_number
from tsap_env.bots import as_opponents

Config = TypeVar("Config", bound=type)

BUILT_IN_NETWORKS = ("auto", "feedforward", "recurrent")
NETWORKS = (*BUILT_IN_NETWORKS, "mlp", "gru", "lstm", "transformer")
OBJECTIVES = ("ppo", "mmd", "magnet")
PRECISIONS = ("auto", "float32", "bfloat16")
MAX_STEPS = 10**13
MAX_ROLLOUT = 2**21  # Decisions held at once: up to 3 KiB each.
MAX_MINIBATCH = 2**16
LEAST_UPDATES = 10
CODE_SETTINGS = ("network", "objective", "shaped_reward", "next_opponents")

# What the first release did where there is now a setting. Whatever it stored is read with these.
RELEASE_1_DEFAULTS: dict[str, Any] = {
    "features": "basic",
    "optimizer": "adam",
    "muon_scale": 2.0,  # Adam ignores it. Stored sweep jobs are named by their departures from these.
    "sure_share": 1.0,
    "average_showdowns": False,
    "final_learning_rate": 0.0,
    "vf_coef": 0.5,
    "subtract_luck": False,
    "objective": "ppo",
    "max_grad_norm": 0.5,
    "curve_exploitability": False,
    "processes": 1,
}

_CHAMPIONS = {1: "champion-v1", 2: "champion-v2"}  # By the format version of the release that had it.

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

_PLAYERS = ("opponents", "curve_opponents")
_WHOLE = {
    "steps": (1, MAX_STEPS),
    "num_envs": (1, MAX_GAMES_AT_ONCE),
    "n_steps": (8, 4_096),
    "batch_size": (1, MAX_MINIBATCH),
    "n_epochs": (1, 100),
    "threads": (1, 256),
    "processes": (1, 4_096),
    "width": (8, 2_048),
    "slot_width": (4, 256),
}
_REAL = {
    "learning_rate": (0, 1),
    "final_learning_rate": (0, 1),
    "vf_coef": (0, 100),
    "ent_coef": (0, 10),
    "final_ent_coef": (0, 10),
    "self_play": (0, 1),
    "gamma": (0, 1),
    "gae_lambda": (0, 1),
    "clip_range": (0, 1),
    "muon_scale": (0, 100),
    "sure_share": (0.01, 1),
    "max_grad_norm": (1e-9, 1e9),
}


def setting(default: Any, meaning: str, reader: Callable[[Any], Any] | None = None) -> Any:
    """Values that need a reader of their own may be unhashable, so they are left out of the hash."""
    if reader is None:
        return field(default=default, metadata={"help": meaning})
    return field(default=default, hash=False, metadata={"help": meaning, "reader": reader})


# ruff: noqa: RUF009 (`setting` returns a field)
def _taking_rule_keywords(config_class: Config) -> Config:
    """Let the constructor take `players=4` and the like, which are no fields of its own."""
    construct, own = config_class.__init__, [one.name for one in fields(config_class)]  # type: ignore[misc]
    rule_names = [one.name for one in fields(Rules)]

    @functools.wraps(construct)
    def __init__(self: Any, *arguments: Any, **settings: Any) -> None:
        for name in settings.keys() - {*own, *rule_names}:
            raise TypeError(unknown("setting", name, own + rule_names))
        if named := {name: settings.pop(name) for name in rule_names if name in settings}:
            settings["rules"] = Rules.resolve(settings.get("rules"), **named)
        construct(self, *arguments, **settings)

    config_class.__init__ = __init__  # type: ignore[misc]
    return config_class


@_taking_rule_keywords
@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The settings of `train`. Every field but `rules` is also a flag of `tsap train` and a config key.

    `tsap train --help` describes each. From Python, some take objects as well as names.

    Attributes:
        rules: those of the games, and of the learning curve. Their fields may be given as keywords instead.
        opponents: one agent, or a list clockwise: names, paths, or anything that `evaluate` takes.
        network: ours, as "auto", "feedforward" or "recurrent"; a stock one, "mlp", "gru", "lstm" or
            "transformer"; a `Network` subclass; or its "module:Class".
        network_options: keywords for that class's constructor, in values that JSON can hold.
        objective: "ppo", "mmd", "magnet", or your own, itself or as "module:name": `function(batch)` gets an
            `objectives.Minibatch`, and returns the terms of the whole loss by name, each [rows]. A class is
            built first; if it takes `network`, it gets a frozen copy, and a run saves its `state_dict`.
        objective_options: keywords for that function or class, in values that JSON can hold.
        variants: dicts of changes to `rules`, each played at each of `table_sizes` unless it names
            `players`. With `"deck": "random"`, a new deck is drawn every few rollouts.
        shaped_reward: `function(step)`, called after each step. What it returns is added to the rewards:
            [games] for the seats that moved, or [games, players]. `step` has the `rules`, and for each game
            the movers' `seats`, `knowledge` and `actions`, the true `hands` and `next_hands`, `new_rounds`,
            `rewards` and `dones`.
        next_opponents: `function(model, rules)`, called before each rollout for each of the rules in play.
            It returns what `opponents` takes, such as a `model.snapshot(rules)`, or None to keep them.

    Raises:
        ValueError: a setting is out of range, or two do not go together.

    Example:
        >>> TrainConfig(steps=20_000_000, variants=[{}, {"open_cards": True}, {"target_points": 100}])
    """

    rules: Rules = field(default_factory=Rules)
    memory: str = setting("perfect", "the learner's memory: perfect, forget:P or none")
    opponent_memory: str = setting("perfect", "the memory of the opponents")
    reward: str = setting("win", "win or margin")
    opponents: Any = setting(None, "fixed opponents, one or a list clockwise; else self-play", names)
    next_opponents: Any = setting(None, "module:function that chooses the opponents of each rollout", text)
    shaped_reward: Any = setting(None, "module:function whose result is added to each step's rewards", text)
    self_play: float = setting(0.0, "with opponents, the share of games that are still self-play")
    table_sizes: Sequence[int] | None = setting(
        None, "player counts to share the games among, such as 2,2,3,4"
    )
    variants: Sequence[Mapping[str, Any]] | None = setting(
        None,
        "changes to the rules to share the games among, such as '{}, {open_cards = true}'",
        read_variants,
    )
    steps: int = setting(15_000_000, "decisions to learn from")
    seed: int = setting(0, "the source of all chance")
    init: str | None = setting(None, "a trained agent whose network and weights to start from")
    network: Any = setting(
        "auto",
        "ours: feedforward, recurrent, or auto (recurrent under memory none); mlp, gru, lstm, transformer; "
        "or module:Class",
        text,
    )
    network_options: Mapping[str, Any] | None = setting(
        None, "keywords for the network's class, such as layers=2,cell=gru", keywords
    )
    objective: Any = setting("ppo", "the loss: ppo, mmd, magnet or module:name", text)
    objective_options: Mapping[str, Any] | None = setting(
        None, "keywords for the objective, such as kl_coef=0.1", keywords
    )
    features: str = setting("full", "the built-in network's inputs: full, or basic as in champion-v1")
    width: int = setting(80, "units in the network's shared layers")
    slot_width: int = setting(16, "units that describe one slot")
    num_envs: int = setting(1_024, "games played at once")
    n_steps: int = setting(32, "steps of each game between updates")
    batch_size: int = setting(2_048, "decisions in a minibatch")
    n_epochs: int = setting(1, "passes over each rollout")
    learning_rate: float = setting(5e-3, "Adam's rate at the start")
    final_learning_rate: float = setting(0.0, "Adam's rate at the end")
    optimizer: str = setting("muon", "muon for the hidden matrices and Adam for the rest, or adam for all")
    muon_scale: float = setting(1.2, "Muon's rate, as a multiple of learning_rate")
    sure_share: float = setting(
        0.1, "the share of its near-certain decisions that a feed-forward network trains on; 1 is all"
    )
    average_showdowns: bool = setting(
        True, "learn from a round's expected worth: averaged over the specials' replacements and later rounds"
    )
    subtract_luck: bool = setting(True, "in training, take each card's luck off the rewards")
    ent_coef: float = setting(0.1, "the entropy bonus at the start")
    final_ent_coef: float = setting(0.025, "the entropy bonus at the end")
    vf_coef: float = setting(3.0, "the weight of the value's loss")
    gamma: float = setting(1.0, "the discount per decision")
    gae_lambda: float = setting(0.9, "the lambda of GAE")
    clip_range: float = setting(0.2, "PPO's clip range")
    max_grad_norm: float = setting(0.5, "a longer gradient is shortened to this norm")
    target_kl: float | None = setting(None, "end an update once the policy has moved by 1.5 times this KL")
    curve_opponents: str | Sequence[str] | None = setting(
        None, "the learning curve's opponents (default: the fixed opponents, else counter)", names
    )
    curve_games: int | None = setting(
        None, "games for each point of the learning curve (default: steps / 1000)", whole
    )
    curve_exploitability: bool = setting(
        False, "on a small game, add the sampled policy's exact exploitability to the learning curve"
    )
    processes: int = setting(1, "processes that share the games and the gradient; give each a core")
    threads: int = setting(1, "CPU threads of each process; they help only a wide network")
    device: str = setting("cpu", "a torch device, such as cuda")
    precision: str = setting(
        "auto", "float32, bfloat16, or auto: bfloat16 from a width of 256, on a CPU that has it"
    )

    def __post_init__(self) -> None:
        rules = Rules.resolve(self.rules)
        checked: dict[str, Any] = {
            "rules": rules,
            "memory": str(Memory.parse(self.memory)),
            "opponent_memory": str(Memory.parse(self.opponent_memory, "opponent_memory")),
            "reward": one_of("reward", self.reward, REWARDS),
            "network": _network(self.network),
            "objective": _objective(self.objective),
            **{
                name: _options(name, getattr(self, name)) for name in ("network_options", "objective_options")
            },
            "features": one_of("features", self.features, ("full", "basic")),
            "optimizer": one_of("optimizer", self.optimizer, ("muon", "adam")),
            "precision": one_of("precision", self.precision, PRECISIONS),
            "seed": check_seed(self.seed),
            "variants": checked_variants(self.variants, rules),
            "init": None if self.init is None else spelling(self.init),
            **{name: _players(name, getattr(self, name)) for name in _PLAYERS},
            **{name: _hook(name, getattr(self, name)) for name in ("shaped_reward", "next_opponents")},
            **{name: whole_number(name, getattr(self, name), *span) for name, span in _WHOLE.items()},
            **{name: real_number(name, getattr(self, name), *span) for name, span in _REAL.items()},
        }
        if self.table_sizes is not None:
            checked["table_sizes"] = (
                tuple(whole_number("a table size", size, 2, 6) for size in self.table_sizes) or None
            )
        if self.target_kl is not None:
            checked["target_kl"] = real_number("target_kl", self.target_kl, 1e-12, 1e9)
        if self.curve_games is not None:
            checked["curve_games"] = whole_number("curve_games", self.curve_games, 2, 10**8)
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        self._check_together()

    @classmethod
    def for_response(cls, **settings: Any) -> "TrainConfig":
        """A config with the defaults of `tsap exploit`, which suit a start from a trained agent's weights.

        Args:
            **settings: as for the constructor. With `n_steps`, `num_envs` has its usual default.

        Example:
            >>> TrainConfig.for_response(players=3, seed=1)
        """
        return cls(**with_response_defaults(settings))

    def _check_together(self) -> None:
        for name in "average_showdowns", "subtract_luck", "curve_exploitability":
            if not isinstance(getattr(self, name), bool):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if self.num_envs * self.n_steps > MAX_ROLLOUT * self.processes:
            raise ValueError(
                f"num_envs={self.num_envs:,} times n_steps={self.n_steps:,} is over the limit of "
                f"{MAX_ROLLOUT:,} decisions that a process holds at once"
            )
        for variant in games_by_variant(self):  # The deck and the opponents must suit every table.
            as_opponents(self.opponents, variant.rules, lambda player, _: player)
        as_opponents(self.curve_opponents, self.rules, lambda player, _: player)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(RELEASE_1_DEFAULTS | state)
        if "objective" not in state:  # Stored by an earlier release.
            version = 2 if "features" in state else 1
            vars(self).update(vars(rename_agents(self, lambda name: frozen_name(name, version))))


def frozen_name(name: str, version: int = 1) -> str:
    """What an agent that a file of this format version names is called today: its champion is frozen."""
    return _CHAMPIONS.get(version, name) if name.strip().lower() == "champion" else name


def with_response_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    shape = {"num_envs": TrainConfig.num_envs} if "n_steps" in settings else {}
    return RESPONSE_DEFAULTS | shape | dict(settings)


def _network(network: Any) -> Any:
    if isinstance(network, type):
        return network
    if hasattr(network, "forward"):
        raise ValueError(f"network must be the class {type(network).__name__}, not an instance of it")
    if is_import_name(network):
        return network.strip()
    try:
        return one_of("network", network, NETWORKS)
    except ValueError as error:
        raise ValueError(f"{error}, a subclass of tsap_agents.Network, or its module:Class") from None


def _objective(objective: Any) -> Any:
    if callable(objective) or is_import_name(objective):
        return objective.strip() if isinstance(objective, str) else objective
    try:
        return one_of("objective", objective, OBJECTIVES)
    except ValueError as error:
        raise ValueError(f"{error}, a function of yours, or its module:name") from None


def _options(name: str, options: Any) -> dict[str, Any] | None:
    """As a checkpoint will give them back, so that the network is built the same then."""
    try:
        if options is None or (isinstance(options, Mapping) and all(isinstance(key, str) for key in options)):
            return json.loads(json.dumps(dict(options or {}), allow_nan=False)) or None
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be a dict of numbers, text, flags and lists, not {options!r}")


def _hook(name: str, hook: Any) -> Any:
    if hook is None or callable(hook) or is_import_name(hook):
        return hook
    raise ValueError(f"{name} must be a function, or its module:name, not {hook!r}")


def _listed(players: Any) -> list[Any]:
    return [] if players is None else list(players) if isinstance(players, list | tuple) else [players]


def _players(name: str, players: Any) -> Any:
    if players is None:
        return None
    given = [spelling(one) if isinstance(one, os.PathLike) else one for one in _listed(players)]
    if not given or not all(
        isinstance(one, str) or callable(one) or hasattr(one, "act") or hasattr(one, "predict")
        for one in given
    ):
        raise ValueError(f"{name} must be names, paths or agents, not {players!r}")
    return given[0] if len(given) == 1 else tuple(given)


def games_by_variant(config: TrainConfig) -> dict[Variant, int]:
    """The games to play at once under each variant. A short run plays fewer, to still make ten updates."""
    games = min(config.num_envs, config.steps // (LEAST_UPDATES * config.n_steps))
    return share_games(games, config.rules, config.table_sizes, config.variants)


def is_recurrent(config: TrainConfig) -> bool:
    """Whether a new built-in network would be."""
    return config.memory == "none" if config.network == "auto" else config.network == "recurrent"


def _is_name(player: Any) -> bool:
    return isinstance(player, str) and not names_code(player) and not is_lost(player)


def is_lost(player: Any) -> bool:
    """Whether a stored config has only a note of what was an object."""
    return isinstance(player, str) and player.startswith("<") and player.endswith(">")


def rename_agents(config: TrainConfig, rename: Callable[[str], str]) -> TrainConfig:
    """Change the built-in names and the paths, and leave code and objects alone."""
    changes: dict[str, Any] = {
        name: [rename(one) if _is_name(one) else one for one in _listed(getattr(config, name))] or None
        for name in _PLAYERS
    }
    return replace(config, init=config.init and rename(config.init), **changes)


def plain_settings(config: TrainConfig) -> dict[str, Any]:
    """The settings and the rules' fields, as a file can hold them. TOML has no null, so None is left out."""
    settings = asdict(config.rules) | {one.name: getattr(config, one.name) for one in fields(config)}
    del settings["rules"]
    for name in CODE_SETTINGS:
        if callable(settings[name]):
            settings[name] = name_of(settings[name])
    for name in _PLAYERS:
        noted = [one if isinstance(one, str) else f"<{label_of(one)}>" for one in _listed(settings[name])]
        settings[name] = _players(name, noted or None)
    return {name: value for name, value in settings.items() if value is not None}
