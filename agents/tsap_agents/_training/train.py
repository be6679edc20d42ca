"""Training into a run folder, and going on from one."""

import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from stable_baselines3.common.callbacks import BaseCallback

from tsap_agents._players.trust import trusting
from tsap_agents._support.folders import locked, require_empty
from tsap_agents._support.shell import command_line
from tsap_agents._support.threads import torch_threads
from tsap_agents._training import resuming, run_folder
from tsap_agents._training.agent_files import AgentFiles, paths_named
from tsap_agents._training.config import NETWORKS, TrainConfig, rename_agents
from tsap_agents._training.curve import curve_against, draw_curve
from tsap_agents._training.hardware import settle_precision
from tsap_agents._training.ppo import SelfPlayPPO
from tsap_agents._training.run_record import (
    CHANGEABLE,
    CONFIG_FILE,
    CURVE_FILE,
    RECORD_FILE,
    TRAINER_FILE,
    RunRecord,
    read_to_resume,
)
from tsap_agents._training.settings import flag, map_agents, settings_of
from tsap_agents._training.supervisor import Supervisor
from tsap_env import Rules
from tsap_env._support.files import AnyPath


def train(
    config: TrainConfig,
    out: AnyPath,
    *,
    callback: BaseCallback | None = None,
    progress: bool = True,
    trust: bool = False,
    trust_pickle: bool = False,
    **rule_fields: Any,
) -> SelfPlayPPO:
    """Train an agent into a new run folder, which `load`, `evaluate`, `plot` and `resume` then take.

    Args:
        config: the settings.
        out: a folder that is new or empty.
        callback: a Stable-Baselines3 callback.
        progress: report on standard error.
        trust: let the files of the opponents and of `init` run code, as in `load`.
        trust_pickle: let an opponent be a Stable-Baselines3 .zip, which can run any code.
        **rule_fields: changes to `config.rules`, such as `players=4`.

    Returns:
        The trained model.

    Raises:
        ValueError: `out` is in use or not empty, or a setting cannot be used. Nothing is left behind.
        KeyboardInterrupt: Ctrl-C or SIGTERM came. A checkpoint was saved first.

    Example:
        >>> model = train(TrainConfig(steps=20_000), "runs/tiny", progress=False)
    """
    if not isinstance(config, TrainConfig):
        raise TypeError(f"config must be a TrainConfig, such as TrainConfig(steps=1_000_000), not {config!r}")
    if rule_fields:
        config = replace(config, rules=Rules.resolve(config.rules, **rule_fields))
    folder, settings = Path(out).expanduser(), settings_of(config)
    _require_new(folder)
    # A stored config must find its agents from any working folder.
    absolute = {name: str(Path(name).expanduser().resolve()) for name in paths_named(settings)}
    files = {path: AgentFiles.read(name) for name, path in absolute.items()}
    settings = map_agents(settings, lambda name: absolute.get(name, name))
    config = rename_agents(config, lambda name: absolute.get(name, name))
    with trusting(trust_pickle, trust):
        return start_run(config, RunRecord(folder, settings), files, callback, progress)


def _require_new(folder: Path) -> None:
    is_a_run = (folder / RECORD_FILE).exists() or (folder / CONFIG_FILE).exists()
    advice = f", or go on with `{command_line('tsap', 'train', '--resume', folder)}`"
    require_empty(folder, advice if is_a_run else "")


def start_run(
    config: TrainConfig,
    record: RunRecord,
    files: Mapping[str, AgentFiles],
    callback: BaseCallback | None = None,
    progress: bool = False,
) -> SelfPlayPPO:
    """`config` is what is trained with, and `record` holds the names by which the user knows its agents."""
    config, files = settle_precision(config), {_as_utf8(name): one for name, one in files.items()}
    record.settings = map_agents(record.settings, _as_utf8) | {"precision": config.precision}
    record.curve_against = curve_against(record.settings)
    with torch_threads(config.threads):
        # Whatever is wrong with the config shows here, before anything is written.
        supervisor = Supervisor(SelfPlayPPO(config), record, [], progress)
        with locked(record.folder):
            _require_new(record.folder)
            try:
                record.write(0, files)
                return _learn(supervisor, callback)
            except Exception:
                run_folder.clear_if_untrained(record.folder)
                raise


def _as_utf8(name: str) -> str:
    """A file's name may hold bytes that TOML cannot. The run finds the agent by its copy anyway."""
    return name.encode(errors="backslashreplace").decode()


