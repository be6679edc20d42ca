"""Training into a run folder."""

import signal
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tsap_agents._config.config import TrainConfig, require_config
from tsap_agents._config.hardware import settle_precision
from tsap_agents._config.launcher import is_follower
from tsap_agents._config.settings import config_from, rename_agents, settings_of
from tsap_agents._config.start import new_network
from tsap_agents._learning.connecting import join_launched
from tsap_agents._learning.processes import follow
from tsap_agents._learning.team import ProcessLostError
from tsap_agents._learning.trainer import Listener, Trainer
from tsap_agents._players.trust import Trust
from tsap_agents._runs import run_folder
from tsap_agents._runs.agent_files import AgentFiles, paths_named
from tsap_agents._runs.curve import curve_against
from tsap_agents._runs.run import Run
from tsap_agents._runs.run_record import CONFIG_FILE, RECORD_FILE, RunRecord
from tsap_agents._support.folders import locked, require_empty
from tsap_agents._support.shell import command_line
from tsap_agents._support.threads import torch_threads
from tsap_env import Rules
from tsap_env._support.files import AnyPath

if TYPE_CHECKING:
    from tsap_agents._sb3.ppo import SelfPlayPPO


def train(
    config: TrainConfig,
    out: AnyPath,
    *,
    callback: Any = None,
    progress: bool = True,
    trust: bool = False,
    trust_pickle: bool = False,
    **rule_fields: Any,
) -> "SelfPlayPPO":
    """Train an agent into a new run folder, which `load`, `evaluate`, `plot` and `resume` then take.

    Args:
        config: the settings.
        out: a folder that is new or empty.
        callback: what Stable-Baselines3's `learn` takes: a callback, a list of them, or a function.
        progress: report on standard error.
        trust: let the files of the opponents and of `init` run code, as in `load`.
        trust_pickle: let an opponent be a Stable-Baselines3 .zip, which can run any code.
        **rule_fields: changes to `config.rules`, such as `players=4`.

    Returns:
        The trained model. Under `torchrun` every process gets it, and only the first writes files.

    Raises:
        ValueError: `out` is in use or not empty, or a setting cannot be used. Nothing is left behind.
        KeyboardInterrupt: Ctrl-C or SIGTERM came. A checkpoint was saved first.

    Example:
        >>> model = train(TrainConfig(steps=20_000), "runs/tiny", progress=False)
    """
    config = replace(require_config(config), rules=Rules.resolve(config.rules, **rule_fields))
    trust_given = Trust.of(trust, trust_pickle)
    return as_model(train_run(config, Path(out).expanduser(), trust_given, callback, progress))


def train_run(config: TrainConfig, folder: Path, trust: Trust, callback: Any, progress: bool) -> Trainer:
    """Do what `train` does, and return the trainer."""
    if is_follower(config.processes):
        return follow(join_launched(config.processes))
    _require_new(folder)
    config, files = _with_absolute_paths(config)
    record = RunRecord(folder, config_from(settings_of(config)))
    return start_run(config, record, files, trust, callback, progress)


def start_run(
    config: TrainConfig,
    record: RunRecord,
    files: Mapping[str, AgentFiles],
    trust: Trust,
    callback: Any = None,
    progress: bool = False,
) -> Trainer:
    """Train `config` into the record's folder. It and `files` name the agents as the user does."""
    config, folder = settle_precision(config), record.folder
    files = {_as_utf8(name): agent for name, agent in files.items()}
    record.config = rename_agents(record.config, _as_utf8)
    record.take_changeable(config)
    record.curve_against = curve_against(record.settings)
    with torch_threads(config.threads), record.using(config, trust):
        # Whatever is wrong with the config shows here, before anything is written.
        run = Run(Trainer(config, new_network(config, trust), trust), record, [], progress)
        with locked(folder):
            _require_new(folder)
            try:
                record.write(0, files)
                return learn(run, callback)
            except ProcessLostError:  # Its checkpoint stands.
                raise
            except Exception:
                run_folder.clear_if_untrained(folder)
                raise


def learn(run: Run, callback: Any) -> Trainer:
    """Run the trainer's loop. When it ends, is stopped or loses a process, save a checkpoint."""
    trainer = run.trainer
    with closing(run), _stopping_cleanly(trainer), _listener(run, callback) as listener:
        try:
            trainer.learn(run, listener)
        except ProcessLostError:  # The leader's weights are never halfway through a step.
            if not trainer.interrupted:  # A scheduler's SIGTERM ends the other processes at once.
                run.finish()
                raise
        if not trainer.interrupted:
            run.log(last=True)
        run.finish()
    if trainer.interrupted:
        raise KeyboardInterrupt
    return trainer


def as_model(trainer: Trainer) -> "SelfPlayPPO":
    """The trainer as a Stable-Baselines3 model. That library loads slowly, so it is imported only here."""
    from tsap_agents._sb3.in_runs import model_of

    return model_of(trainer)


def _listener(run: Run, callback: Any) -> AbstractContextManager[Listener]:
    if callback is None and run.trainer.next_opponents is None:
        return nullcontext(Listener())
    from tsap_agents._sb3.in_runs import calling_back

    return calling_back(
        run.trainer, callback, run.record.folder / run_folder.TENSORBOARD_FOLDER / "callbacks"
    )


def _require_new(folder: Path) -> None:
    is_a_run = (folder / RECORD_FILE).exists() or (folder / CONFIG_FILE).exists()
    advice = f", or go on with `{command_line('tsap', 'train', '--resume', folder)}`"
    require_empty(folder, advice if is_a_run else "")


def _with_absolute_paths(config: TrainConfig) -> tuple[TrainConfig, Mapping[str, AgentFiles]]:
    """A stored config must find its agents from any working folder. Their files are read for the copies."""
    absolute = {name: str(Path(name).expanduser().resolve()) for name in paths_named(settings_of(config))}
    files = {path: AgentFiles.read(name) for name, path in absolute.items()}
    return rename_agents(config, lambda name: absolute.get(name, name)), files


def _as_utf8(name: str) -> str:
    """A file's name may hold bytes that TOML cannot. The run finds the agent by its copy anyway."""
    return name.encode(errors="backslashreplace").decode()


@contextmanager
def _stopping_cleanly(trainer: Trainer) -> Iterator[None]:
    """Put off Ctrl-C, or a scheduler's SIGTERM, until the weights are not halfway through an update."""

    def interrupt(*_: Any) -> None:
        trainer.interrupted = True

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    handlers = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
