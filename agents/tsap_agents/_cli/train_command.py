"""`tsap train`."""

import sys
from pathlib import Path

from tsap_agents._cli.console import print_json
from tsap_agents._cli.options import (
    JSON_OPTION,
    RULE_OPTIONS,
    TRAIN_OPTIONS,
    TRUST_OPTIONS,
    Option,
    Settings,
    only,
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
from tsap_env import Rules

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
    if is_follower(settings.get("processes")):
        from tsap_agents._sb3.ppo import follow
        from tsap_agents._sb3.processes import join_launched

        follow(join_launched(settings["processes"]))
        return
    folder = Path(settings.get("resume") or settings.get("out") or unused(Path("runs/ppo")))
    # What is bad is refused before torch loads.
    config = None if "resume" in settings else config_from(settings)
    if config is None:
        if Path(settings.get("out", folder)).resolve() != folder.resolve():
            raise ValueError("a resumed run stays in its folder: leave out --out")
        read_to_resume(folder)
    from tsap_agents._runs.resume import Resumed, resume_run
    from tsap_agents._runs.train import train

    try:
        outcome = (
            Resumed(train(config, folder)) if config else resume_run(folder, only(settings, *TRAIN_READERS))
        )
    except KeyboardInterrupt:
        if (folder / RECORD_FILE).exists():
            again = command_line("tsap", "train", "--resume", folder, *_to_pass_again(folder, settings))
            print(f"\nGo on with: {again}", file=sys.stderr, end="")
        raise
    steps, network = outcome.model.num_timesteps, name_of(outcome.model.policy.network)
    if outcome.restored:
        print(f"Restored {', '.join(outcome.restored)} from the trainer's file.", file=sys.stderr)
    if settings.get("json"):
        print_json({"run": spelling(folder), "steps": steps})
        return
    done = (
        f"It was finished already, at {steps:,} steps"
        if outcome.was_finished
        else f"Trained for {steps:,} steps"
    )
    print(f"{done}. Measure it with: {command_line('tsap', 'eval', folder, *_to_measure(folder, network))}")


def _to_pass_again(folder: Path, settings: Settings) -> list[str]:
    stored = read_record(folder).settings
    code = [key for key in (*CODE_SETTINGS, *AGENT_KEYS) if any(map(is_import_name, listed(stored.get(key))))]
    trust = [flag(key) for key in TRUST_OPTIONS if settings.get(key)]
    return [word for key in code for word in (flag(key), ",".join(listed(stored[key])))] + trust


def _to_measure(folder: Path, network: str) -> list[str]:
    """The flags with which `tsap eval` opens the run, and plays the game that it was trained for."""
    stored, words = read_record(folder).settings, []
    usual = vars(Rules()) | {"memory": "perfect", "opponent_memory": "perfect"}
    for key in usual:
        value = stored.get(key)
        if value != usual[key]:
            words += [flag(key)] if value is True else [flag(key), ",".join(map(str, listed(value)))]
    return words + ([] if network.startswith("tsap_agents.") else ["--network", network])
