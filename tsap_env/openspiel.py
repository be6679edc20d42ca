"""The game inside OpenSpiel. Importing this module registers it as "tsap_tsarapych".

It needs the extra: `pip install "tsap-env[openspiel]"`.
"""

from typing import Any

import numpy as np

try:
    import pyspiel
    from open_spiel.python import policy as openspiel_policy
except ImportError as error:
    raise ImportError('tsap_env.openspiel needs OpenSpiel: pip install "tsap-env[openspiel]"') from error

from tsap_env._observation.vector import encode_observations
from tsap_env._openspiel.game import GAME_TYPE, TsapGame, mask_of, parameters_of
from tsap_env._rules import Rules
from tsap_env._support.checks import check_seed, whole_number
from tsap_env._tree.node import Node
from tsap_env._tree.policy import Policy, Positions

__all__ = ["as_bot", "as_policy", "load_game"]

_MOST_ANSWERS_KEPT = 2**14

pyspiel.register_game(GAME_TYPE, TsapGame)


def load_game(rules: Rules | None = None, *, tensor_events: int | None = None, **rule_fields: Any) -> Any:
    """The game as a `pyspiel.Game`, with perfect memory and the "win" reward.

    Each card that leaves the deck is a chance node, whose outcomes are card codes. Actions have the kit's
    numbers, the observation tensor is the kit's vector, and the information-state string is that of
    `Game.information_state`.

    Args:
        rules: any rules. They are the game's `rules` attribute.
        tensor_events: how many of a seat's last events its information-state tensor holds. By default, all
            that a game can have, up to 256.
        **rule_fields: fields of `Rules` to change, such as `players=4`.

    Example:
        >>> load_game(players=3).new_initial_state().is_chance_node()
        True
    """
    events = 0 if tensor_events is None else whole_number("tensor_events", tensor_events, 1, 100_000)
    return TsapGame(parameters_of(Rules.resolve(rules, **rule_fields), events))


def as_policy(game: Any, agent: Any) -> Any:
    """One of the kit's agents as an `open_spiel.python.policy.Policy` for every seat.

    Args:
        game: from `load_game`.
        agent: a baseline's name, a function, or an agent such as `tsap_agents.load("champion", game.rules)`.
            One that samples is read through `assess`. One whose `recurrent` is True is shown the seat's
            earlier decisions again at each call.

    Raises:
        TypeError: `game` is another game.
        ValueError: the agent's choices do not follow from what its seat has witnessed.

    Example:
        >>> policy = as_policy(load_game(), "counter")
    """
    if not isinstance(game, TsapGame):
        raise TypeError(f"game must come from tsap_env.openspiel.load_game, not {game!r}")
    return _AgentPolicy(game, agent)


def as_bot(game: Any, agent: Any, seat: int, seed: int = 0) -> Any:
    """One of the kit's agents as a `pyspiel.Bot`.

    Use it in place of OpenSpiel's `PolicyBot`, which takes a lone legal action 0, our draw, for none.

    Args:
        game: from `load_game`.
        agent: as for `as_policy`.
        seat: the one that it plays.
        seed: the source of its draws, if the agent samples.

    Example:
        >>> game = load_game()
        >>> bots = [as_bot(game, "counter", 0), as_bot(game, "random", 1)]
        >>> returns = pyspiel.evaluate_bots(game.new_initial_state(), bots, 0)
    """
    policy, seat = as_policy(game, agent), whole_number("seat", seat, 0, game.rules.players - 1)
    return _AgentBot(policy, seat, np.random.default_rng([check_seed(seed), seat]))


class _AgentBot(pyspiel.Bot):
    def __init__(self, policy: Any, seat: int, generator: np.random.Generator) -> None:
        super().__init__()
        self._policy, self._seat, self._generator = policy, seat, generator

    def __reduce__(self) -> tuple[Any, ...]:
        return _AgentBot, (self._policy, self._seat, self._generator)

    def player_id(self) -> int:
        return self._seat

    def restart_at(self, state: Any) -> None:
        """It keeps nothing of a game: the state has the seat's history."""

    def provides_policy(self) -> bool:
        return True

    def get_policy(self, state: Any) -> list[tuple[int, float]]:
        return list(self._policy.action_probabilities(state, self._seat).items())

    def step_with_policy(self, state: Any) -> tuple[list[tuple[int, float]], int]:
        policy = self.get_policy(state)
        actions, probabilities = zip(*policy, strict=True)
        return policy, int(self._generator.choice(actions, p=probabilities))

    def step(self, state: Any) -> int:
        return self.step_with_policy(state)[1]


class _AgentPolicy(openspiel_policy.Policy):
    def __init__(self, game: TsapGame, agent: Any) -> None:
        super().__init__(game, list(range(game.rules.players)))
        self._policy = Policy(agent, game.rules)
        self._answers: dict[str, dict[int, float]] = {}

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        seat = state.current_player()
        if seat < 0 or player_id not in (None, seat):
            raise ValueError("an agent can be asked only about the seat that is to move")
        key = state.information_state_string(seat)
        if key not in self._answers:
            if len(self._answers) == _MOST_ANSWERS_KEPT:
                self._answers.clear()
            self._answers[key] = self._ask(state, seat)
        return dict(self._answers[key])

    def _ask(self, state: Any, seat: int) -> dict[int, float]:
        earlier = _earlier_decisions(state) if self._policy.recurrent else []
        for index, node in enumerate([*earlier, state.node]):
            positions = Positions(
                encode_observations(node.knowledge(seat)),
                mask_of(node)[None],
                ids=np.array([seat]),
                starts=np.array([index == 0]),
                histories=node.history(seat)[None] if self._policy.needs_histories else None,
            )
            probabilities = self._policy.probabilities(positions)[0].tolist()
        return {action: probabilities[action] for action in state.node.weights}


def _earlier_decisions(state: Any) -> list[Node]:
    node, decisions = Node.root(state.node.rules), []
    for move in state.history():
        if node.mover == state.node.mover:
            decisions.append(node)
        node = node.child(move)
    return decisions
