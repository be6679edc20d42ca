"""Playing deals to the end of their round, in compiled code where the agent allows."""

from typing import Any

import numpy as np

from tsap_agents.networks._compiled.forward import WORKSPACE, Layers, Sizes, forward
from tsap_agents.networks._features import Match
from tsap_env import Rules, observation_space
from tsap_env._engine.chance import was_put_back
from tsap_env._engine.piles import draw
from tsap_env._engine.state import NONE, Awaiting, Phase
from tsap_env._engine.streams import Purpose, random_below, random_fraction, stream_start
from tsap_env._engine.turn import deal_card, decide, write_mask
from tsap_env._games.showdowns import ROUND, note_showdown
from tsap_env._observation.knowledge import KNOWLEDGE, gather_knowledge
from tsap_env._observation.vector import encode
from tsap_env._support.jit import Struct, kernel, subroutine
from tsap_env.bots._agent import reads_knowledge
from tsap_env.bots._compiled import CompiledBot, bot_action


@subroutine
def _draw_anywhere(game: Struct) -> int:
    """Draw from a random place, which is the same in all the playouts of a deal that reach this turn.

    Drawn from the top, every later card would go to another seat after one move that draws and one that
    takes, and the two could be told apart only by more playouts.
    """
    top = place = game.deck_size - 1
    if not was_put_back(game, top):
        place = len(game.deck)
        while place > top or was_put_back(game, place):
            place = random_below(game.deal_stream, len(game.deck))
    game.deck[place], game.deck[top] = game.deck[top], game.deck[place]
    return draw(game)


@subroutine
def play(game: Struct, action: int, showdown: Struct) -> bool:
    """Play a legal action. If that ends the round, fill in the blank `showdown` and return True."""
    if game.phase == Phase.START:
        game.deal_stream.state = stream_start(game.seed, game.turn, Purpose.DEAL.value)
        game.bot_stream.state = stream_start(game.seed, game.turn, Purpose.BOTS.value)
    rules, scored, was_reshuffled = game.rules, game.rounds_scored, game.reshuffles > 0
    limits = rules.round_limit, rules.target_points, rules.target_wins
    # No round is the last, as the end of a game would hide which cards had been seen.
    rules.round_limit = rules.target_points = rules.target_wins = 0
    decide(game, action)
    if game.awaiting == Awaiting.DRAW:
        deal_card(game, _draw_anywhere(game))
    while game.awaiting == Awaiting.REPLACEMENT:
        game.reports = False
        deal_card(game, _draw_anywhere(game))
    rules.round_limit, rules.target_points, rules.target_wins = limits
    if game.rounds_scored != scored:
        note_showdown(game, was_reshuffled, showdown)
    return game.rounds_scored != scored


@subroutine
def _network_action(network: Any, known: Struct, mask: np.ndarray, stream: Struct) -> int:
    layers, sizes, match, samples, observation, no_state, logits, workspace = network
    if Sizes(*sizes).observation_width:
        encode(known, observation)
    written = no_state, no_state, logits, workspace[0]
    forward(Layers(*layers), Sizes(*sizes), Match(*match), known, observation, *written)
    best, highest = NONE, -np.inf
    for action in range(len(mask)):
        if mask[action]:
            logit = logits[action] - (np.log(-np.log(random_fraction(stream))) if samples else 0.0)
            if best == NONE or logit > highest:
                best, highest = action, logit
    return best


@kernel
def _play_out(
    network: Any, bots: Any, deals: np.ndarray, actions: np.ndarray, scratch: tuple, showdowns: np.ndarray
) -> None:
    """One of `network` and `bots` is None, and is not compiled."""
    games, knowledge, mask = scratch
    game, known = games[0], knowledge[0]
    for deal in range(len(deals)):
        for column in range(len(actions)):
            games[0] = deals[deal]
            game.reports, action = False, actions[column]
            while action == NONE or not play(game, action, showdowns[deal, column]):
                gather_knowledge(game, game.player, known)
                write_mask(game, game.player, mask)
                if network is not None:
                    action = _network_action(network, known, mask, game.bot_stream)
                if bots is not None:
                    action = bot_action(bots[0], known, mask, game.bot_stream)


class CompiledPlayouts:
    """A baseline or the built-in network in every seat. It holds scratch space, and so is for one thread."""

    def __init__(self, rules: Rules, network: Any, bots: Any) -> None:
        self._policy = network, bots
        self._scratch = np.zeros(1, KNOWLEDGE), np.zeros(rules.num_actions, bool)

    @classmethod
    def of(cls, agent: Any, rules: Rules) -> "CompiledPlayouts | None":
        """None for an agent that only Python can run."""
        if type(agent) is CompiledBot:
            return cls(rules, None, agent._record.copy())
        compiled = reads_knowledge(agent, rules) and not agent.recurrent and agent._snapshots.current()
        if not compiled:
            return None
        shapes = observation_space(rules).shape, (0, 0), rules.num_actions
        scratch = *(np.zeros(shape, np.float32) for shape in shapes), np.empty(1, WORKSPACE)
        return cls(rules, (*map(tuple, compiled.arguments(rules)), agent.sample, *scratch), None)

    def play_out(self, deals: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The showdowns [deals, actions] that follow each first action. NONE leaves it to the agent."""
        showdowns = np.zeros((len(deals), len(actions)), ROUND)
        _play_out(*self._policy, deals, actions, (np.empty(1, deals.dtype), *self._scratch), showdowns)
        return showdowns
