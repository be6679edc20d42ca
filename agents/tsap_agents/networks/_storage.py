"""Checkpoints: weights as safetensors, described by a JSON file of the same name. Neither can run code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._migrations.checkpoints import upgrade_checkpoint
from tsap_agents._support.tensors import read_tensors, write_tensors
from tsap_agents.networks._generator import seeded
from tsap_agents.networks._imports import name_of
from tsap_agents.networks._network import (
    SEED_OPTION,
    Network,
    build,
    load_weights,
    network_class,
    uncompiled,
    weights_of,
)
from tsap_agents.networks._random_decks import is_like_a_random_deck
from tsap_agents.networks._reference import gives_outputs, reference_outputs
from tsap_agents.networks._slot_network import SlotNetwork
from tsap_agents.networks._stock import STOCK_NETWORKS
from tsap_env import Memory, Rules
from tsap_env._support.files import parse_document, read_text, write_atomically

_FORMAT = "tsap-checkpoint"
_VERSION = 4
# Our own classes, which need no trust, by the names that checkpoints have for them.
_KINDS: list[type[Network]] = [SlotNetwork, *STOCK_NETWORKS.values()]
_BUILT_IN = {f"tsap_agents.networks:{kind.__name__}": kind for kind in _KINDS}
_NAMES = {kind: name for name, kind in _BUILT_IN.items()}
# A network that was trained on two values of these rules is taken to know those between them.
_RANGES = ("rounds", "target_points", "target_wins", "wrong_call_penalty", "max_turns", "earliest_call")


class Checkpoint(NamedTuple):
    """A network, and the games that it was trained for. Each of `variants` holds changes to `rules`."""

    network: Network
    rules: Rules
    table_sizes: tuple[int, ...]
    memory: str
    reward: str
    variants: tuple[Mapping[str, Any], ...] = ()

    def differences(self, rules: Rules, memory: str | None = None) -> list[tuple[str, Any, Any]]:
        """The settings that training never met: each one's name, its values then, and its value now."""
        games, any_deck = [], False
        for variant in self.variants or ({},):
            changes = {name: value for name, value in variant.items() if (name, value) != ("deck", "random")}
            games.append(_rule_values(replace(self.rules, **changes)))
            any_deck |= len(changes) < len(variant)
        met = {name: list(dict.fromkeys(game[name] for game in games)) for name in games[0]}
        met["players"] = list(self.table_sizes)
        met["memory"] = [self.memory]
        given = _rule_values(rules) | {"memory": self.memory if memory is None else str(Memory.parse(memory))}
        if any_deck and is_like_a_random_deck(rules):
            del met["deck"]
        elif any_deck:
            met["deck"].append("random decks near it")
        return [
            (name, _described(name, values), given[name])
            for name, values in met.items()
            if not _is_covered(name, given[name], values)
        ]


def _rule_values(rules: Rules) -> dict[str, Any]:
    """Each rule by name, with the default deck and number of rounds written out."""
    plain = {field.name: getattr(rules, field.name) for field in fields(rules)}
    return plain | {"deck": rules.copies, "rounds": rules.round_limit}


def _described(name: str, met: list[Any]) -> Any:
    numbers = [value for value in met if value is not None]
    if name in _RANGES and len(numbers) > 1:
        span = f"{min(numbers)} to {max(numbers)}"
        return f"None or {span}" if None in met else span
    return met[0] if len(met) == 1 else " or ".join(map(str, met))


def _is_covered(name: str, value: Any, met: list[Any]) -> bool:
    numbers = [number for number in met if number is not None]
    if name in _RANGES and value is not None and numbers:
        return min(numbers) <= value <= max(numbers)
    return value in met


def describe(network: Network) -> dict[str, Any]:
    """What `rebuild` needs, as plain values."""
    kind = type(uncompiled(network))
    name = _NAMES.get(kind) or name_of(kind)
    return {"class": name, "options": network._options, "rules": asdict(network.rules)}


def class_in(
    description: Mapping[str, Any], what: str, network: type[Network] | str | None, trust: bool
) -> type[Network]:
    """Find the class that a file names. It is imported only if the user trusts the file."""
    name = description["class"]
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if network is None and not trust:
        raise ValueError(
            f"{what} needs the class {name}, and importing that can run any code. If you trust the file, say "
            "so with --trust or trust=True, or name the class with --network or load(path, network=TheClass)"
        )
    return network_class(network or name)


