"""The training loop, and then its steps in the order in which they run."""

import sys
import time
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, Protocol

import numpy as np
import torch

from tsap_agents._config.config import TrainConfig, changed, games_by_variant
from tsap_agents._config.hardware import settle_precision, torch_device
from tsap_agents._learning.collector import Collector
from tsap_agents._learning.lineups import Lineup, check_games, hook_of, lineups_of, modules_of
from tsap_agents._learning.no_effect import Warner, idle_settings
from tsap_agents._learning.objectives import Objective, make_objective
from tsap_agents._learning.optimizer import make_optimizer
from tsap_agents._learning.processes import in_every_process, leading, share
from tsap_agents._learning.rollout import Rollout, episode_logs, explained_variance
from tsap_agents._learning.targets import advantages_of
from tsap_agents._learning.team import Team
from tsap_agents._learning.update import Update
from tsap_agents._players.trust import NO_TRUST, Trust
from tsap_agents.networks._agent import NetworkAgent, network_agent
from tsap_agents.networks._compiled import compile_network
from tsap_agents.networks._network import Network, frozen_copy, seeded
from tsap_agents.networks._storage import Checkpoint
from tsap_env import Rules
from tsap_env._support.seeds import derive_seed


class Journal(Protocol):
    """Where a training is written down. `_runs/run.py` has the one that fills a run's folder."""

    def start(self) -> None: ...
    def log(self) -> None: ...
    def save_if_due(self) -> None: ...


class Listener:
    """The loop's hooks, which do nothing. A subclass in `_sb3/callbacks.py` calls the user's callbacks."""

    def before_rollout(self) -> None: ...
    def after_step(self, step: int) -> bool:
        return True

    def after_targets(self) -> None: ...
    def after_update(self) -> None: ...


