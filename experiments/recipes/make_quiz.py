"""Make the quiz that `tsap quiz` uses. It takes about nine minutes on one core.

    python experiments/recipes/make_quiz.py quiz-v1.json

The champion plays against itself and against `counter`. Each game gives at most one position, so positions
are independent. A position is kept if a short screening finds a move that is clearly, but not obviously,
worse than the best. Its values then come from fresh rollouts. No tested agent's answer is used to choose it.
"""

import argparse
import itertools
import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import tsap_agents
from tsap_env import Action, Event, Game, Record, decode_observations, encode_observations, text

ADVISER = "champion-v3"  # A frozen name: `champion` may get new weights.
KINDS = "keeping", "swapping", "calling"
AGES = "this turn", "1 or 2 turns ago", "3 or more turns ago"
FIRST_SEED = 10**12
SCREENING_DEALS = 384
LEAST_LOSS, MOST_LOSS = 0.03, 0.15  # Some move must lose this much of the win.
LEAST_INFLUENCE = 0.25  # The probability that forgetting a card must move to other actions.


def kind_of(game: Game) -> str | None:
    legal = set(game.legal_actions())
    if legal == {Action.END, Action.CALL}:
        return "calling"
    if max(legal) >= Action.SWAP:
        return "swapping"
    return "keeping" if legal & {Action.TAKE, Action.KEEP} else None


def turns_when_seen(game: Game, seat: int) -> dict[tuple[Any, Any], int]:
    """For each (seat, slot), the turn on which `seat` last saw the card that lies there now."""
    record, turns, told = Record.of(game), dict[tuple[Any, Any], int](), 0
    replay = record.replay(0)
    for action in record.actions:
        turn = replay.view(seat).turn
        replay.step(action)
        for event in replay.events(seat, told):
            place, other = (event.seat, event.slot), (event.other_seat, event.other_slot)
            if event.event == Event.SWAP:
                turns[place], turns[other] = turns.get(other, 0), turns.get(place, 0)
            elif event.card is not None:
                turns[place] = turn
            told += 1
    return turns


def age_of_deciding_card(game: Game, seat: int, champion: Any) -> str:
    """The deciding card is the known one whose loss changes the champion's choice most.

    If no card on the table matters that much, the choice rests on what is in sight.
    """
    view, players = game.view(seat), game.rules.players
    known = [
        (owner, slot)
        for owner, hand in enumerate(view.cards)
        for slot, card in enumerate(hand)
        if card is not None
    ]
    knowledge = decode_observations(np.tile(game.observe(seat), (len(known) + 1, 1)))
    for row, (owner, slot) in enumerate(known, 1):
        knowledge["cards"][row, (owner - seat) % players, slot] = -1
        knowledge["unaccounted"][row, view.cards[owner][slot]] += 1
    masks = np.tile(game.action_mask(seat), (len(knowledge), 1))
    policies = champion.assess(encode_observations(knowledge), masks).probabilities
    influences = np.abs(policies[1:] - policies[0]).sum(axis=1) / 2
    if influences.max(initial=0) < LEAST_INFLUENCE:
        return AGES[0]
    age = view.turn - turns_when_seen(game, seat).get(known[influences.argmax()], 0)
    return AGES[(age >= 1) + (age >= 3)]


def candidates(number: int, champion: Any) -> Iterator[tuple[Game, str, str]]:
    """The positions of one game, in a random order, each with its kind and its age."""
    game, positions = Game(seed=FIRST_SEED + number), []
    players = [(champion, champion), (champion, "counter"), ("counter", champion)][number % 3]
    while (seat := game.player) is not None:
        if kind := kind_of(game):
            positions.append((game.clone(), seat, kind))
        game.step(game.ask(players[seat]))
    random.Random(number).shuffle(positions)
    for position, seat, kind in positions:
        yield position, kind, age_of_deciding_card(position, seat, champion)


def values_of(game: Game, deals: int, seed: int, champion: Any) -> np.ndarray:
    """Each legal move's chance of winning, given only what the seat to move has seen."""
    assert game.player is not None
    legal, transcript = game.legal_actions(), text.transcript(game, game.player)
    advice = tsap_agents.advise(transcript, adviser=champion, rollouts=deals * len(legal), seed=seed)
    return np.array([move.rollout_mean for move in sorted(advice, key=lambda move: move.action)])


def find_positions(
    kinds: Sequence[str], per_group: int, deals: int, first_game: int
) -> list[list[dict[str, Any]]]:
    """So many runs of positions. A run has one position of each kind and age."""
    champion = tsap_agents.load(ADVISER)
    groups: dict[tuple[str, str], list[dict[str, Any]]] = {
        group: [] for group in itertools.product(kinds, AGES)
    }
    for number in itertools.count(first_game):
        if all(len(group) == per_group for group in groups.values()):
            break
        wanted = {group for group, positions in groups.items() if len(positions) < per_group}
        open_ones = (one for one in candidates(number, champion) if one[1:] in wanted)
        if (candidate := next(open_ones, None)) is None:
            continue
        game, kind, age = candidate
        screened = values_of(game, SCREENING_DEALS, 2 * number, champion)
        losses = screened.max() - screened
        if ((losses >= LEAST_LOSS) & (losses <= MOST_LOSS)).any():
            record, values = (
                Record.of(game),
                values_of(game, deals, 2 * number + 1, champion).round(4).tolist(),
            )
            groups[kind, age].append(
                {"seed": record.seed, "actions": record.actions, "kind": kind, "seen": age, "values": values}
            )
    return [list(run) for run in zip(*groups.values(), strict=True)]


def make_quiz(blocks: int, deals: int) -> dict[str, Any]:
    # Swaps get a smaller share: they are rare in games, and their large stakes widen the intervals.
    nines = find_positions(KINDS, 2 * blocks, deals, first_game=0)
    sixes = find_positions(("keeping", "calling"), blocks, deals, first_game=10**6)
    runs = zip(nines[::2], nines[1::2], sixes, strict=True)
    positions = [position for block in runs for run in block for position in run]
    marks = {"format": "tsap-quiz", "format_version": 1}
    return marks | {"rules": {"players": 2}, "adviser": ADVISER, "deals": deals, "positions": positions}


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the quiz.")
    parser.add_argument("out", type=Path, help="the file to write")
    parser.add_argument("--blocks", type=int, default=20, help="how many blocks of 24 positions")
    parser.add_argument("--deals", type=int, default=6_144, help="rollouts for each move")
    arguments = parser.parse_args()
    quiz = make_quiz(arguments.blocks, arguments.deals)
    arguments.out.write_text(json.dumps(quiz, separators=(",", ":")).replace('{"seed"', '\n{"seed"') + "\n")


if __name__ == "__main__":
    main()
