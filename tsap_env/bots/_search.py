"""`search`: determinizes the hidden cards, and plays each action out with `counter`."""

import numpy as np

from tsap_env._engine.setup import new_games
from tsap_env._engine.state import NONE, Phase
from tsap_env._engine.streams import mix
from tsap_env._engine.turn import act, write_mask
from tsap_env._observation.knowledge import KNOWLEDGE, gather_knowledge
from tsap_env._observation.vector import decode_observations
from tsap_env._rules import CODES, Rules
from tsap_env._support.jit import Struct, kernel, struct, subroutine
from tsap_env._support.seeds import derive_seed
from tsap_env.bots._agent import checked_batch
from tsap_env.bots._compiled import CompiledBot, Kind, bot_action
from tsap_env.bots._counter import counter_action
from tsap_env.bots._determinize import determinize, rebuild_table

# Each action is compared with counter's own choice on the same determinized deals.
_TRIAL = struct(alive="?", gain="f8", squares="f8")
_DEALS_PER_STAGE = 16
_STAGES = 12
_DROP_BELOW = -0.5  # Standard errors: an action this far behind is tried no more.
_PREFER_ABOVE = 1.0  # Standard errors: only a lead this clear overrules counter.
_POINT_WORTH = 0.01  # Of a win. Points break ties between outcomes, which steadies the comparison.

_TABLE, _DEAL, _ROLLOUT = range(3)


@subroutine
def _roll_out(games: np.ndarray, action: int, bot: Struct, knowledge: Struct, mask: np.ndarray) -> float:
    """What seat 0 gets from the determinized deal after `action`."""
    games[_ROLLOUT] = games[_DEAL]
    game = games[_ROLLOUT]
    act(game, action)
    while game.phase != Phase.OVER:
        gather_knowledge(game, game.player, knowledge)
        write_mask(game, game.player, mask)
        act(game, counter_action(knowledge, mask, bot))
    lead = min(game.round_scores[1 : game.rules.players]) - game.round_scores[0]
    return game.win_shares[0] + _POINT_WORTH * lead


@subroutine
def _prune(trials: np.ndarray, deals: int, default: int) -> tuple[int, int]:
    """Drop the actions that lag. Return the best action so far, and how many still challenge the default."""
    best, best_gain, challengers = default, 0.0, 0
    for action in range(len(trials)):
        trial = trials[action]
        if trial.alive:
            error = np.sqrt(max(trial.squares - trial.gain**2 / deals, 0.0))
            trial.alive = trial.gain > _DROP_BELOW * error
            challengers += trial.alive
            if trial.gain - _PREFER_ABOVE * error > best_gain:
                best, best_gain = action, trial.gain - _PREFER_ABOVE * error
    return best, challengers


@kernel
def _search(
    observation: np.ndarray,
    known: np.ndarray,
    mask: np.ndarray,
    seed: np.uint64,
    games: np.ndarray,
    bots: np.ndarray,
    trials: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    pool, rollout_known, rollout_mask = scratch
    bot, knowledge, rollout_knowledge = bots[0], known[0], rollout_known[0]
    if not rebuild_table(games[_TABLE], knowledge):
        return NONE
    write_mask(games[_TABLE], 0, rollout_mask)
    for action in range(len(mask)):
        if mask[action] and not rollout_mask[action]:
            return NONE
    default = best = bot_action(bot, knowledge, mask, bot.stream)
    for action in range(len(mask)):
        trials[action].alive = mask[action] and action != default
        trials[action].gain = trials[action].squares = 0.0
    # Seeded by the position, so that a decision does not depend on the batch that it is in.
    for value in observation:
        seed = mix(seed + np.uint64(1 + 1024 * value))
    bot.stream.state = seed
    for stage in range(1, _STAGES + 1):
        for _ in range(_DEALS_PER_STAGE):
            games[_DEAL] = games[_TABLE]
            determinize(games[_DEAL], knowledge, bot, pool)
            baseline = _roll_out(games, default, bot, rollout_knowledge, rollout_mask)
            for action in range(len(mask)):
                if trials[action].alive:
                    gain = _roll_out(games, action, bot, rollout_knowledge, rollout_mask) - baseline
                    trials[action].gain += gain
                    trials[action].squares += gain**2
        best, challengers = _prune(trials, stage * _DEALS_PER_STAGE, default)
        if not challengers:
            break
    return best


class SearchBot:
    """Plays to win the present round. It is a pure function of its seed and the observation."""

    def __init__(self, rules: Rules, seed: int = 0) -> None:
        self.rules = rules
        self._seed = np.uint64(derive_seed(seed, "search"))
        self._counter = CompiledBot(Kind.COUNTER, rules)

    def act(
        self,
        observations: np.ndarray,
        masks: np.ndarray,
        ids: np.ndarray | None = None,
        starts: np.ndarray | None = None,
    ) -> np.ndarray:
        observations, masks = checked_batch(observations, masks, self.rules.players)
        knowledge = decode_observations(observations[:, None], self.rules)
        scratch = np.zeros(CODES, np.int64), np.zeros(1, KNOWLEDGE), np.zeros(masks.shape[1], bool)
        games, trials = new_games(self.rules, 3), np.zeros(masks.shape[1], _TRIAL)
        actions = [
            _search(*position, self._seed, games, self._counter._record, trials, scratch)
            for position in zip(observations, knowledge, masks, strict=True)
        ]
        if NONE in actions:
            raise ValueError(
                f"search was loaded for {self.rules}, and this observation or mask does not fit them"
            )
        return np.array(actions, np.int64)

    def __repr__(self) -> str:
        return "search"
