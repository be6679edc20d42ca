"""Independent seeds from one."""

import hashlib


def derive_seed(seed: int, *labels: object) -> int:
    """A seed that shares no deals with `seed`, nor with one derived under other labels."""
    text = "/".join(map(str, (seed, *labels)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")
