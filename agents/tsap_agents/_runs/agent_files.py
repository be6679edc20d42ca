"""Copies of the agents that a run or a sweep was given by path, so that it can go on wherever it is moved."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from tsap_agents._config.settings import AGENT_KEYS, is_lost, listed
from tsap_agents._players.names import built_in, locate, names_code
from tsap_env._support.files import write_atomically

FOLDER = "agents"
_COPY = re.compile(rf"{FOLDER}/[0-9a-f]{{16}}\.(safetensors|zip|npz)")


@lru_cache(maxsize=32)
def _shared(content: bytes) -> bytes:
    """One copy of the weights serves all the jobs that use them."""
    return content


class AgentFiles(NamedTuple):
    """An agent's files by suffix, the weights last; the hash of each; and where they were read."""

    contents: dict[str, bytes]
    digests: list[str]
    source: str

    @classmethod
    def read(cls, name: str | Path) -> "AgentFiles":
        path = locate(name)
        suffix = path.suffix.lower()
        if suffix in (".json", ".safetensors"):
            paths = {part: path.with_suffix(part) for part in (".json", ".safetensors")}
        else:
            paths = {suffix: path}
        try:
            contents = {part: _shared(file.read_bytes()) for part, file in paths.items()}
        except OSError as error:
            raise ValueError(f"cannot read {error.filename}, of the agent {name}: {error.strerror}") from None
        digests = [hashlib.sha256(content).hexdigest() for content in contents.values()]
        return cls(contents, digests, str(path.absolute()))

    @classmethod
    def find(cls, *places: str | Path, copy_name: str | None = None) -> "AgentFiles | None":
        """From the first place that holds an agent, or that holds the very one whose copy has this name."""
        for place in places:
            try:
                files = cls.read(place)
            except (ValueError, OSError):
                continue
            if copy_name in (None, files.copy_name):
                return files
        return None

    @property
    def copy_name(self) -> str:
        """Where its copy lies in a run or a sweep. The name is a hash, and so also a check of the copy."""
        digest = hashlib.sha256("".join(self.digests).encode()).hexdigest()[:16]
        return f"{FOLDER}/{digest}{list(self.contents)[-1]}"

    def copy_into(self, folder: Path) -> Path:
        path = folder / self.copy_name
        if self.find(path, copy_name=self.copy_name) is None:
            for suffix, content in self.contents.items():
                write_atomically(path.with_suffix(suffix), content)
        return path


def checked_copies(copies: Any, what: str) -> dict[str, str]:
    """A stored mapping from agents' names to their copies, which must not lead out of the folder."""
    if not isinstance(copies, dict) or not all(_COPY.fullmatch(str(copy)) for copy in copies.values()):
        raise ValueError(f'{what} is damaged: its "agents" must be files in its folder {FOLDER}')
    return copies


def is_path(name: Any) -> bool:
    return isinstance(name, str) and not (built_in(name) or names_code(name) or is_lost(name))


def paths_named(settings: Mapping[str, Any]) -> list[str]:
    """The agents that are given by path, once each."""
    names = [name for key in AGENT_KEYS for name in listed(settings.get(key))]
    return list(dict.fromkeys(filter(is_path, names)))