def rebuild(kind: type[Network], description: Mapping[str, Any], default_seed: int = 0) -> Network:
    """Build a described network with fresh weights. The global generator is left as it was."""
    with seeded(description["options"].get(SEED_OPTION, default_seed)):
        return build(kind, Rules.resolve(None, **description["rules"]), description["options"])


def checked_outputs(network: Network) -> dict[str, Any]:
    """The outputs to store with a network's weights. Raises `ValueError` if loading would not give them."""
    kind, outputs = type(uncompiled(network)), reference_outputs(network)
    try:
        loaded = rebuild(kind, json.loads(json.dumps(describe(network))))
    except TypeError as error:
        raise ValueError(f"{kind.__name__} cannot be saved: its options must fit JSON ({error})") from None
    load_weights(loaded, weights_of(network), "the network that is being saved")
    if not gives_outputs(loaded, outputs):
        raise ValueError(
            f"{kind.__name__} cannot be saved: built again and given its state_dict(), it has other outputs. "
            "Use register_buffer for whatever changes in training or is drawn outside torch, and add hooks "
            "and layers in the constructor"
        )
    return outputs


def check_outputs(network: Network, outputs: Mapping[str, Any], what: str) -> None:
    """Refuse a loaded network that does not give the `outputs` that were stored with its weights."""
    if not gives_outputs(network, outputs):
        raise ValueError(
            f"{what} was saved from other code: with its weights, {name_of(type(network))} no longer gives "
            "the outputs that were stored. Restore the class as it was then, or train again"
        )


def write_checkpoint(path: Path, checkpoint: Checkpoint, steps: int) -> None:
    """Write both files. The JSON is the same all through a run, so a crash between the two does no harm."""
    outputs = checked_outputs(checkpoint.network)
    description = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "network": describe(checkpoint.network),
        "rules": asdict(checkpoint.rules),
        "table_sizes": checkpoint.table_sizes,
        "variants": checkpoint.variants,
        "memory": checkpoint.memory,
        "reward": checkpoint.reward,
    }
    write_atomically(path.with_suffix(".json"), json.dumps(description, indent=2) + "\n")
    write_tensors(
        path.with_suffix(".safetensors"), weights_of(checkpoint.network), steps=steps, outputs=outputs
    )


def read_checkpoint(
    path: Path, network: type[Network] | str | None = None, trust: bool = False, warm_start: bool = False
) -> Checkpoint:
    """Read a checkpoint by either of its files. `network` is the class of a network that is not built in.

    For a `warm_start`, that may be another class than the stored one, and then it may give other outputs.
    """
    what = f"the checkpoint {path.with_suffix('.json')}"
    text = read_text(path.with_suffix(".json"), "checkpoint's description")
    document = parse_document(text, _FORMAT, _VERSION, what)
    weights, metadata = read_tensors(path.with_suffix(".safetensors"))
    with _blaming(what):
        document = upgrade_checkpoint(document)
    kind = class_in(document["network"], what, network, trust)
    with _blaming(what, "is damaged" if kind in _NAMES else f"does not fit {name_of(kind)}"):
        checkpoint = Checkpoint(
            rebuild(kind, document["network"]),
            Rules.resolve(None, **document["rules"]),
            tuple(document["table_sizes"]),
            document["memory"],
            document["reward"],
            tuple(map(dict, document["variants"])),
        )
        checkpoint.differences(checkpoint.rules)  # Checks the variants.
    load_weights(checkpoint.network, weights, what)
    if outputs := json.loads(metadata or "{}").get("outputs"):
        if not warm_start or describe(checkpoint.network)["class"] == document["network"]["class"]:
            check_outputs(checkpoint.network, outputs, what)
    elif kind not in _NAMES:  # With no outputs to compare, at least the seed must make no difference.
        other = rebuild(kind, document["network"], default_seed=1)
        load_weights(other, weights, what)
        if not gives_outputs(other, reference_outputs(checkpoint.network)):
            raise ValueError(
                f"{what} does not hold all of {name_of(kind)}, whose constructor draws random numbers that "
                "are not in its state_dict(). If torch draws them, resume the run, which saves their seed"
            )
    return checkpoint


@contextmanager
def _blaming(what: str, fault: str = "is damaged") -> Iterator[None]:
    """Turn an error that a file's content causes into one that names the file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{what} {fault}: it has no {error}") from None
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{what} {fault}: {error}") from None
