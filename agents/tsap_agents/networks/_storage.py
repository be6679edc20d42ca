"""Checkpoints: weights as safetensors, described by a JSON file of the same name. Neither can run code."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch

from tsap_agents.networks._imports import name_of
from tsap_agents.networks._network import BASE_OPTIONS, Network, build, load_weights, network_class, seeded
from tsap_agents.networks._random_decks import is_like_a_random_deck
from tsap_agents.networks._slot_network import Shape, SlotNetwork
from tsap_agents.networks._stock import STOCK_NETWORKS
from tsap_env import Memory, Rules
from tsap_env._support.files import parse_document, read_text, write_atomically

_FORMAT = "tsap-checkpoint"
_VERSION = 3
# Ours, which need no trust, by the names that checkpoints have for them.
_KINDS: list[type[Network]] = [SlotNetwork, *STOCK_NETWORKS.values()]
_BUILT_IN = {f"tsap_agents.networks:{kind.__name__}": kind for kind in _KINDS}
_NAMES = {kind: name for name, kind in _BUILT_IN.items()}
_RANGES = ("rounds", "target_points", "target_wins", "wrong_call_penalty", "max_turns", "earliest_call")


class Checkpoint(NamedTuple):
    """A network, and what it was trained for. Each of `variants` holds changes to `rules`."""

    network: Network
    rules: Rules
    table_sizes: tuple[int, ...]
    memory: str
    reward: str
    variants: tuple[Mapping[str, Any], ...] = ()

    def differences(self, rules: Rules, memory: str | None = None) -> list[tuple[str, Any, Any]]:
        """Each setting that lies outside all that training met: its name, its values then, and now."""
        games, any_deck = [], False
        for variant in self.variants or ({},):
            changes = {name: value for name, value in variant.items() if (name, value) != ("deck", "random")}
            games.append(_spelt_out(replace(self.rules, **changes)))
            any_deck |= len(changes) < len(variant)
        met = {name: list(dict.fromkeys(game[name] for game in games)) for name in games[0]}
        met["players"] = list(self.table_sizes)
        met["memory"] = [self.memory]
        given = _spelt_out(rules) | {"memory": self.memory if memory is None else str(Memory.parse(memory))}
        if any_deck and is_like_a_random_deck(rules):
            del met["deck"]
        elif any_deck:
            met["deck"].append("random decks near it")
        return [
            (name, _described(name, values), given[name])
            for name, values in met.items()
            if not _is_covered(name, given[name], values)
        ]


def _spelt_out(rules: Rules) -> dict[str, Any]:
    plain = {field.name: getattr(rules, field.name) for field in fields(rules)}
    return plain | {"deck": rules.copies, "rounds": rules.round_limit}


def _described(name: str, met: list[Any]) -> Any:
    numbers = [one for one in met if one is not None]
    if name in _RANGES and len(numbers) > 1:
        met = [None] * (None in met) + [f"{min(numbers)} to {max(numbers)}"]
    return met[0] if len(met) == 1 else " or ".join(map(str, met))


def _is_covered(name: str, value: Any, met: list[Any]) -> bool:
    numbers = [one for one in met if one is not None]
    if name in _RANGES and value is not None and numbers:
        return min(numbers) <= value <= max(numbers)
    return value in met


def _checksum(tensors: Mapping[str, torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].flatten().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def write_tensors(path: Path, tensors: Mapping[str, torch.Tensor], **metadata: object) -> None:
    # Copies, as safetensors refuses weights that share their memory.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    # One key, as safetensors writes several in no fixed order.
    header = {"tsap": json.dumps(metadata | {"checksum": _checksum(copies)})}
    write_atomically(path, safetensors.torch.save(copies, header))


def read_tensors(path: Path) -> tuple[dict[str, torch.Tensor], str]:
    """The tensors, and the JSON that was stored with them. The first release stored no checksum."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (no dict)
            metadata = (file.metadata() or {}).get("tsap", "")
        checksum = json.loads(metadata or "{}").get("checksum")
    except FileNotFoundError:
        raise ValueError(f"the checkpoint {path} is missing") from None
    except (OSError, ValueError, AttributeError, safetensors.SafetensorError) as error:
        raise ValueError(f"the checkpoint {path} is damaged: {error}") from None
    if checksum is None and not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError(f"the checkpoint {path} is damaged: it holds numbers that are not finite")
    if checksum is not None and checksum != _checksum(tensors):
        raise ValueError(f"the checkpoint {path} is damaged: its weights do not match their checksum")
    return tensors, metadata


