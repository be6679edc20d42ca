"""What a seat should believe about the cards that it has not seen."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from tsap_agents._luck.layer_files import read_layers, write_layers
from tsap_agents._players.conditions import choose_rules
from tsap_agents._players.loading import to_agent
from tsap_agents._players.names import WEIGHTS
from tsap_agents._search.belief_clues import INPUTS, PLACES
from tsap_agents._search.belief_deals import (
    READING,
    SECOND_WIDTH,
    WIDTH,
    deal_copies,
    new_scratch,
    read_histories,
)
from tsap_agents.networks._compiled.dense import pack_layer
from tsap_env import CODES, Game, Rules
from tsap_env._engine.state import NONE
from tsap_env._games.rebuild import as_histories, rebuild_games
from tsap_env._support.checks import MAX_GAMES_AT_ONCE, check_seed, whole_number
from tsap_env._support.files import AnyPath
from tsap_env._support.jit import kernel_array
from tsap_env._support.seeds import derive_seed

_FORMAT = "tsap-belief"
_VERSION = 1
_SHAPES = [((m, n), (m,)) for n, m in itertools.pairwise((INPUTS, WIDTH, SECOND_WIDTH, CODES))]
_SEEDS_FOR_CHANCES = np.arange(256, dtype=np.uint64)


class Belief:
    """The chances of the cards that a seat has not seen, given all that it has witnessed.

    A player keeps low cards and calls with a low sum, so its choices tell what it holds. A small network
    learns how from an agent's games against itself. It deals the hidden cards one by one, each given those
    before, so every deal fits the history. Make one with `shipped`, `fit` or `load`.

    Attributes:
        rules: those of the games whose histories it reads.

    Example:
        >>> game, belief = Game(seed=1), Belief.shipped()
        >>> belief.probabilities(game.history(0))[1, 3]  # The next seat's last card.
        >>> imagined = belief.sample(game.history(0), 100)
    """

    def __init__(self, rules: Rules, weights: Sequence[tuple[Any, Any]], table_sizes: Sequence[int]) -> None:
        self.rules, self._table_sizes = rules, sorted(set(table_sizes))
        # In half precision, as a file has them: a saved belief deals as its original does.
        self._weights = [
            (np.array(weight, np.float16), np.array(bias, np.float16)) for weight, bias in weights
        ]
        if [(weight.shape, bias.shape) for weight, bias in self._weights] != _SHAPES:
            raise ValueError(f"a belief's layers must have the shapes {_SHAPES}")
        if not all(np.isfinite(part).all() for layer in self._weights for part in layer):
            raise ValueError("a belief's weights must be finite")
        self._layers = tuple(pack_layer(*layer) for layer in self._weights)

    @classmethod
    def shipped(cls, rules: Rules | None = None, **rule_fields: Any) -> "Belief":
        """The belief that was fitted to `champion-v2`, for any rules. Their fields may be keywords."""
        return cls.load(WEIGHTS / "belief.safetensors", Rules.resolve(rules, **rule_fields))

    @classmethod
    def fit(
        cls,
        agent: Any,
        rules: Rules | None = None,
        seed: int = 0,
        *,
        decisions: int = 4_000_000,
        also: Sequence[Rules] = (),
        progress: bool = False,
        **rule_fields: Any,
    ) -> "Belief":
        """Learn what an agent's choices say about its cards, from its games against itself.

        Args:
            agent: a name or a path, as for `load`, or any agent. It plays with a perfect memory.
            rules: the rules of the games, or their fields as keywords. By default, the agent's own.
            seed: the source of the deals and of the first weights.
            decisions: about how many the agent makes. The default takes the champion about a minute.
            also: more rules to play under, each for an equal share of the decisions.
            progress: show a progress bar.
        """
        from tsap_agents._search.belief_fit import fit_layers  # Only fitting needs torch.

        variants = [choose_rules([agent], rules, rule_fields), *map(Rules.resolve, also)]
        seed = check_seed(seed)
        decisions = whole_number("decisions", decisions, 1, 10**12)
        tables = [(to_agent(agent, game, seed, "perfect"), game) for game in variants]
        weights = fit_layers(tables, decisions, seed, progress)
        return cls(variants[0], weights, [game.players for game in variants])

    @classmethod
    def load(cls, path: AnyPath, rules: Rules | None = None, **rule_fields: Any) -> "Belief":
        """Read what `save` wrote, for its own rules, or for these. Their fields may be keywords.

        Raises:
            ValueError: the file is missing, damaged or of a newer format, or is not for this table size.
        """
        what = f"the belief {path}"
        weights, about = read_layers(path, _FORMAT, _VERSION, what)
        try:
            belief = cls(Rules(**about["rules"]), weights, about["players"])
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{what} is damaged: {error}") from None
        belief.rules = Rules.resolve(belief.rules if rules is None else rules, **rule_fields)
        if belief.rules.players not in belief._table_sizes:
            sizes = ", ".join(map(str, belief._table_sizes))
            raise ValueError(f"{what} was fitted for {sizes} players, not {belief.rules.players}")
        return belief

    def save(self, path: AnyPath) -> None:
        """Write it as a safetensors file. A file of that name is replaced."""
        about = {"format": _FORMAT, "format_version": _VERSION}
        write_layers(path, self._weights, about | {"rules": asdict(self.rules), "players": self._table_sizes})

    def probabilities(self, history: Any) -> np.ndarray:
        """The chance of each card in each slot, as the mean over a fixed set of 256 deals.

        Args:
            history: a seat's whole history, as for `Game.from_history`.

        Returns:
            [players, 4, 13], with the seats clockwise from that seat. A card that it has seen is certain.

        Raises:
            ValueError: the history is impossible under `rules`.
        """
        games, logs, seats = self._rebuild(history)
        readings = self._read(games, logs, seats)
        sums = self._deal_copies(games, logs[:, :0], readings, _SEEDS_FOR_CHANCES)[2]
        chances, hidden = np.eye(CODES)[games["hands"][0, : self.rules.players]], readings["hidden"][0]
        cards = hidden["cards"][: hidden["count"]]
        (lying,) = np.nonzero(cards["slot"] != NONE)
        # One even deal is added, as a card's last copy may have gone to other slots in all of those.
        even = hidden["pools"][cards["deck"]] * (np.arange(CODES) < cards["codes"][:, None])
        sums = sums[: len(cards)] + even / even.sum(axis=1, keepdims=True)
        chances[cards["seat"][lying], cards["slot"][lying]] = sums[lying] / (len(_SEEDS_FOR_CHANCES) + 1)
        return np.roll(chances, -seats[0], axis=0)

    def sample(self, history: Any, count: int = 1, seed: int = 0) -> list[Game]:
        """Whole games drawn from the belief. Each fits the history, as one of `Game.from_history` does.

        Args:
            history: a seat's whole history.
            count: how many games.
            seed: the source of their hidden cards and later deals.

        Raises:
            ValueError: the history is impossible under `rules`.
        """
        count = whole_number("count", count, 0, MAX_GAMES_AT_ONCE)
        seeds = np.random.default_rng(derive_seed(check_seed(seed), "deals")).integers(2**63, size=count)
        games, logs, seats = self._rebuild(history)
        games, logs = self._deal(games, logs, seats[0], seeds, keep_logs=True)
        return [
            Game._of_record(self.rules, games[row : row + 1], logs[row : row + 1]) for row in range(count)
        ]

    def _rebuild(self, history: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return rebuild_games(as_histories(history), self.rules, np.zeros(1, np.uint64))

    def _read(self, games: np.ndarray, logs: np.ndarray, seats: Any) -> np.ndarray:
        """A reading of each game's log, as that seat witnessed it, for `deal_from_belief`."""
        readings = np.zeros(len(games), READING)
        read_histories(games, logs, kernel_array(seats, np.int64), self._layers, readings, new_scratch())
        return readings

    def _deal(
        self, games: np.ndarray, logs: np.ndarray, observer: int, seeds: np.ndarray, keep_logs: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """A copy of one game for each seed, dealt from the belief, and their logs, which may be empty."""
        readings = self._read(games, logs, [observer])
        return self._deal_copies(games, logs if keep_logs else logs[:, :0], readings, seeds)[:2]

    def _deal_copies(
        self, games: np.ndarray, logs: np.ndarray, readings: np.ndarray, seeds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Also the sums of the hidden cards' chances. Copies without logs report no events."""
        games = np.tile(games.view(np.uint8), len(seeds)).view(games.dtype)
        logs = np.tile(logs.view(np.uint8), (len(seeds), 1)).view(logs.dtype)
        if not logs.shape[1]:
            games["reports"], games["logged"] = False, 0
        seeds, sums = kernel_array(seeds, np.uint64), np.zeros((PLACES + 1, CODES))
        deal_copies(games, logs, readings, self._layers, seeds, new_scratch(), sums)
        return games, logs, sums
