"""A finished game as a list of positions, with what the mover thinks in each."""

from itertools import product

from tsap_agents._web.adviser import Adviser
from tsap_agents._web.games import OpenGame, describe_odds
from tsap_agents._web.offer import CHAMPION
from tsap_agents._web.timeline import Json, Timeline
from tsap_env import SLOTS, Action, Game


class _Analyst:
    """One seat's thoughts: its own agent's where that has probabilities, or else an adviser's."""

    def __init__(
        self, opened: OpenGame, game: Game, seat: int, adviser: int | None, notes: list[str]
    ) -> None:
        offer, own = opened.offer, opened.agents[seat]
        trained = [agent["id"] for agent in offer.describe() if agent["thinks"]]
        if adviser is not None and offer.check(adviser) not in trained:
            raise ValueError(f"{offer.names[adviser]} has no probabilities to show: choose a trained agent")
        number = next(one for one in (adviser, own, CHAMPION) if one is not None and one in trained)
        self._advisers = []
        # The champion's chance stands in for that of an agent whose values are not about winning.
        for one in dict.fromkeys((number, CHAMPION)):
            with offer.noting_other_rules(one, notes if one == number else []):
                self._advisers.append(Adviser(offer.load(one, game.rules, memory=opened.record.memory[seat])))
        self._borrowed = None if number == own else offer.names[number]
        self._game, self._seat = game, seat
        self.witnessed = Timeline(game, seat)

    def thoughts(self) -> Json:
        game, players = self._game, self._game.rules.players
        probabilities, chance = self._advisers[0].advise(game)
        known, seen = game.view(self._seat).cards, self.witnessed.board
        hidden = [
            (seat, slot)
            for seat, slot in product(range(players), range(SLOTS))
            if seen.cards[seat][slot] is not None and not seen.face_up[seat][slot]
        ]
        return {
            "adviser": self._borrowed,
            "moves": describe_odds(probabilities, self._seat, players),
            "chance": self._advisers[-1].advise(game).chance if chance is None else chance,
            "call": probabilities.get(Action.CALL),
            "remembered": [(seat, slot) for seat, slot in hidden if known[seat][slot] is not None],
            "forgotten": [(seat, slot) for seat, slot in hidden if known[seat][slot] is None],
        }


def positions_of(opened: OpenGame, viewer: int | None, adviser: int | None) -> Json:
    """Each decision and each showdown. A seat's view has only its own thoughts: others' give cards away."""
    record = opened.record
    game, notes = record.replay(0), list(opened.other_rules)
    timeline = Timeline(game, viewer)
    seats = range(game.rules.players) if viewer is None else [viewer]
    analysts = {seat: _Analyst(opened, game, seat, adviser, notes) for seat in seats}
    positions: list[Json] = []

    def add(frames: int, **decision: object) -> None:
        place = {
            "step": len(positions),
            "frames": frames,
            "round": timeline.frames[frames - 1]["board"]["round"],
        }
        positions.append(place | dict.fromkeys(("decision", "mover", "action", "thoughts")) | decision)

    for number, action in enumerate(record.actions):
        thoughts = analysts[game.player].thoughts() if game.player in analysts else None
        add(len(timeline.frames), decision=number, mover=game.player, action=action, thoughts=thoughts)
        round_before = game.round
        game.step(action)
        for follower in (timeline, *(analyst.witnessed for analyst in analysts.values())):
            follower.follow()
        if game.round != round_before:
            add(len(timeline.frames) - 1)  # The showdown, before the next deal.
    add(len(timeline.frames))
    return {
        "game": opened.describe(),
        "frames": timeline.frames,
        "positions": positions,
        "other_rules": notes,
    }
