"""The behaviour policy at play: in every seat of some games, or in one against fixed opponents."""

from typing import Any, NamedTuple

import numpy as np
import torch

from tsap_agents._config.config import TrainConfig
from tsap_agents._learning.lineups import Lineup
from tsap_agents._learning.rollout import Rollout, inputs_of
from tsap_agents._luck.control_variates import ControlVariates
from tsap_agents._players.loading import load_opponents
from tsap_agents._players.trust import Trust
from tsap_agents.networks._compiled import CompiledNetwork
from tsap_agents.networks._inputs import last_events
from tsap_agents.networks._network import VALUE_UNITS, Network, blank_state, checked, run, sees_hidden
from tsap_agents.networks._random_decks import with_random_deck
from tsap_agents.networks._states import State
from tsap_env import SLOTS, Batch, Rules
from tsap_env._support.jit import kernel
from tsap_env._support.seeds import derive_seed

_STEPS_PER_DECK = 256  # A new deck drops the games under way, so it must not come often.


class Collector:
    """A rollout is `begin`, then `play` for each step, then `finish`. The games go on into the next."""

    def __init__(
        self, lineup: Lineup, config: TrainConfig, network: Network, shaped_reward: Any, trust: Trust
    ) -> None:
        self.lineup, self._config, self._trust = lineup, config, trust
        self._network, self._shaped_reward = network, shaped_reward
        self._device, self._sees_hidden = next(network.parameters()).device, sees_hidden(network)
        self._variates = ControlVariates(
            lineup.rules, config.reward, config.subtract_luck, config.average_showdowns
        )
        self._games, self._steps = np.arange(lineup.size), 0
        self._open(lineup.seed)

    def begin(self, steps: int, network: Network, compiled: CompiledNetwork | None) -> None:
        """Start a rollout. `compiled` stands in for the network, if that has a compiled form."""
        self._network, self._compiled = network, compiled
        if self.lineup.random_deck and self._steps - self._opened_at >= _STEPS_PER_DECK:
            self._open(derive_seed(self.lineup.seed, "deck", self._steps))
        self.rollout = Rollout(steps, self.lineup.size, self.batch.rules)
        self._variates.begin()
        if self._blank is not None:
            self.rollout.first_state, self.rollout.blank_state = self._states.clone(), self._blank

    def play(self, step: int, random: np.random.Generator) -> None:
        """Sample one decision in each game, and play it."""
        batch, rollout = self.batch, self.rollout
        seen, logits, actions = self._observe(), rollout.logits[step], rollout.actions[step]
        rollout.store(step, **seen)
        rollout.seats[step] = batch.players
        logits[:], rollout.values[step] = self._forward(seen)
        _draw_actions(logits, seen["masks"], random.random(batch.size), actions, rollout.log_probs[step])

        hands = batch.hands.copy() if self._shaped_reward else None
        result = batch.step(actions)
        rollout.rewards[step], rollout.dones[step] = result.rewards, result.dones
        showdowns = batch.showdowns if self._shaped_reward else None
        self._steps += 1
        self._variates.after_step()
        if showdowns is not None:
            self._add_shaped_reward(step, hands, np.isin(self._games, showdowns.rows))
        if self.lineup.opponents is not None:
            self._count_episodes(step)

    def finish(self) -> Rollout:
        """The rollout, with the rewards that are learned from."""
        rollout, seed = self.rollout, derive_seed(self.lineup.seed, "showdowns", self._steps)
        self._variates.apply(rollout.rewards, rollout.dones, rollout.seats, seed)
        rollout.rewards += rollout.bonuses
        rollout.rewards /= VALUE_UNITS[self._config.reward]
        return rollout

    def replace_opponents(self, opponents: Any) -> None:
        """Let other opponents take over the games under way. None changes nothing."""
        if opponents is not None:
            self.lineup = self.lineup._replace(opponents=opponents)
            seed = derive_seed(self.lineup.seed, self._steps)
            self.batch.set_opponents(self._opponents(self.batch.rules, seed))

    def _open(self, seed: int) -> None:
        lineup, config = self.lineup, self._config
        rules = with_random_deck(lineup.rules, seed) if lineup.random_deck else lineup.rules
        options = self._variates.batch_options(lineup.opponents is not None)
        self.batch = Batch(
            rules,
            lineup.size,
            seed,
            config.memory,
            config.reward,
            opponents=None if lineup.opponents is None else self._opponents(rules, seed),
            opponent_memory=config.opponent_memory,
            **options | ({"history": True} if self._network.history_length else {}),
        )
        self._variates.follow(self.batch, lineup.opponents is not None)
        self._returns, self._lengths = np.zeros(lineup.size), np.zeros(lineup.size, int)
        self._opened_at, self._blank = self._steps, blank_state(self._network, rules)
        if self._blank is not None:
            self._blank = self._blank.to(self._device)
            self._states = self._blank.expand(lineup.size * rules.players, *self._blank.shape).clone()

    def _opponents(self, rules: Rules, seed: int) -> list[Any]:
        memory, sample = self._config.opponent_memory, self._config.sample_opponents
        return load_opponents(self.lineup.opponents, rules, seed, memory, self._trust, sample)

    def _count_episodes(self, step: int) -> None:
        rollout, ended = self.rollout, self.rollout.dones[step]
        self._returns += (rollout.rewards[step] + rollout.bonuses[step])[self._games, rollout.seats[step]]
        self._lengths += 1
        rollout.episode_returns[step, ended] = self._returns[ended]
        rollout.episode_lengths[step, ended] = self._lengths[ended]
        self._returns[ended] = self._lengths[ended] = 0

    def _observe(self) -> dict[str, np.ndarray]:
        """What the movers know, and the referee's view if a critic or a loss wants it."""
        batch, players = self.batch, self.batch.rules.players
        seen = {"knowledge": batch.knowledge, "masks": batch.masks}
        if self._network.history_length:
            seen["histories"] = last_events(batch.histories, self._network.history_length)
        if self._blank is not None:
            seen["starts"] = batch.starts
        if self._sees_hidden:
            clockwise = (batch.players[:, None] + np.arange(players)) % players
            places = self._games[:, None] * players + clockwise
            for name, cards in ("hands", batch.hands), ("seen", batch.seen):
                seen[name] = cards.reshape(-1, SLOTS).take(places, 0)
            seen["deck_counts"] = batch.deck_counts
        return seen

    def _forward(self, seen: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The logits, and the values that the advantages will come from."""
        if self._blank is None:
            return self._run(seen, None)[:2]
        places = self._games * self.batch.rules.players + self.batch.players
        owners, starters = (
            torch.from_numpy(rows).to(self._device) for rows in (places, places[seen["starts"]])
        )
        self._states[starters] = self._blank
        logits, values, next_state = self._run(seen, self._states.index_select(0, owners))
        self._states.index_copy_(0, owners, torch.as_tensor(next_state))
        return logits, values

    def _run(self, seen: dict[str, np.ndarray], state: Any) -> tuple[np.ndarray, np.ndarray, Any]:
        network, rules = self._network, self.batch.rules
        if self._compiled is not None:
            truth = (seen["hands"], seen["seen"]) if self._sees_hidden else None
            state = None if state is None else state.numpy()
            return self._compiled.forward(rules, seen["knowledge"], seen["masks"], state, truth)
        inputs, hidden = inputs_of(rules, seen, None if state is None else State(state), self._device)
        logits, values = run(network, inputs)
        if hidden is not None and (informed := network.critic(inputs, hidden)) is not None:
            values = checked(informed, f"the values from {type(network).__name__}.critic", (len(inputs),))
        return logits.cpu().numpy(), values.cpu().numpy(), inputs.next_state

    def _add_shaped_reward(self, step: int, hands: Any, new_rounds: np.ndarray) -> None:
        batch, rollout, seats = self.batch, self.rollout, self.rollout.seats[step]
        before = seats, rollout.seen["knowledge"][step], rollout.actions[step], hands
        after = batch.hands, new_rounds, rollout.rewards[step], rollout.dones[step]
        result = self._shaped_reward(Transition(batch.rules, *(array.copy() for array in (*before, *after))))
        shapes = (batch.size,), (batch.size, batch.rules.players)
        given = None if result is None else torch.tensor(np.asarray(result, np.float32))
        bonuses = checked(given, "the result of shaped_reward", *shapes).numpy()
        rollout.bonuses[step][(self._games, seats) if bonuses.ndim == 1 else ...] = bonuses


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
def _draw_actions(
    logits: np.ndarray, masks: np.ndarray, fractions: np.ndarray, actions: np.ndarray, log_probs: np.ndarray
) -> None:
    """Draw a legal action in each game from the softmax of its logits, by a uniform number."""
    for game in range(len(actions)):
        highest, total = -np.inf, 0.0
        for action in range(masks.shape[1]):
            highest = max(highest, logits[game, action] if masks[game, action] else -np.inf)
        for action in range(masks.shape[1]):
            if masks[game, action]:
                total += np.exp(np.float32(logits[game, action] - highest))
        left = fractions[game] * total
        for action in range(masks.shape[1]):
            if masks[game, action]:
                actions[game] = action
                left -= np.exp(np.float32(logits[game, action] - highest))
                if left < 0:
                    break
        log_probs[game] = logits[game, actions[game]] - highest - np.log(total)