def describe(network: Network) -> dict[str, Any]:
    """What `rebuild` needs, as plain values."""
    name = _NAMES.get(type(network)) or name_of(type(network))
    return {"class": name, "options": network._options, "rules": asdict(network.rules)}


def description_in(document: Mapping[str, Any]) -> dict[str, Any]:
    """The network's description in a checkpoint's or a trainer's JSON, of any version."""
    if "network" in document:
        return document["network"]
    shape = document["shape"]
    options = (Shape(**shape) if isinstance(shape, dict) else Shape(*shape)).options()
    return {"class": _NAMES[SlotNetwork], "options": options, "rules": document.get("rules", {})}


def class_in(
    description: Mapping[str, Any], what: str, network: type[Network] | str | None, trust: bool
) -> type[Network]:
    """The class that a file names is imported only if the user trusts the file."""
    name = description["class"]
    if str(name) in _BUILT_IN:
        return _BUILT_IN[name]
    if network is None and not trust:
        raise ValueError(
            f"{what} needs the class {name}, and importing that can run any code. If you trust the file, say "
            "so with --trust or trust=True, or name the class with --network or load(path, network=TheClass)"
        )
    return network_class(network or str(name))


def rebuild(kind: type[Network], description: Mapping[str, Any]) -> Network:
    """With fresh weights, and without touching the global generator."""
    with seeded(0):
        return build(kind, Rules.resolve(None, **description["rules"]), description["options"])


def write_checkpoint(path: Path, checkpoint: Checkpoint, steps: int) -> None:
    """The description is the same all through a run, so a crash between the two files does no harm."""
    named = [checkpoint.network._options, asdict(checkpoint.rules), *checkpoint.variants]
    needs_version_3 = any(names.keys() & {BASE_OPTIONS, "call_clock", "earliest_call"} for names in named)
    description = {
        "format": _FORMAT,
        "format_version": 3 if needs_version_3 else 2,  # Older releases read all that they can.
        "network": describe(checkpoint.network),
        "rules": asdict(checkpoint.rules),
        "table_sizes": checkpoint.table_sizes,
        "variants": checkpoint.variants,
        "memory": checkpoint.memory,
        "reward": checkpoint.reward,
    }
    write_atomically(path.with_suffix(".json"), json.dumps(description, indent=2) + "\n")
    write_tensors(path.with_suffix(".safetensors"), checkpoint.network.state_dict(), steps=steps)


def read_checkpoint(
    path: Path, network: type[Network] | str | None = None, trust: bool = False
) -> Checkpoint:
    """`path` is either of the two files. `network` is the class of a network that is not built in."""
    what = f"the checkpoint {path.with_suffix('.json')}"
    text = read_text(path.with_suffix(".json"), "checkpoint's description")
    document = parse_document(text, _FORMAT, _VERSION, what)
    weights, _ = read_tensors(path.with_suffix(".safetensors"))
    with _blaming(what):
        description = description_in(document)
        description = {key: description[key] for key in ("class", "options", "rules")}
    kind = class_in(description, what, network, trust)
    with _blaming(what, "is damaged" if kind in _NAMES else f"does not fit {name_of(kind)}"):
        checkpoint = Checkpoint(
            rebuild(kind, description),
            Rules.resolve(None, **document["rules"]),
            tuple(document["table_sizes"]),
            document["memory"],
            document["reward"],
            tuple(map(dict, document.get("variants", ()))),
        )
        checkpoint.differences(checkpoint.rules)  # Checks the variants.
    load_weights(checkpoint.network, weights, what)
    return checkpoint


@contextmanager
def _blaming(what: str, fault: str = "is damaged") -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{what} {fault}: it has no {error}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} {fault}: {error}") from None