class Trainer:
    """PPO on the games of a config.

    With several processes, each has a trainer with games of its own. The first process, the leader, runs
    `learn`. The others repeat those of its calls that are marked `in_every_process`.

    Attributes:
        steps: the decisions that all processes have made so far.
        epochs: the passes over a rollout so far.
        cpu_seconds: what all processes have spent on learning, since this trainer was made.
        logs: the measures of the last rollout and its update, by name.
        collectors: one for each group of games that have the same rules and opponents.
        team: the processes. With one, its methods do nothing.
        model: the `SelfPlayPPO` that wraps this trainer, if any. The hook `next_opponents` receives it.
        interrupted: set it to end `learn` after the present step.
    """

    def __init__(self, config: TrainConfig, network: Network, trust: Trust = NO_TRUST) -> None:
        self.network, self.trust = network.to(torch_device(config.device)), trust
        muon_scale = config.muon_scale if config.optimizer == "muon" else None
        self.optimizer: torch.optim.Optimizer = make_optimizer(network, config.learning_rate, muon_scale)
        self.objective = make_objective(config.objective, config.objective_options or {}, network)
        self.team, self.warn = Team(), Warner()
        self.steps, self.epochs, self.cpu_seconds, self.interrupted = 0, 0, 0.0, False
        self.logs: dict[str, float] = {}
        self.model: Any = None
        self.collectors: list[Collector] = []
        self.configure(config)

    def learn(self, journal: Journal, listener: Listener) -> None:
        """Train until the config's `steps` are done, unless the listener or an interrupt ends it sooner."""
        total = self.config.steps
        with leading(self):  # Starts the other processes, if the config asks for any.
            journal.start()
            while self.steps < total:
                listener.before_rollout()
                if not self.collect(listener):
                    break
                self.make_targets()
                listener.after_targets()
                self.update(self.remaining(total))
                listener.after_update()
                journal.log()
                journal.save_if_due()

    def collect(self, listener: Listener) -> bool:
        """Play `n_steps` decisions in each game. Return False if the rollout was cut short."""
        self.warn(idle_settings(self.config, self.network))
        if self.needs_new_games:
            share(self)  # The other processes start from copies of this trainer.
            self._open_games(self._lineups(), modules_of(self.config.opponents))
        elif self.next_opponents is not None:
            self._replace_opponents([self._ask_for_opponents(games.lineup) for games in self.collectors])
        return self._play(listener=listener)

    @in_every_process
    def _play(self, listener: Listener = Listener()) -> bool:  # noqa: B008
        self._cpu_mark = time.process_time()
        self.team.copy_from_leader(self.network, self.objective)
        self.network.eval()
        compiled = compile_network(self.network, critic=True)
        for collector in self.collectors:
            collector.begin(self.config.n_steps, self.network, compiled)
        random, autocast = np.random.default_rng(self.own_seed("actions")), self.autocast()
        for step in range(self.config.n_steps):
            # A user's network may draw random numbers in `forward`.
            noise = nullcontext() if compiled else seeded(self.own_seed("rollout noise"))
            with torch.no_grad(), autocast, noise:
                for collector in self.collectors:
                    collector.play(step, random)
            self.steps += sum(collector.lineup.size for collector in self.collectors) * self.team.size
            if not listener.after_step(step) or self.interrupted:
                return False
        self.logs = episode_logs(self.rollouts)
        return True

    @in_every_process
    def make_targets(self) -> None:
        """Give each decision its advantage and its return."""
        for collector in self.collectors:
            rollout = collector.finish()  # This takes the cards' luck off the rewards.
            rollout.advantages, rollout.has_target = advantages_of(
                rollout.seats,
                rollout.values,
                rollout.rewards,
                rollout.dones,
                self.config.gamma,
                self.config.gae_lambda,
            )
            rollout.returns = rollout.advantages + rollout.values

    @in_every_process
    def update(self, remaining: float) -> None:
        """Learn from the last rollouts. `remaining` goes from 1 to 0 over a training, and sets the rates."""
        config = self.config
        rate = config.final_learning_rate + (config.learning_rate - config.final_learning_rate) * remaining
        bonus = config.final_ent_coef + (config.ent_coef - config.final_ent_coef) * remaining
        update = Update(self, changed(config, learning_rate=rate, ent_coef=bonus), progress=1 - remaining)
        measures = update.run() | {"explained_variance": explained_variance(self.rollouts)}
        self.epochs += update.epochs
        measures["n_updates"] = self.epochs
        self.logs |= {f"train/{name}": value for name, value in measures.items()}
        self.team.merge_buffers(self.network, self.objective)
        self.cpu_seconds += float(self.team.sum(np.array([time.process_time() - self._cpu_mark]))[0])
        self._cpu_mark = time.process_time()

    def remaining(self, total: int) -> float:
        """The share of the steps that lay ahead before the last rollout. So no update has a rate of zero."""
        last_rollout = sum(rollout.values.size for rollout in self.rollouts) * self.team.size
        return min(1 - self.steps / total + last_rollout / total, 1.0)

    def configure(self, config: TrainConfig) -> None:
        """Go on with another config, for the same network and objective. The next rollout opens new games."""
        check_games(config, self.network)
        self.shaped_reward = hook_of(config, "shaped_reward")
        self.next_opponents = hook_of(config, "next_opponents")
        self.config = config
        self.bfloat16 = settle_precision(config).precision == "bfloat16"
        self.games_seed: int | None = None  # The seed from which the games under way were dealt.

    @property
    def needs_new_games(self) -> bool:
        """True at the start, and after the config or the seed has changed."""
        return self.games_seed != self.config.seed

    def _lineups(self) -> list[Lineup]:
        def first_opponents(rules: Rules) -> Any:
            chosen = self.next_opponents(self.model, rules) if self.next_opponents else None
            if chosen is None:
                chosen = self.config.opponents
            return self.snapshot(rules, sample=True) if chosen is None else chosen

        return lineups_of(self.config, self.steps, self.team.size, first_opponents)

    @in_every_process
    def _open_games(self, lineups: Sequence[Lineup], modules: dict[str, Any]) -> None:
        sys.modules.update(modules)  # So that an opponent's name leads to the leader's code in every process.
        self.games_seed = self.config.seed
        lineups = [lineup._replace(seed=self.team.own_seed(lineup.seed)) for lineup in lineups]
        self.collectors = [
            Collector(lineup, self.config, self.network, self.shaped_reward, self.trust) for lineup in lineups
        ]

    def _ask_for_opponents(self, lineup: Lineup) -> Any:
        """Who takes over these games. None changes nothing, and self-play stays self-play."""
        if self.next_opponents is None or lineup.opponents is None:
            return None
        return self.next_opponents(self.model, lineup.rules)

    @in_every_process
    def _replace_opponents(self, chosen: Sequence[Any]) -> None:
        for collector, opponents in zip(self.collectors, chosen, strict=True):
            collector.replace_opponents(opponents)

    @in_every_process
    def use(self, network: Network, optimizer: torch.optim.Optimizer, objective: Objective) -> None:
        """Train these objects from now on. The other processes get copies, with a callback's changes."""
        self.network, self.optimizer, self.objective = network, optimizer, objective

    @property
    def rollouts(self) -> list[Rollout]:
        return [collector.rollout for collector in self.collectors]

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def own_seed(self, use: str) -> int:
        """A seed for this use, at this step, in this process."""
        return self.team.own_seed(derive_seed(self.config.seed, use, self.steps))

    def snapshot(self, rules: Rules | None = None, sample: bool = False) -> NetworkAgent:
        """An agent with a copy of the present weights."""
        config, network = self.config, frozen_copy(self.network)
        seed, name = derive_seed(config.seed, self.steps), f"self at step {self.steps}"
        return network_agent(network, rules or config.rules, seed, sample, name, config.reward)

    def checkpoint(self, network: Network) -> Checkpoint:
        """The trained network or a copy of it, with what it was trained for."""
        config = self.config
        sizes = tuple(sorted({variant.rules.players for variant in games_by_variant(config)}))
        return Checkpoint(
            network, config.rules, sizes, config.memory, config.reward, tuple(config.variants or ())
        )
