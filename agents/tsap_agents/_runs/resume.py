"""Going on from a run folder."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tsap_agents._config.config import NETWORKS
from tsap_agents._config.hardware import settle_precision
from tsap_agents._config.launcher import is_follower, launched_processes
from tsap_agents._config.settings import flag
from tsap_agents._learning.connecting import join_launched
from tsap_agents._learning.processes import follow, leading
from tsap_agents._learning.trainer import Trainer
from tsap_agents._players.trust import Trust
from tsap_agents._runs import run_folder
from tsap_agents._runs.curve import curve_against, draw_curve
from tsap_agents._runs.resumption import Resumption
from tsap_agents._runs.run import Run
from tsap_agents._runs.run_record import CURVE_FILE, TRAINER_FILE, RunRecord, read_to_resume
from tsap_agents._runs.train import as_model, learn
from tsap_agents._support.folders import locked
from tsap_agents._support.threads import torch_threads
from tsap_env._support.files import AnyPath

if TYPE_CHECKING:
    from tsap_agents._sb3.ppo import SelfPlayPPO


def resume(
    run: AnyPath,
    *,
    steps: int | None = None,
    threads: int | None = None,
    processes: int | None = None,
    device: str | None = None,
    precision: str | None = None,
    callback: Any = None,
    progress: bool = True,
    network: Any = None,
    objective: Any = None,
    opponents: Any = None,
    curve_opponents: Any = None,
    shaped_reward: Any = None,
    next_opponents: Any = None,
    trust: bool = False,
    trust_pickle: bool = False,
) -> "SelfPlayPPO":
    """Go on from a run's last checkpoint, on new deals. A finished run only gets back any files that it lost.

    A run stores your code by name, and never imports it unasked: pass the same code again, or `trust=True`.
    Agents that were passed as objects, lambdas and local classes can only be passed again. Code that
    has been edited, or holds other values, gets a warning, and run.json records the change.

    Args:
        run: the run's folder, which may have been moved or copied.
        steps: a new total, over which the schedules are stretched.
        threads: a new number of CPU threads.
        processes: a new number of processes.
        device: a new torch device.
        precision: a new number type, such as "auto" on another machine.
        callback: as for `train`. Those of earlier calls are not stored.
        progress: report on standard error.
        network: the run's own `Network` class again, or its "module:Class".
        objective: the run's own objective again, or its "module:name".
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
        "processes": processes,
        "device": device,
        "precision": precision,
        "network": network,
        "objective": objective,
        "opponents": opponents,
        "curve_opponents": curve_opponents,
        "shaped_reward": shaped_reward,
        "next_opponents": next_opponents,
    }
    given = {key: value for key, value in given.items() if value is not None}
    resumed = resume_run(Path(run).expanduser(), given, Trust.of(trust, trust_pickle), callback, progress)
    return as_model(resumed.trainer)


class Resumed(NamedTuple):
    trainer: Trainer
    was_finished: bool = False
    restored: tuple[str, ...] = ()  # The files of a finished run that were made again.


def resume_run(
    folder: Path, given: Mapping[str, Any], trust: Trust, callback: Any = None, progress: bool = True
) -> Resumed:
    """Do what `resume` does. `given` may hold any setting, if it does not change one that cannot change."""
    processes = given.get("processes") or read_to_resume(folder).config.processes
    if is_follower(processes):  # Its machine need not have the folder.
        return Resumed(follow(join_launched(processes)))
    stored, given = read_to_resume(folder).config, dict(given)  # A folder that is no run gets no lock file.
    if stored.init and stored.network == "auto" and given.get("network") not in NETWORKS:
        # A run that began from a user's network has that network, though its settings do not name it.
        trust = trust._replace(network=given.pop("network", None))
    with locked(folder):
        record = read_to_resume(folder)
        resumption = Resumption(record, given, trust)
        config = settle_precision(resumption.config)
        record.curve_against = record.curve_against or curve_against(record.settings)
        if not (folder / TRAINER_FILE).exists():
            _require_agents(folder, resumption.missing)
        with torch_threads(config.threads), record.using(config, trust):
            trainer, metrics, outdated = run_folder.restore(record, config, trust)
            _warn_of_edits(folder, resumption.edited, trainer.steps)
            if trainer.steps >= config.steps:
                if launched_processes() > 1:
                    with leading(trainer):  # The other processes wait to be given the trained model.
                        pass
                return Resumed(trainer, True, _complete(record, trainer, metrics, outdated))
            _require_agents(folder, {key: name for key, name in resumption.missing.items() if key != "init"})
            run = Run(trainer, record, metrics, progress)
            record.take_changeable(config)
            record.write(trainer.steps, resumption.files)
            return Resumed(learn(run, callback))


def _require_agents(folder: Path, missing: Mapping[str, str]) -> None:
    if missing:
        key, name = next(iter(missing.items()))
        raise ValueError(
            f"the run {folder} needs the agent {name}, which is gone: "
            f"say where it is now, with {flag(key)} PATH"
        )


def _warn_of_edits(folder: Path, edited: list[str], steps: int) -> None:
    if edited:
        warnings.warn(
            f"{' and '.join(edited)} differs from what the run {folder} was trained with up to step "
            f"{steps:,}: its code or its values have changed. Any further training is recorded as a change "
            "in run.json, and is plotted apart from other runs",
            stacklevel=1,
        )


def _complete(
    record: RunRecord, trainer: Trainer, metrics: run_folder.Metrics, outdated: list[str]
) -> tuple[str, ...]:
    """Make again the files that a finished run has lost, and return their names."""
    if outdated:
        run_folder.write_results(record.folder, trainer, metrics)
    if (record.folder / CURVE_FILE).exists():
        return tuple(outdated)
    draw_curve(record, metrics)
    return (*outdated, CURVE_FILE)
