"""Knowing again the jobs of earlier releases, which stored no identity. Their hashes must not change."""

import functools
import hashlib
import inspect
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.settings import AGENT_KEYS, listed
from tsap_agents._runs.agent_files import paths_named
from tsap_agents._runs.identity import as_key, identity, things_in
from tsap_agents._sweeps.job import SweepJob, job_name
from tsap_agents._sweeps.results import JobResult
from tsap_agents.networks._imports import name_of

_DEEPEST = 12
# To our rules, agents and networks, since.
_ADDED_ATTRIBUTES = ("earliest_call", "_shape", "_snapshots", "_origin", "clock")


def recognised(finished: Mapping[str, JobResult], jobs: list[SweepJob]) -> dict[str, JobResult]:
    """The old results that are of one of these jobs, with any seed, each with that job's identity."""
    old: dict[str, list[str]] = {}
    for name, stored in finished.items():
        if stored.agents is None and stored.settings:
            old.setdefault(_outline(stored.settings), []).append(name)
    found = {}
    for job in jobs if old else ():
        alike = old.get(_outline(job.settings), [])
        is_new_seed = job.settings["seed"] not in (finished[name].settings["seed"] for name in alike)
        if alike and is_new_seed and _has_a_subclass_of_ours(job):
            warnings.warn(
                "an earlier release ran the other seeds, and gave a subclass of SlotNetwork other sizes than "
                "today's unless its options said them. To compare seeds, sweep into a new folder",
                stacklevel=1,
            )
        for name in alike:
            stored, hashes = finished[name], _Hashes(job)
            # The first release stored its games as rounded up, and its agents' hashes only in the name.
            settings = stored.settings | {"games": job.settings["games"]}
            is_edited = hashes.source != stored.source
            if job_name(settings, hashes.digests) != name or (is_edited and not hashes.has_our_source):
                continue
            agents = dict(zip(paths_named(settings), job.copies.values(), strict=True))
            found[name] = JobResult(settings, agents, job.fingerprints, stored.result)
            if hashes.is_partial or (is_edited and len(things_in(job.code)) > 1):
                warnings.warn(
                    "an earlier release ran these jobs, and could not record all of your code. If it has "
                    "changed since, sweep into a new folder",
                    stacklevel=1,
                )
    return found


def _has_a_subclass_of_ours(job: SweepJob) -> bool:
    bases = getattr(job.code.get("network", [None])[0], "__mro__", ())[1:]
    return "SlotNetwork" in (base.__name__ for base in bases)


def _outline(settings: Mapping[str, Any]) -> str:
    """The settings less the seed and the games, with numbers in place of the agents' paths."""
    numbers = {name: f"#{number}" for number, name in enumerate(paths_named(settings))}
    return as_key(identity(settings, numbers, ignoring=("seed", "games")))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _is_named(thing: Any) -> bool:
    return isinstance(thing, type) or (inspect.isfunction(thing) and "<" not in thing.__qualname__)


class _Hashes:
    """The second release's, of a job's files, objects and source text. They can miss a part."""

    def __init__(self, job: SweepJob) -> None:
        self.is_partial = False
        self.has_our_source = False  # Which has changed since, and so says nothing.
        given = [one for key in (*CODE_SETTINGS, *AGENT_KEYS) for one in listed(job.given.get(key))]
        objects = [one for one in given if not isinstance(one, str) and not _is_named(one)]
        self.digests = job.digests + [_digest(repr(self._values(one, set(), 0)).encode()) for one in objects]
        code = things_in({key: one for key, one in job.code.items() if job.settings[key] != "auto"})
        self.source = _digest("".join(map(self._source, code)).encode()) if code else ""

    def _source(self, thing: Any) -> str:
        thing = thing.func if isinstance(thing, functools.partial) else thing
        if not hasattr(thing, "__qualname__") and type(thing).__module__.startswith("tsap_"):
            self.has_our_source = True
        try:
            return inspect.getsource(thing if hasattr(thing, "__qualname__") else type(thing))
        except (OSError, TypeError):  # It was typed at a prompt, or is not Python.
            self.is_partial = True
            return ""

    def _values(self, thing: Any, seen: set[int], depth: int) -> Any:
        if thing is None or isinstance(thing, str | bytes | int | float | np.generic):
            return thing
        if _is_named(thing) or inspect.ismodule(thing) or id(thing) in seen or depth > _DEEPEST:
            return name_of(thing)
        if "torch" in sys.modules and isinstance(thing, sys.modules["torch"].Tensor):
            thing = thing.detach().cpu().double().numpy()
        if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            return _digest(thing.tobytes())
        seen.add(id(thing))
        return [name_of(thing), *(self._values(part, seen, depth + 1) for part in self._parts(thing))]

    def _parts(self, thing: Any) -> list[Any]:
        if isinstance(thing, Mapping):
            return [part for pair in thing.items() for part in pair]
        if isinstance(thing, list | tuple):
            return list(thing)
        if isinstance(thing, functools.partial):
            return [thing.func, thing.args, thing.keywords]
        if inspect.ismethod(thing):
            return [thing.__self__]
        if inspect.isfunction(thing):
            closure = [cell.cell_contents for cell in thing.__closure__ or ()]
            return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *closure]
        if inspect.iscode(thing):
            return [thing.co_code, thing.co_consts, thing.co_names]
        self.is_partial |= not hasattr(thing, "__dict__")
        added = _ADDED_ATTRIBUTES if type(thing).__module__.startswith(("tsap_env", "tsap_agents")) else ()
        return self._parts(
            {key: one for key, one in getattr(thing, "__dict__", {}).items() if key not in added}
        )
