import random
from pathlib import Path

import numpy as np

from tsap_env import Game, Rules

ROOT = Path(__file__).parents[1]
FIXTURES = Path(__file__).parent / "fixtures"
ENV_ID = "TsapTsarapych-v0"

SWAP, PEEK, TAKE_TWO = 10, 11, 12
DRAW, TAKE, KEEP, DISCARD, LOOK, END, CALL = 0, 1, 5, 9, 10, 14, 15
DEFAULT_DECK = (5,) * 10 + (8, 7, 7)
SMALL_DECK = (3,) * 10 + (4, 3, 3)
MEMORIES = ["perfect", "forget:0.3", "none"]

VARIANTS = [
    Rules(),
    Rules(players=3, open_cards=True, wrong_call_penalty=7, rounds=3),
    Rules(players=4, deck=SMALL_DECK, target_points=45, max_turns=12),
    Rules(players=5, target_wins=2, max_turns=2),
    Rules(players=6, deck=SMALL_DECK, max_turns=6),
    Rules(deck=(1,) * 10 + (4, 2, 4), rounds=2),
]
# What the libraries' own checkers are run on.
CONFIGURATIONS = [
    *({"players": players, "memory": memory} for players in range(2, 7) for memory in MEMORIES),
    {"open_cards": True},
    {"players": 3, "target_points": 40, "wrong_call_penalty": 10, "reward": "margin"},
    {"players": 4, "target_wins": 2, "open_cards": True, "memory": "none"},
]


def stacked(hands, top, draws=(), memory="perfect", **rules):
    """A game with these hands and this top discard, whose deck begins with `draws`."""
    rules = Rules(players=len(hands), **rules)
    cards = [card for hand in hands for card in hand] + [top, *draws]
    rest = [card for card, count in enumerate(rules.deck or DEFAULT_DECK) for _ in range(count)]
    for card in cards:
        rest.remove(card)
    return Game(rules, memory=memory, stack=cards + rest)


def play(game, *actions):
    for action in actions:
        game.step(action)
    return game


def wander(game, seed, call_chance=0.15):
    """Play at random to the end, yielding each action before it is played. Rare calls make long rounds."""
    chance = random.Random(seed)
    while not game.done:
        legal = [action for action in game.legal_actions() if action != CALL or chance.random() < call_chance]
        action = DRAW if DRAW in legal and chance.random() < 0.5 else chance.choice(legal)
        yield action
        game.step(action)


def finished(game, seed=0):
    list(wander(game, seed))
    return game


def snapshot(game):
    observations = [game.observe(seat).tobytes() for seat in range(game.rules.players)]
    return (
        game.hands,
        game.deck,
        game.discards,
        game.held,
        game.player,
        game.totals,
        game.legal_actions(),
        observations,
    )


def random_legal(masks, generator):
    return (generator.random(np.shape(masks)) * masks).argmax(axis=-1)


def never_calls(observation, mask):
    return next(action for action in (END, DISCARD, DRAW) if mask[action])
