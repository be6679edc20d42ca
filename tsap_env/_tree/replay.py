"""From paths through the tree to what an agent is shown at their ends."""

import numpy as np

from tsap_env._engine.chance import is_waiting, take_card
from tsap_env._engine.deal import start_game
from tsap_env._engine.events import keep_events
from tsap_env._engine.setup import Memory, new_games
from tsap_env._engine.state import EVENT
from tsap_env._engine.turn import deal_card, decide, write_mask
from tsap_env._observation.history import histories_of
from tsap_env._observation.knowledge import KNOWLEDGE, gather_knowledge
from tsap_env._observation.vector import encode_observations
from tsap_env._rules import Rules
from tsap_env._support.jit import Struct, kernel, subroutine
from tsap_env._tree.policy import Positions

_EVENTS_PER_MOVE = 2  # On average over any path, at most: the deal's moves pay for the showdown's events.


@subroutine
def play_move(game: Struct, move: int) -> None:
    """A move is a card if the game waits for one, and otherwise an action."""
    if is_waiting(game):
        deal_card(game, take_card(game, move))
    else:
        decide(game, move)


@kernel
def _replay(
    paths: np.ndarray, games: np.ndarray, logs: np.ndarray, knowledge: np.ndarray, masks: np.ndarray
) -> None:
    for row in range(len(paths)):
        game = games[row]
        start_game(game)
        for move in paths[row].moves[: paths[row].length]:
            play_move(game, move)
            if not keep_events(game, logs[row]):
                raise IndexError("a path has more events than its log has room for")
        gather_knowledge(game, game.player, knowledge[row])
        write_mask(game, game.player, masks[row])


def positions_at(rules: Rules, memory: Memory, paths: np.ndarray, with_histories: bool) -> Positions:
    games = new_games(rules, len(paths), memories=[memory] * rules.players)
    games["reports"] = with_histories
    logs = np.zeros((len(paths), with_histories * _EVENTS_PER_MOVE * int(paths["length"].max())), EVENT)
    knowledge, masks = np.zeros(len(paths), KNOWLEDGE), np.zeros((len(paths), rules.num_actions), bool)
    _replay(paths, games, logs, knowledge, masks)
    seats = games["player"].astype(np.int64)
    histories = histories_of(games, logs, np.arange(len(paths)), seats) if with_histories else None
    return Positions.apart(encode_observations(knowledge), masks, histories)
