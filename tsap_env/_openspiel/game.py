"""OpenSpiel's `Game` and `State`, as shells over the engine."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyspiel

from tsap_env._actions import IllegalActionError, decode_action, illegal_action
from tsap_env._observation.history import REFEREE
from tsap_env._openspiel.observers import InformationStateObserver, ObservationObserver
from tsap_env._rules import CODES, MAX_PLAYERS, NUMBERS, RULE_NAMES, SLOTS, Card, Rules
from tsap_env._support.checks import whole_number
from tsap_env._tree.node import CHANCE, NOBODY, Node

NAME = "tsap_tsarapych"
_TENSOR_EVENTS = 256
_LONGEST = 2**30 - 1  # OpenSpiel doubles the length in a 32-bit integer.
_PLAYERS = {CHANCE: int(pyspiel.PlayerId.CHANCE), NOBODY: int(pyspiel.PlayerId.TERMINAL)}


def parameters_of(rules: Rules, tensor_events: int = 0) -> dict[str, Any]:
    """OpenSpiel's parameters are numbers and strings without commas, and 0 or "" stands for None."""
    fields = {name: 0 if getattr(rules, name) is None else getattr(rules, name) for name in RULE_NAMES}
    return fields | {"deck": "_".join(map(str, rules.deck or ())), "tensor_events": tensor_events}


def _rules_of(parameters: Mapping[str, Any]) -> Rules:
    fields = {name: parameters[name] for name in RULE_NAMES}
    deck = [int(count) if count.isdecimal() else count for count in str(fields["deck"]).split("_")]
    optional = {name: fields[name] or None for name in RULE_NAMES if getattr(Rules, name) is None}
    return Rules.resolve(None, **fields | optional | {"deck": deck if fields["deck"] else None})


def _most_events(rules: Rules) -> int:
    """A bound on a game's events, and so on its moves, unless a Take 2 is drawn twice in one turn."""
    specials, slots = sum(rules.copies[NUMBERS:]), SLOTS * rules.players
    deal = 2 + slots + specials
    turn = 1 + 3 * (1 + 2 * rules.copies[Card.TAKE_TWO])  # A move may reshuffle, draw and use the card.
    showdown = slots + 2 * (slots + 1) * specials + 2 * rules.players
    return rules.round_limit * (deal + (rules.max_turns + 1) * rules.players * turn + showdown)


GAME_TYPE = pyspiel.GameType(
    short_name=NAME,
    long_name="Tsap-Tsarapych",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_PLAYERS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=parameters_of(Rules()),
)


class TsapGame(pyspiel.Game):
    """The game under one set of `rules`, with perfect memory and the "win" reward."""

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        parameters = parameters_of(Rules()) | dict(params or {})
        rules = _rules_of(parameters)
        events = whole_number("tensor_events", parameters["tensor_events"], 0, 100_000)
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=CODES,
            num_players=rules.players,
            min_utility=-1 / (rules.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=min(_most_events(rules), _LONGEST),
        )
        super().__init__(GAME_TYPE, info, parameters)
        self.rules = rules
        self._tensor_events = events or min(_most_events(rules), _TENSOR_EVENTS)
        self._root = Node.root(rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return TsapGame, (self.get_parameters(),)  # OpenSpiel's own way drops a Python game's attributes.

    def new_initial_state(self) -> "TsapState":
        return TsapState(self, self._root)

    def make_py_observer(self, iig_obs_type: Any = None, params: Mapping[str, Any] | None = None) -> Any:
        if params:
            raise ValueError(f"the observers of {NAME} take no parameters, not {params!r}")
        if iig_obs_type is None:
            return ObservationObserver(self.rules)
        if not iig_obs_type.public_info or iig_obs_type.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return None  # OpenSpiel's word for a kind of observer that a game lacks.
        if iig_obs_type.perfect_recall:
            return InformationStateObserver(self.rules, self._tensor_events)
        return ObservationObserver(self.rules)


class TsapState(pyspiel.State):
    """Actions have the kit's numbers, and a chance outcome is a card's code."""

    def __init__(self, game: TsapGame, node: Node) -> None:
        super().__init__(game)
        self.node = node

    def current_player(self) -> int:
        return _PLAYERS.get(self.node.mover, self.node.mover)

    def is_terminal(self) -> bool:
        return self.node.mover == NOBODY

    def returns(self) -> list[float]:
        return self.node.returns

    def chance_outcomes(self) -> list[tuple[int, float]]:
        total = sum(self.node.weights.values())
        return [(card, copies / total) for card, copies in self.node.weights.items()]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "TsapState":
        """A state that `player` cannot tell from this one. It reads nothing into the others' choices.

        Args:
            player: the seat whose information state is kept.
            sampler: gives numbers from 0 to 1, as `pyspiel.UniformProbabilitySampler(0, 1)` does.
        """
        player = whole_number("player", player, 0, self.node.rules.players - 1)
        if self.node.mover == CHANCE:
            raise ValueError("a chance node cannot be resampled: apply its outcome first")
        state = self.get_game().new_initial_state()
        for move in self.node.resampled_moves(player, int(sampler() * 2**53)):
            state.apply_action(move)
        return state

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.node.weights)

    def _apply_action(self, action: int) -> None:
        node = self.node
        if action in node.weights:
            self.node = node.child(action)
        elif node.mover == CHANCE:
            raise IllegalActionError(f"card {action} cannot come next: only {list(node.weights)} can")
        elif node.mover == NOBODY:
            raise IllegalActionError(f"action {action} is illegal: the game is over")
        else:
            raise illegal_action(action, mask_of(node), f"seat {node.mover}")

    def _action_to_string(self, player: int, action: int) -> str:
        if player == _PLAYERS[CHANCE]:
            return f"card {action if action < NUMBERS else Card(action).name.lower()}"
        return " ".join(str(part) for part in decode_action(action) if part is not None)

    def __str__(self) -> str:
        return self.node.history_text(REFEREE)


def mask_of(node: Node) -> np.ndarray:
    mask = np.zeros(node.rules.num_actions, bool)
    mask[list(node.weights)] = True
    return mask
