"""Games between any agents, written as NumPy arrays."""

import copy
import json
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tsap_agents._evaluation.duplicate import GAMES_AT_ONCE, MAX_GAMES, likely_rounds
from tsap_agents._evaluation.entrants import listed
from tsap_agents._players.conditions import choose_conditions, choose_rules
from tsap_agents._players.loading import to_agent
from tsap_agents._players.names import baseline_name, label_of
from tsap_agents._players.policies import choice_probabilities, uses_chance
from tsap_agents._players.trust import Trust
from tsap_agents._support.folders import claimed, require_empty
from tsap_env import Agent, Batch, Rules, observation_space
from tsap_env._support.checks import check_seed, whole_number
from tsap_env._support.files import AnyPath, write_atomically
from tsap_env._support.seeds import derive_seed
from tsap_env.bots import needs_history

_FORMAT = "tsap-dataset"
_VERSION = 1
_BUFFER_BYTES = 2**27  # If nobody ever calls. Usual play needs a tenth of it.
_DECISIONS_A_TURN = 3
Columns = dict[str, np.ndarray]


class _GrowingArray:
    """A .npy file that is written a piece at a time. NumPy leaves room in the header for the final length."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._rows = file, 0

    def append(self, piece: np.ndarray) -> None:
        self._rows += len(piece)
        header = np.lib.format.header_data_from_array_1_0(piece) | {"shape": (self._rows, *piece.shape[1:])}
        self._file.seek(0)
        np.lib.format.write_array_header_1_0(self._file, header)
        self._file.seek(0, 2)
        self._file.write(np.ascontiguousarray(piece).data)


def write_dataset(
    agents: Any,
    out: AnyPath,
    rules: Rules | None = None,
    *,
    games: int = 10_000,
    seed: int = 0,
    memory: Any = None,
    reward: str = "win",
    trust: bool = False,
    trust_pickle: bool = False,
    **rule_fields: Any,
) -> dict[str, np.ndarray]:
    """Play games and write each decision, for offline learning or for study, in bounded memory.

    The folder gets a .npy file for each column, and last of all dataset.json, with the settings. The rows of
    a game lie together, in the order of play. No file is replaced, and if it is interrupted none is left.

    Args:
        agents: one agent for every seat, or a list with one for each, as `evaluate` takes them.
        out: a new or empty folder.
        rules: all the rules of the games. By default, those that the agents were trained for.
        games: how many to play, each on a deal of its own that neither training nor evaluation uses.
        seed: chooses the deals.
        memory: "perfect", "forget:P" or "none", or a list with one for each seat. By default each agent
            has the memory that it was trained for.
        reward: "win" or "margin".
        trust: let the agents' files run code, as in `load`.
        trust_pickle: open Stable-Baselines3 .zip files, which can run any code.
        **rule_fields: fields of `Rules`, such as `players=4`.

    Returns:
        The columns, mapped read-only from their files. `games`, `seeds` and `seats` say whose decision a row
        is, and `observations`, `masks` and `actions` what it was. `probabilities` [rows, actions] is the
        agent's policy, and `action_probabilities` the chance with which it played the action: both are NaN
        where an agent of yours does not tell. `rewards` is what the seat earned before its next decision,
        `dones` marks its last, and `returns` is its reward for the whole game. `hands` [rows, players, 4]
        holds every card on the table, hidden or not, clockwise from the seat.

    Raises:
        ValueError: the folder is not empty, a setting is out of range, or an agent cannot be loaded.

    Example:
        >>> data = write_dataset(["champion", "counter"], "games", games=100)
        >>> data["observations"][data["seats"] == 0].shape
    """
    seed, folder, allowed = check_seed(seed), Path(out).expanduser(), Trust.of(trust, trust_pickle)
    games, agents = whole_number("games", games, 1, MAX_GAMES), listed(agents, "agents")
    require_empty(folder)
    rules = choose_rules(agents, rules, rule_fields, allowed)
    if len(agents) not in (1, rules.players):
        raise ValueError(f"agents must be one agent or a list of {rules.players}, not of {len(agents)}")
    if memory is None:
        own = [choose_conditions([agent], (), rules, {}, trust=allowed).memory for agent in agents]
        memory = own if len(set(own)) > 1 else own[0]
    memory = memory if isinstance(memory, str) else listed(memory, "memory")
    batch_options = {"memory": memory, "reward": reward, "autoreset": False}
    Batch(rules, 1, **batch_options)  # Bad settings are refused before an agent is loaded.
    seated = _seat(agents, rules, seed, memory, allowed)
    floats = int(np.prod(observation_space(rules).shape or ()))
    longest = likely_rounds(rules) * rules.max_turns * rules.players * _DECISIONS_A_TURN
    size = min(games, GAMES_AT_ONCE, max(_BUFFER_BYTES // (4 * floats * longest), 1))
    batch = Batch(rules, size, history=any(map(needs_history, seated)), **batch_options)
    # A copy gives the probabilities, so that an agent with a memory sees each decision once.
    pairs = [(agent, copy.deepcopy(agent) if hasattr(agent, "assess") else None) for agent in seated]

    description = {"format": _FORMAT, "format_version": _VERSION, "agents": list(map(label_of, seated))}
    settings = {"rules": asdict(rules), "games": games, "seed": seed, "memory": memory, "reward": reward}

    arrays: dict[str, _GrowingArray] = {}
    with _all_or_nothing(folder) as draft, ExitStack() as files:
        for first in range(0, games, size):
            rows = np.arange(min(size, games - first))
            batch.reset(rows, seed=derive_seed(seed, "dataset"), deals=first + rows)
            for name, piece in _play(batch, pairs, rows).items():
                if name not in arrays:
                    arrays[name] = _GrowingArray(files.enter_context((draft / f"{name}.npy").open("wb")))
                arrays[name].append(piece)
        write_atomically(draft / "dataset.json", json.dumps(description | settings, indent=2) + "\n")
    return {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in arrays}


@contextmanager
def _all_or_nothing(folder: Path) -> Iterator[Path]:
    """A hidden folder to write in, whose files then move into `folder`. A killed run's is cleared away."""
    draft = folder / ".partial-dataset"
    with claimed(folder):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            for file in sorted(draft.iterdir(), key=lambda file: file.suffix == ".json"):
                file.replace(folder / file.name)
        finally:
            shutil.rmtree(draft)


