"""Training into a run folder."""

import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.type_aliases import MaybeCallback

from tsap_agents._config.config import TrainConfig, rename_agents
from tsap_agents._config.hardware import settle_precision
from tsap_agents._config.launcher import is_follower
from tsap_agents._config.settings import map_agents, settings_of
from tsap_agents._learning.distributed import ProcessLostError
from tsap_agents._players.trust import trusting
from tsap_agents._runs import run_folder
from tsap_agents._runs.agent_files import AgentFiles, paths_named
from tsap_agents._runs.curve import curve_against
from tsap_agents._runs.run_record import CONFIG_FILE, RECORD_FILE, RunRecord
from tsap_agents._runs.supervisor import Supervisor
from tsap_agents._sb3.ppo import SelfPlayPPO, follow
from tsap_agents._sb3.processes import join_launched
from tsap_agents._support.folders import locked, require_empty
from tsap_agents._support.shell import command_line
from tsap_agents._support.threads import torch_threads
from tsap_env import Rules
from tsap_env._support.files import AnyPath


def train(
    config: TrainConfig,
    out: AnyPath,
    *,
    callback: MaybeCallback = None,
    progress: bool = True,
    trust: bool = False,
    trust_pickle: bool = False,
    **rule_fields: Any,
) -> SelfPlayPPO:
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
    if not isinstance(config, TrainConfig):
        raise TypeError(f"config must be a TrainConfig, such as TrainConfig(steps=1_000_000), not {config!r}")
    if is_follower(config.processes):
        return follow(join_launched(config.processes))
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
    callback: MaybeCallback = None,
    progress: bool = False,
) -> SelfPlayPPO:
    """`config` is what is trained with, and `record` holds the names by which the user knows its agents."""
    config, files = settle_precision(config), {_as_utf8(name): one for name, one in files.items()}
    record.settings = map_agents(record.settings, _as_utf8) | {"precision": config.precision}
    record.curve_against = curve_against(record.settings)
    with torch_threads(config.threads), record.using(config):
        # Whatever is wrong with the config shows here, before anything is written.
        supervisor = Supervisor(SelfPlayPPO(config), record, [], progress)
        with locked(record.folder):
            _require_new(record.folder)
            try:
                record.write(0, files)
                return learn(supervisor, callback)
            except ProcessLostError:  # Its checkpoint stands.
                raise
            except Exception:
                run_folder.clear_if_untrained(record.folder)
                raise


def _as_utf8(name: str) -> str:
    """A file's name may hold bytes that TOML cannot. The run finds the agent by its copy anyway."""
    return name.encode(errors="backslashreplace").decode()


def learn(supervisor: Supervisor, callback: MaybeCallback) -> SelfPlayPPO:
    model, callbacks = supervisor.model, [supervisor, *_callbacks(callback)]
    model.set_logger(supervisor.make_logger())
    try:
        with _stopping_cleanly(supervisor):
            # The supervisor writes the logs, after each update and not before it.
            steps, never = model.config.steps - model.num_timesteps, sys.maxsize
            model.learn(steps, callbacks, log_interval=never, reset_num_timesteps=False)
    except ProcessLostError:  # The leader's weights are never halfway through a step.
        supervisor.save(last=True)
        if not supervisor.interrupted:  # A scheduler's SIGTERM ends the others at once.
            raise
    finally:
        model.logger.close()
        model._custom_logger = False  # Stable-Baselines3 has no public way to take a logger back.
    if supervisor.interrupted:
        raise KeyboardInterrupt
    return model


def _callbacks(given: Any) -> list[BaseCallback]:
    if isinstance(given, BaseCallback):
        return [given]
    if given is None or callable(given):
        return [ConvertCallback(given)]
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"callback must be a callback, a list of them or a function, not {given!r}")
    return [callback for one in given for callback in _callbacks(one)]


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
