"""The rules and memory of a measurement: what the user gave, and else what the agents were trained for."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from tsap_agents._players.names import SEARCHING, SHIPPED, built_in, label_of, locate, names_code, spelling
from tsap_agents._players.stored import is_checkpoint, is_model, is_ours, read_agent_file
from tsap_agents._players.trust import NO_TRUST, Trust
from tsap_agents.networks._imports import import_name
from tsap_env import Memory, Rules
from tsap_env._support.language import Message

Settings = dict[str, Any]

_MEMORIES = "memory", "opponent_memory"
_TARGETS = "target_points", "target_wins"
_NOTICE = "playing with {settings}, as {agent} was trained"
_DISAGREEMENT = (
    "{first} was trained for {name}={first_value}, and {second} for {name}={second_value}. "
    "Choose with {flag}, or in Python with {name}="
)


class Conditions(NamedTuple):
    """The rules and the memory settings of some games. The fields are keywords of `evaluate`."""

    rules: Rules = Rules()
    memory: str = "perfect"
    opponent_memory: str = "perfect"

    def settings(self) -> Settings:
        return _rule_settings(self.rules) | {"memory": self.memory, "opponent_memory": self.opponent_memory}

    def changes(self) -> Settings:
        """The settings that differ from the standard game's."""
        return _nonstandard(self.settings())

    def __str__(self) -> str:
        return _in_words(self.changes()) or "standard"


def _to_stderr(notice: Message) -> None:
    print(f"tsap: {notice}", file=sys.stderr)


def choose_conditions(
    agents: Sequence[Any],
    opponents: Sequence[Any],
    rules: Rules | None,
    rule_fields: Mapping[str, Any],
    memory: str | None = None,
    opponent_memory: str | None = None,
    trust: Trust = NO_TRUST,
    say: Callable[[Message], None] = _to_stderr,
) -> Conditions:
    """Take each setting that the user did not give from the agents, and say so unless it is the standard.

    `agents` play under `memory`, and `opponents` under `opponent_memory`. None means that a setting was not
    given. With `rules`, every rule counts as given.

    Raises:
        ValueError: two agents were trained for different values of a setting that was not given.
    """
    given = _given_rules(rules, rule_fields)
    for name, setting in zip(_MEMORIES, (memory, opponent_memory), strict=True):
        if setting is not None:
            given[name] = str(Memory.parse(setting, name))

    trained = []
    for players, memory_name in zip((agents, opponents), _MEMORIES, strict=True):
        if rules is None or memory_name not in given:  # Otherwise no file need be read.
            for player in players:
                trained += _trained_for(player, memory_name, trust)
    settings = _agreed(trained, given, say) | given
    memories = [settings.pop(name, "perfect") for name in _MEMORIES]
    return Conditions(Rules.resolve(None, **settings), *memories)


def choose_rules(
    agents: Sequence[Any], rules: Rules | None, rule_fields: Mapping[str, Any], trust: Trust = NO_TRUST
) -> Rules:
    """`choose_conditions` for a function that does not choose the memory."""
    return choose_conditions(agents, (), rules, rule_fields, "perfect", "perfect", trust).rules


def _given_rules(rules: Rules | None, rule_fields: Mapping[str, Any]) -> Settings:
    if rules is not None or rule_fields.keys() - asdict(Rules()).keys():  # It names an unknown field.
        return asdict(Rules.resolve(rules, **rule_fields))
    # A game has at most one target, so the user's target replaces both. So does a game of one round.
    replaces_targets = rule_fields.keys() & _TARGETS or rule_fields.get("rounds") == 1
    return dict.fromkeys(_TARGETS if replaces_targets else ()) | dict(rule_fields)


def _agreed(trained: list[tuple[str, Settings]], given: Settings, say: Callable[[Message], None]) -> Settings:
    """The agents' settings that were not given. `trained` has each agent's label and settings."""
    chosen: Settings = {}
    chosen_by: dict[str, str] = {}
    notices = []
    for label, own in trained:
        for name in own:
            if name in chosen and chosen[name] != own[name]:
                first = {"first": chosen_by[name], "first_value": chosen[name]}
                second = {"second": label, "second_value": own[name]}
                flag = "--" + name.replace("_", "-")
                raise ValueError(Message(_DISAGREEMENT, name=name, flag=flag, **first, **second))
        new = {name: value for name, value in own.items() if name not in given and name not in chosen}
        chosen, chosen_by = chosen | new, chosen_by | dict.fromkeys(new, label)
        if changes := _nonstandard(new):
            notices.append(Message(_NOTICE, settings=_in_words(changes), agent=label))
    for notice in notices:
        say(notice)
    return chosen


def _trained_for(player: Any, memory_name: str, trust: Trust) -> list[tuple[str, Settings]]:
    """A label and the settings of each agent in a player. A baseline or a function has no settings."""
    if names_code(player):
        return _trained_for(import_name(str(player)), memory_name, trust)
    if hasattr(type(player), "_crossed_agents"):
        return [
            found for part in player._crossed_agents() for found in _trained_for(part, memory_name, trust)
        ]
    if not isinstance(player, str | os.PathLike):
        label, own = label_of(player), _settings_of(player)
    elif built_in(player) in SHIPPED:  # It plays under many rules.
        label, own = spelling(player), {"memory": read_agent_file(locate(player), trust).memory}
    elif built_in(player):
        label, own = spelling(player), {"memory": "perfect"} if built_in(player) == SEARCHING else {}
    else:
        label, own = spelling(player), _settings_of(read_agent_file(locate(player), trust))
    return [(label, {memory_name if name == "memory" else name: value for name, value in own.items()})]


def _settings_of(player: Any) -> Settings:
    if is_checkpoint(player):
        return _rule_settings(_main_game(player)) | {"memory": player.memory}
    if is_model(player):  # A stock model does not record its game, but a `SelfPlayPPO` does.
        config: Any = getattr(player, "config", None)
        if isinstance(getattr(config, "rules", None), Rules):
            return _rule_settings(_main_game(config)) | {"memory": config.memory}
    if not is_ours(player):
        return {}
    if hasattr(player, "agent_under_search"):
        return _settings_of(player.agent_under_search) | {"memory": "perfect"}
    # An open agent has the rules that it was opened for.
    own = {} if repr(player) in SHIPPED else _rule_settings(player.rules)
    origin = getattr(player, "_origin", None)
    return own | {"memory": origin[0].memory} if origin else own


def _main_game(trained: Any) -> Rules:
    """Of a checkpoint or a config: its `rules` if training played them, and else the first game it played."""
    sizes = trained.table_sizes or [trained.rules.players]
    games = [
        replace(trained.rules, **{"players": players} | _fixed(variant))
        for variant in trained.variants or [{}]
        for players in sizes
    ]
    return trained.rules if trained.rules in games else games[0]


def _fixed(variant: Mapping[str, Any]) -> Settings:
    return {name: value for name, value in dict(variant).items() if (name, value) != ("deck", "random")}


def _rule_settings(rules: Rules) -> Settings:
    """With None for a deck or a number of rounds that only spells out the default."""
    settings = asdict(rules)
    if rules.copies == Rules().copies:
        settings["deck"] = None
    if rules.round_limit == replace(rules, rounds=None).round_limit:
        settings["rounds"] = None
    return settings


def _nonstandard(settings: Settings) -> Settings:
    standard = Conditions().settings()
    return {name: value for name, value in settings.items() if value != standard[name]}


def _in_words(settings: Settings) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())
