"""The rules that a run shares its games among."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from tsap_env import Rules

RANDOM_DECK = "random"


class Variant(NamedTuple):
    number: int  # Among the different entries of `variants`.
    rules: Rules
    random_deck: bool


def read_variants(value: Any) -> list[Any]:
    """From a config's list, or from a flag that holds the same in TOML."""
    try:
        if isinstance(value, str):
            value = tomllib.loads(f"value = [{value.strip().removeprefix('[').removesuffix(']')}]")["value"]
        entries = list(value)
        if all(isinstance(entry, Mapping) for entry in entries):
            return entries
    except (tomllib.TOMLDecodeError, TypeError, RecursionError):
        pass
    raise ValueError(
        "a list of changes to the rules, such as [{}, {open_cards = true}, {target_points = 100}]"
    )


def checked_variants(variants: Any, rules: Rules) -> tuple[dict[str, Any], ...] | None:
    """Each entry with its values as `Rules` would hold them."""
    try:
        entries = read_variants(() if variants is None else variants)
    except ValueError as error:
        raise ValueError(f"variants must be {error}, not {variants!r}") from None
    checked = []
    for entry in entries:
        try:
            changed, random_deck = _apply(entry, rules)
        except (TypeError, ValueError) as error:
            raise ValueError(f"in the variant {dict(entry)}: {error}") from None
        if None in entry.values():
            raise ValueError(f"in the variant {dict(entry)}: a config file cannot hold None")
        plain = {name: getattr(changed, name) for name in entry}
        checked.append(plain | ({"deck": RANDOM_DECK} if random_deck else {}))
    return tuple(checked) or None


def _apply(entry: Mapping[str, Any], rules: Rules) -> tuple[Rules, bool]:
    random_deck = isinstance(entry.get("deck"), str) and entry["deck"].lower() == RANDOM_DECK
    changes = {name: value for name, value in entry.items() if not (random_deck and name == "deck")}
    return Rules.resolve(rules, **changes), random_deck


def share_games(
    games: int, rules: Rules, sizes: Sequence[int] | None, variants: Sequence[Mapping[str, Any]] | None
) -> dict[Variant, int]:
    """Each variant is played at each table size, unless it names its own. A repeated one gets more games."""
    entries, shares = list(variants or [{}]), []
    for entry in entries:
        changed, random_deck = _apply(entry, rules)
        for size in sorted(sizes) if sizes and "players" not in entry else [changed.players]:
            shares.append(Variant(entries.index(entry), replace(changed, players=size), random_deck))
    each = max(games // len(shares), 1)
    return {variant: each * shares.count(variant) for variant in shares}
