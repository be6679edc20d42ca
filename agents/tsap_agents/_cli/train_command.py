"""`tsap train`."""

import sys
from pathlib import Path

from tsap_agents._cli.console import print_json
from tsap_agents._cli.options import JSON_OPTION, RULE_OPTIONS, TRAIN_OPTIONS, Option, Settings, only
from tsap_agents._support.folders import unused
from tsap_agents._support.readers import path
from tsap_agents._training.settings import config_from, settings_of

OPTIONS = {
    "out": "a new folder for the run (default: runs/ppo, runs/ppo-2, ...)",
    "resume": Option("a run to go on with; only --steps, --threads and --device may change", path),
    **JSON_OPTION,
    **TRAIN_OPTIONS,
    **RULE_OPTIONS,
}
_CHANGEABLE = ("steps", "threads", "device")


def run(settings: Settings) -> None:
    config = None if "resume" in settings else config_from(settings)  # Refused, if bad, before torch loads.
    folder = Path(settings.get("resume") or settings.get("out") or unused(Path("runs/ppo")))
    from tsap_agents._training.train import resume, train

    try:
        if config is None:
            _check_unchanged(folder, settings)
            model = resume(folder, **only(settings, *_CHANGEABLE))
        else:
            model = train(config, folder)
    except KeyboardInterrupt:
        if (folder / "run.json").exists():
            print(f"\nGo on with: tsap train --resume {folder}", file=sys.stderr, end="")
        raise
    if settings.get("json"):
        print_json({"run": str(folder), "steps": model.num_timesteps})
    else:
        print(f"Trained for {model.num_timesteps:,} steps. Measure it with: tsap eval {folder}")


def _check_unchanged(folder: Path, settings: Settings) -> None:
    from tsap_agents._training.run_folder import read_config

    if Path(settings.get("out", folder)).resolve() != folder.resolve():
        raise ValueError("a resumed run stays in its folder: leave out --out")
    stored = settings_of(read_config(folder))
    for key, value in settings_of(config_from(stored | settings)).items():
        if key not in _CHANGEABLE and value != stored.get(key):
            raise ValueError(
                f"{key} cannot change in a resumed run: it is {stored.get(key)!r}, not {value!r}. "
                f"To start a new run from these weights, use --init {folder}"
            )