def resume(
    run: AnyPath,
    *,
    steps: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    precision: str | None = None,
    callback: BaseCallback | None = None,
    progress: bool = True,
    network: Any = None,
    opponents: Any = None,
    curve_opponents: Any = None,
    shaped_reward: Any = None,
    next_opponents: Any = None,
    trust: bool = False,
    trust_pickle: bool = False,
) -> SelfPlayPPO:
    """Go on from a run's last checkpoint, on new deals. A finished run only gets back any files that it lost.

    A run stores your code by name, and never imports it unasked: pass the same code again, or `trust=True`.
    Agents that were passed as objects, lambdas and local classes can only be passed again.

    Args:
        run: the run's folder, which may have been moved or copied.
        steps: a new total, over which the schedules are stretched.
        threads: a new number of CPU threads.
        device: a new torch device.
        precision: a new number type, such as "auto" on another machine.
        callback: a Stable-Baselines3 callback. Those of earlier calls are not stored.
        progress: report on standard error.
        network: the run's own `Network` class again, or its "module:Class".
        opponents: the run's opponents again, if any is your own code or object.
        curve_opponents: the opponents of its learning curve again, likewise.
        shaped_reward: the run's hook again.
        next_opponents: the run's hook again.
        trust: import the code that the run names.
        trust_pickle: open an opponent that is a Stable-Baselines3 .zip, which can run any code.

    Returns:
        The trained model.

    Raises:
        ValueError: the run is in use, its files disagree, or something must be passed. No file has changed.
        KeyboardInterrupt: Ctrl-C or SIGTERM came. A checkpoint was saved first.

    Example:
        >>> model = resume("runs/tiny", steps=40_000, progress=False)
    """
    given = {
        "steps": steps,
        "threads": threads,
        "device": device,
        "precision": precision,
        "network": network,
        "opponents": opponents,
        "curve_opponents": curve_opponents,
        "shaped_reward": shaped_reward,
        "next_opponents": next_opponents,
    }
    given = {key: value for key, value in given.items() if value is not None}
    with trusting(trust_pickle, trust):
        return resume_run(Path(run).expanduser(), given, callback, progress).model


class Resumed(NamedTuple):
    model: SelfPlayPPO
    was_finished: bool = False
    restored: tuple[str, ...] = ()  # The files of a finished run that were made again.


def resume_run(
    folder: Path, given: Mapping[str, Any], callback: BaseCallback | None = None, progress: bool = True
) -> Resumed:
    """`given` may hold any setting, so long as it does not change one that cannot change."""
    stored, given = read_to_resume(folder).settings, dict(given)  # What is no run gets no lock file.
    # A run that began from a user's network has that network, though its settings do not name it.
    is_inherited = "init" in stored and stored["network"] == "auto" and given.get("network") not in NETWORKS
    with locked(folder), trusting(network=given.pop("network", None) if is_inherited else None):
        record = read_to_resume(folder)
        config, files, missing = resuming.prepare(record, given)
        config = settle_precision(config)
        record.curve_against = record.curve_against or curve_against(record.settings)
        if not (folder / TRAINER_FILE).exists():
            _require_agents(folder, missing)
        with torch_threads(config.threads):
            restored = run_folder.restore(record, config)
            if restored.model.num_timesteps >= config.steps:
                return Resumed(restored.model, True, _complete(record, restored))
            _require_agents(folder, {key: name for key, name in missing.items() if key != "init"})
            supervisor = Supervisor(restored.model, record, restored.metrics, progress)
            record.settings |= {key: getattr(config, key) for key in CHANGEABLE}
            record.write(restored.model.num_timesteps, files)
            return Resumed(_learn(supervisor, callback))


def _require_agents(folder: Path, missing: Mapping[str, str]) -> None:
    for key, name in missing.items():
        raise ValueError(
            f"the run {folder} needs the agent {name}, which is gone: "
            f"say where it is now, with {flag(key)} PATH"
        )


def _complete(record: RunRecord, restored: run_folder.Restored) -> tuple[str, ...]:
    if restored.outdated:
        run_folder.write_results(record.folder, restored.model, restored.metrics)
    if (record.folder / CURVE_FILE).exists():
        return tuple(restored.outdated)
    draw_curve(record, restored.metrics)
    return (*restored.outdated, CURVE_FILE)


def _learn(supervisor: Supervisor, callback: BaseCallback | None) -> SelfPlayPPO:
    model = supervisor.model
    model.set_logger(supervisor.make_logger())
    callbacks: list[BaseCallback] = [supervisor] if callback is None else [supervisor, callback]
    try:
        with _stopping_cleanly(supervisor):
            # The supervisor writes the logs, after each update and not before it.
            steps, never = model.config.steps - model.num_timesteps, sys.maxsize
            model.learn(steps, callbacks, log_interval=never, reset_num_timesteps=False)
    finally:
        model.logger.close()
        model._custom_logger = False  # Stable-Baselines3 has no public way to take a logger back.
    if supervisor.interrupted:
        raise KeyboardInterrupt
    return model


@contextmanager
def _stopping_cleanly(supervisor: Supervisor) -> Iterator[None]:
    """Put off Ctrl-C, or a scheduler's SIGTERM, until the weights are not halfway through an update."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = [
        signal.signal(number, lambda *_: setattr(supervisor, "interrupted", True)) for number in signals
    ]
    try:
        yield
    finally:
        for number, handler in zip(signals, handlers, strict=True):
            signal.signal(number, handler)