def _seat(agents: list[Any], rules: Rules, seed: int, memory: Any, trust: Trust) -> list[Agent]:
    memories = memory if isinstance(memory, list) else [memory] * rules.players
    return [
        to_agent(agents[seat % len(agents)], rules, derive_seed(seed, "seat", seat), own, trust=trust)
        for seat, own in enumerate(memories)
    ]


def _play(batch: Batch, pairs: list[tuple[Agent, Agent | None]], rows: np.ndarray) -> Columns:
    """Play these games to their end."""
    pieces, players = defaultdict(list), batch.rules.players
    latest = np.zeros((batch.size, players), np.int64)  # Each seat's last decision so far.
    earned, decisions = [], 0
    while len(rows := rows[~batch.dones[rows]]):
        seats = batch.players[rows]
        clockwise = (seats[:, None] + np.arange(players)) % players
        piece = _decide(batch, pairs, rows) | {
            "rows": rows,
            "seats": seats.astype(np.int8),
            "observations": batch.observations[rows],
            "masks": batch.masks[rows],
            "hands": batch.hands[rows[:, None], clockwise].astype(np.int8),
        }
        for name, values in piece.items():
            pieces[name].append(values)
        latest[rows, seats] = decisions + np.arange(len(rows))
        decisions += len(rows)
        earned.append((latest[rows], batch.step(piece["actions"], rows).rewards[rows]))

    columns = {name: np.concatenate(pieces.pop(name)) for name in list(pieces)}
    rows, seats = columns.pop("rows"), columns["seats"]
    earners, amounts = (np.concatenate(part).ravel() for part in zip(*earned, strict=True))
    columns |= {
        "games": batch.deals[rows].astype(np.int64),
        "seeds": batch.seeds[rows],
        "rewards": np.bincount(earners, amounts, decisions).astype(np.float32),
        "returns": batch.scores.rewards[rows, seats].astype(np.float32),
        "dones": latest[rows, seats] == np.arange(decisions),
    }
    order = np.argsort(rows, kind="stable")
    return {name: columns.pop(name)[order] for name in list(columns)}


def _decide(batch: Batch, pairs: list[tuple[Agent, Agent | None]], rows: np.ndarray) -> Columns:
    actions, chances = np.zeros(len(rows), np.int64), np.full(len(rows), np.nan, np.float32)
    policies = np.full((len(rows), batch.rules.num_actions), np.nan, np.float32)
    for seat, (agent, assessor) in enumerate(pairs):
        places = np.flatnonzero(batch.players[rows] == seat)
        if not len(places):
            continue
        own = rows[places]
        actions[places] = chosen = batch.ask(agent, own)
        if assessor is not None or uses_chance(agent):
            histories = batch.histories[own] if needs_history(agent) else None
            inputs = batch.observations[own], batch.masks[own], batch.ids[own], batch.starts[own], histories
            policies[places] = choice_probabilities(assessor or agent, *inputs, soft=True).probabilities
        elif baseline_name(agent):
            policies[places] = np.arange(batch.rules.num_actions) == chosen[:, None]
        if uses_chance(agent):
            chances[places] = policies[places, chosen]
        elif baseline_name(agent) or getattr(agent, "sample", None) is False:
            chances[places] = 1
    return {"actions": actions, "probabilities": policies, "action_probabilities": chances}
