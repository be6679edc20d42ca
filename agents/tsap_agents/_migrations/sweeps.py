"""Sweeps, their results and the hashes of users' code, as earlier releases stored them."""

from collections.abc import Mapping
from typing import Any

# Marks a hash that an earlier release made. It equals none of today's, but still tells old runs apart.
_OLD = "old:"


def upgrade_fingerprints(code: Mapping[str, list[Any]], version: int) -> dict[str, list[Any]]:
    """The hashes in a run or a sweep's result. Until version 3 they were made from bytecode."""
    prefix = _OLD if version <= 3 else ""
    return {key: [digest and f"{prefix}{digest}" for digest in hashes] for key, hashes in code.items()}


def is_comparable(digest: str) -> bool:
    """Whether a stored hash was made as today's are."""
    return not str(digest).startswith(_OLD)
