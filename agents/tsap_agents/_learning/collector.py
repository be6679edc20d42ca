"""Playing a rollout under one set of rules: in every seat, or in one against fixed opponents."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.variants import Variant
from tsap_agents._learning.rollout import Rollout, inputs_of
from tsap_agents._luck.control_variates import ControlVariates
from tsap_agents._players.loading import load_opponents
from tsap_agents.networks._inputs import State, last_events
from tsap_agents.networks._network import VALUE_UNITS, Network, checked, run, sees_hidden
from tsap_agents.networks._random_decks import with_random_deck
from tsap_env import SLOTS, Batch, Rules
from tsap_env._support.jit import kernel
from tsap_env._support.seeds import derive_seed

_STEPS_PER_DECK = 256  # A new deck drops the games under way, so it must not come often.


class Transition(NamedTuple):
    """One step of many games, as a `shaped_reward` gets it. Each array has a row for each game.

    Attributes:
        rules: those of the games.
        seats: who moved.
        knowledge: what that seat knew, as `Batch.knowledge`.
        actions: what it did.
        hands: the true cards before the step, [games, players, 4].
        next_hands: the same after it, which is a new deal where `new_rounds` is set.
        new_rounds: the step ended a round.
        rewards: the game's own, [games, players].
        dones: the step ended the game.
    """

    rules: Rules
    seats: np.ndarray
    knowledge: np.ndarray
    actions: np.ndarray
    hands: np.ndarray
    next_hands: np.ndarray
    new_rounds: np.ndarray
    rewards: np.ndarray
    dones: np.ndarray


@kernel
def sample(
    logits: np.ndarray, masks: np.ndarray, fractions: np.ndarray, actions: np.ndarray, log_probs: np.ndarray
) -> None:
    """Choose a legal action in each game, from `logits[action, game]` and a uniform number."""
    for game in range(len(actions)):
        highest, total = -np.inf, 0.0
        for action in range(masks.shape[1]):
            highest = max(highest, logits[action, game] if masks[game, action] else -np.inf)
        for action in range(masks.shape[1]):
            if masks[game, action]:
                total += np.exp(np.float32(logits[action, game] - highest))
        left = fractions[game] * total
        for action in range(masks.shape[1]):
            if masks[game, action]:
                actions[game] = action
                left -= np.exp(np.float32(logits[action, game] - highest))
                if left < 0:
                    break
        log_probs[game] = logits[actions[game], game] - highest - np.log(total)


class Collector:
    """Its games go on from one rollout to the next. Without `opponents`, the learner plays every seat."""

    def __init__(
        self,
        variant: Variant,
        size: int,
        seed: int,
        config: TrainConfig,
        network: Network,
        opponents: Any = None,
    ) -> None:
        self.variant, self.size, self.opponents = variant, size, opponents
        self._seed, self._config, self._network = seed, config, network
        self._device = next(network.parameters()).device
        self._sees_hidden = sees_hidden(network)
        self._variates = ControlVariates(
            variant.rules, config.reward, config.subtract_luck, config.average_showdowns
        )
        self._games, self._steps, self._began = np.arange(size), 0, time.time()
        self._open(seed)

    def _open(self, seed: int) -> None:
        config, rules = self._config, self.variant.rules
        rules = with_random_deck(rules, seed) if self.variant.random_deck else rules
        self.batch = Batch(
            rules,
            self.size,
            seed,
            config.memory,
            config.reward,
            opponents=None if self.opponents is None else self._loaded(rules, seed),
            opponent_memory=config.opponent_memory,
            **self._variates.batch_options() | ({"history": True} if self._network.history_length else {}),
        )
        self._variates.follow(self.batch, self.opponents is not None)
        self._opened_at = self._steps
        self._returns, self._lengths = np.zeros(self.size), np.zeros(self.size, np.int64)
        self._blank = self._network.initial_state(rules)
        if self._blank is not None:
            self._blank = self._blank.detach().to(self._device)
            self._states = self._blank.expand(self.size * rules.players, *self._blank.shape).clone()

    def _loaded(self, rules: Rules, seed: int) -> list[Any]:
        return load_opponents(self.opponents, rules, seed, self._config.opponent_memory)

    def seat(self, opponents: Any) -> None:
        """They take over the games under way."""
        self.opponents = opponents
        self.batch.set_opponents(self._loaded(self.batch.rules, derive_seed(self._seed, self._steps)))

    def begin(self, steps: int) -> None:
        if self.variant.random_deck and self._steps - self._opened_at >= _STEPS_PER_DECK:
            self._open(derive_seed(self._seed, "deck", self._steps))
        self.rollout = rollout = Rollout(steps, self.size, self.batch.rules)
        self.bonuses = np.zeros_like(rollout.rewards)
        self._variates.begin()
        if self._blank is not None:
            rollout.first_state, rollout.blank_state = self._states.clone(), self._blank

    def play(
        self, step: int, random: np.random.Generator, shaped_reward: Callable[..., Any] | None
    ) -> np.ndarray:
        """One decision in each game. Returns the movers' rewards."""
        batch, rollout = self.batch, self.rollout
        seats, actions = rollout.seats[step], rollout.actions[step]
        seats[:] = batch.players
        logits, rollout.values[step] = self._judge(step)
        sample(logits, batch.masks, random.random(self.size), actions, rollout.log_probs[step])

        hands = batch.hands.copy() if shaped_reward else None
        result = batch.step(actions)
        rollout.rewards[step], rollout.dones[step] = result.rewards, result.dones
        self._steps += 1
        ended_rounds = batch.showdowns.rows if shaped_reward else None
        self._variates.after_step()
        if shaped_reward:
            self._shape(step, shaped_reward, hands, ended_rounds)
            return (result.rewards + self.bonuses[step])[self._games, seats]
        return result.rewards[self._games, seats]

    def _judge(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The logits, [action, game], and the values that the advantages will come from."""
        batch, network, state = self.batch, self._network, None
        seen = {"knowledge": batch.knowledge, "masks": batch.masks}
        if network.history_length:
            seen["histories"] = last_events(batch.histories, network.history_length)
        if self._sees_hidden:
            clockwise = (batch.players[:, None] + np.arange(batch.rules.players)) % batch.rules.players
            places = self._games[:, None] * batch.rules.players + clockwise
            for name, cards in ("hands", batch.hands), ("seen", batch.seen):
                seen[name] = cards.reshape(-1, SLOTS).take(places, 0)
            seen["deck_counts"] = batch.deck_counts
        if self._blank is not None:
            seen["starts"] = batch.starts
            owners = torch.from_numpy(self._games * batch.rules.players + batch.players).to(self._device)
            self._states[owners[torch.from_numpy(seen["starts"])]] = self._blank
            state = State(self._states[owners])
        self.rollout.store(step, **seen)
        inputs, hidden = inputs_of(batch.rules, seen, state, self._device)
        logits, values = run(network, inputs)
        if inputs.next_state is not None:
            self._states[owners] = inputs.next_state
        if hidden is not None and (informed := network.critic(inputs, hidden)) is not None:
            values = checked(informed, f"the values from {type(network).__name__}.critic", (self.size,))
        return logits.T.contiguous().cpu().numpy(), values.cpu().numpy()

    def _shape(self, step: int, shaped_reward: Callable[..., Any], hands: Any, ended_rounds: Any) -> None:
        batch, rollout = self.batch, self.rollout
        seats, new_rounds = rollout.seats[step], np.isin(self._games, ended_rounds)
        before = seats, rollout.seen["knowledge"][step], rollout.actions[step], hands
        after = batch.hands, new_rounds, rollout.rewards[step], rollout.dones[step]
        result = shaped_reward(Transition(batch.rules, *(array.copy() for array in (*before, *after))))
        shapes = (self.size,), (self.size, batch.rules.players)
        given = None if result is None else torch.tensor(np.asarray(result, np.float32))
        bonuses = checked(given, "the result of shaped_reward", *shapes).numpy()
        self.bonuses[step][(self._games, seats) if bonuses.ndim == 1 else ...] = bonuses

    def add_bonuses(self, step: int, bonuses: np.ndarray) -> None:
        """For the seats that moved."""
        self.bonuses[step, self._games, self.rollout.seats[step]] += bonuses

    def infos(self, step: int, rewards: np.ndarray) -> list[dict[str, Any]]:
        """As a `Monitor` gives them. In self-play no one seat has the episode, so there is none."""
        infos: list[dict[str, Any]] = [{} for _ in range(self.size)]
        if self.opponents is not None:
            self._returns += rewards
            self._lengths += 1
            rows, elapsed = np.flatnonzero(self.rollout.dones[step]), time.time() - self._began
            ended = rows, self._returns[rows], self._lengths[rows]
            for row, earned, length in zip(*(array.tolist() for array in ended), strict=True):
                infos[row]["episode"] = {"r": earned, "l": length, "t": elapsed}
            self._returns[rows] = self._lengths[rows] = 0
        return infos

    def finish(self, gamma: float, gae_lambda: float) -> None:
        rollout, seed = self.rollout, derive_seed(self._seed, "showdowns", self._steps)
        self._variates.apply(rollout.rewards, rollout.dones, rollout.seats, seed)
        rollout.rewards += self.bonuses
        rollout.rewards /= VALUE_UNITS[self._config.reward]
        rollout.finish(gamma, gae_lambda)
