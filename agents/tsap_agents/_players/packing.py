"""Agents as bytes, for other processes and machines."""

import sys
from pathlib import Path
from typing import Any

import cloudpickle


def pack(agent: Any) -> bytes:
    """Code from the working folder travels with the agent, as a worker could not import it."""
    here, registered = Path.cwd(), cloudpickle.list_registry_pickle_by_value()
    local = [
        module
        for name, module in list(sys.modules.items())
        if name not in {"tsap_env", "tsap_agents", "__main__", *registered}
        and getattr(module, "__dict__", {}).get("__file__") in _files_of(name, here)
    ]
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(agent)
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


def _files_of(name: str, folder: Path) -> tuple[str, ...]:
    """Where a top-level module of this name would lie, if it came from the folder."""
    return () if "." in name else (str(folder / f"{name}.py"), str(folder / name / "__init__.py"))
