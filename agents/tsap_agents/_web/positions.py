"""A finished game as a list of positions, with what the mover thinks in each."""

from dataclasses import replace
from itertools import product

from tsap_agents._web.adviser import Adviser
from tsap_agents._web.games import OpenGame, describe_odds
from tsap_agents._web.offer import CHAMPION
from tsap_agents._web.timeline import Json, Timeline
from tsap_env import SLOTS, Action, Game

_LENGTH = {"rounds", "target_points", "target_wins"}


class _Analyst:
    """One seat's thoughts, as the agent with this `number` in the offer would think them."""

    def __init__(self, opened: OpenGame, game: Game, seat: int, number: int, memory: str) -> None:
        offer = opened.offer
        agent, untrained = offer.load(number, game.rules, memory=memory)
        self.other_rules = [offer.names[number]] if untrained else []
        self._adviser, self._stand_in = Adviser(agent), None
        # A chance is always that of winning this game. The value of an agent that was trained for another
        # reward, or for a single round where this is a match, means something else.
        if number != CHAMPION and (getattr(agent, "reward", None) != "win" or untrained & _LENGTH):
            self._stand_in = Adviser(offer.load(CHAMPION, game.rules, memory=memory).agent)
        self._whose = {
            "adviser": None if number == opened.agents[seat] else offer.names[number],
            "moves_by": offer.names[number],
            "chance_by": offer.names[CHAMPION if self._stand_in else number],
        }
        self._game, self._seat = game, seat
        self.witnessed = Timeline(game, seat, keeps_frames=False)

    def thoughts(self) -> Json:
        game, players = self._game, self._game.rules.players
        probabilities, chance = self._adviser.advise(game)
        known, seen = game.view(self._seat).cards, self.witnessed.board
        hidden = [
            (seat, slot)
            for seat, slot in product(range(players), range(SLOTS))
            if seen.cards[seat][slot] is not None and not seen.face_up[seat][slot]
        ]
        return self._whose | {
            "moves": describe_odds(probabilities, self._seat, players),
            "chance": self._stand_in.advise(game).chance if self._stand_in else chance,
            "call": probabilities.get(Action.CALL),
            "remembered": [(seat, slot) for seat, slot in hidden if known[seat][slot] is not None],
            "forgotten": [(seat, slot) for seat, slot in hidden if known[seat][slot] is None],
        }


def positions_of(opened: OpenGame, viewer: int | None, adviser: int | None) -> Json:
    """List the decisions and showdowns. A seat gets only its own thoughts, as others' reveal cards."""
    record = opened.record
    # A person's memory setting is only what their screen kept. They saw it all.
    memories = tuple("perfect" if seat == opened.you else kept for seat, kept in enumerate(record.memory))
    game = replace(record, memory=memories).replay(0)
    timeline = Timeline(game, viewer)
    seats = range(game.rules.players) if viewer is None else [viewer]
    advisers = {opened.offer.names[number]: number for number in opened.offer.advisers(game.rules)}
    analysts = {}
    for seat in seats:
        wanted = opened.seating.agents[seat] if adviser is None else opened.offer.names[adviser]
        analysts[seat] = _Analyst(opened, game, seat, advisers.get(wanted or "", CHAMPION), memories[seat])
    notes = opened.other_rules + [name for analyst in analysts.values() for name in analyst.other_rules]
    positions: list[Json] = []

    def add(frames: int, **decision: object) -> None:
        board = timeline.frames[frames - 1]["board"]
        place = {"step": len(positions), "frames": frames, "round": board["round"]}
        positions.append(place | dict.fromkeys(("decision", "mover", "action", "thoughts")) | decision)

    for number, action in enumerate(record.actions):
        thoughts = analysts[game.player].thoughts() if game.player in analysts else None
        add(len(timeline.frames), decision=number, mover=game.player, action=action, thoughts=thoughts)
        round_before = game.round
        game.step(action)
        for follower in (timeline, *(analyst.witnessed for analyst in analysts.values())):
            follower.follow()
        if game.round != round_before or (game.done and game.rules.round_limit > 1):
            add(len(timeline.frames) - 1)  # The showdown, before the next deal or the match's result.
    add(len(timeline.frames))
    return {
        "game": opened.describe(),
        "frames": timeline.frames,
        "positions": positions,
        "advisers": list(advisers.values()),
        "other_rules": list(dict.fromkeys(notes)),
    }
