"""`tsap train`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tsap_agents._cli.console import print_json
from tsap_agents._cli.options import (
    JSON_OPTION,
    RULE_OPTIONS,
    TRAIN_OPTIONS,
    TRUST_OPTIONS,
    Option,
    Settings,
    only,
    trust_in,
)
from tsap_agents._config.config import CODE_SETTINGS
from tsap_agents._config.launcher import is_follower, launched_processes
from tsap_agents._config.settings import AGENT_KEYS, TRAIN_READERS, config_from, flag, listed
from tsap_agents._players.names import spelling
from tsap_agents._runs.run_record import RECORD_FILE, read_record, read_to_resume
from tsap_agents._support.folders import unused
from tsap_agents._support.readers import path
from tsap_agents._support.shell import command_line
from tsap_agents.networks._imports import is_import_name, name_of

if TYPE_CHECKING:
    from tsap_agents._runs.resume import Resumed

OPTIONS = {
    "out": Option("a new folder for the run (default: runs/ppo, runs/ppo-2, ...)", path),
    "resume": Option(
        "a run to go on with; only --steps, --processes, --threads, --device and --precision may change", path
    ),
    **JSON_OPTION,
    **TRAIN_OPTIONS,
    **RULE_OPTIONS,
    **TRUST_OPTIONS,
}


def run(settings: Settings) -> None:
    if launched_processes() > 1:
        # A stored config says 1, and under torchrun that would be as many runs in one folder.
        settings["processes"] = max(settings.get("processes", 1), launched_processes())
    folder = Path(settings.get("resume") or settings.get("out") or unused(Path("runs/ppo")))
    try:
        outcome = _resume(folder, settings) if "resume" in settings else _start(folder, settings)
    except KeyboardInterrupt:
        if (folder / RECORD_FILE).exists():
            again = command_line("tsap", "train", "--resume", folder, *_to_pass_again(folder, settings))
            print(f"\nGo on with: {again}", file=sys.stderr, end="")
        raise
    if not is_follower(settings.get("processes")):
        _report(folder, outcome, as_json=bool(settings.get("json")))


def _start(folder: Path, settings: Settings) -> "Resumed":
    config = config_from(settings)  # What is bad is refused before torch loads.
    from tsap_agents._runs.resume import Resumed
    from tsap_agents._runs.train import train_run

    return Resumed(train_run(config, folder, trust_in(settings), callback=None, progress=True))


def _resume(folder: Path, settings: Settings) -> "Resumed":
    if Path(settings.get("out", folder)).resolve() != folder.resolve():
        raise ValueError("a resumed run stays in its folder: leave out --out")
    if not is_follower(settings.get("processes")):
        read_to_resume(folder)
    from tsap_agents._runs.resume import resume_run

    return resume_run(folder, only(settings, *TRAIN_READERS), trust_in(settings))


def _report(folder: Path, outcome: "Resumed", as_json: bool) -> None:
    steps, network = outcome.trainer.steps, name_of(outcome.trainer.network)
    if outcome.restored:
        print(f"Restored {', '.join(outcome.restored)} from the trainer's file.", file=sys.stderr)
    if as_json:
        print_json({"run": spelling(folder), "steps": steps})
        return
    done = "It was finished already, at" if outcome.was_finished else "Trained for"
    flags = [] if network.startswith("tsap_agents.") else ["--network", network]
    if (memory := outcome.trainer.config.opponent_memory) != "perfect":  # A checkpoint does not store it.
        flags += ["--opponent-memory", memory]
    print(f"{done} {steps:,} steps. Measure it with: {command_line('tsap', 'eval', folder, *flags)}")


def _to_pass_again(folder: Path, settings: Settings) -> list[str]:
    """The flags that resuming needs, as a run imports no code unasked."""
    stored = read_record(folder).settings
    code = [key for key in (*CODE_SETTINGS, *AGENT_KEYS) if any(map(is_import_name, listed(stored.get(key))))]
    trust = [flag(key) for key in TRUST_OPTIONS if settings.get(key)]
    return [word for key in code for word in (flag(key), ",".join(listed(stored[key])))] + trust
