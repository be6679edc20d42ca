"""What there is to draw: the table as one seat, or the referee, knows it."""

from dataclasses import dataclass, replace

from tsap_env._games.game import Game
from tsap_env._observation.view import View
from tsap_env._rules import Rules
from tsap_env._show.words import Words


@dataclass(frozen=True)
class Scene:
    """Built from a view alone, so that a seat's picture cannot show more than the seat knows."""

    rules: Rules
    view: View
    words: Words
    winners: tuple[int, ...]
    referee: bool = False

    @classmethod
    def of(cls, game: Game, observer: int | None, words: Words) -> "Scene":
        winners = tuple(seat for seat, share in enumerate(game.win_shares or ()) if share)
        if observer is not None:
            return cls(game.rules, game.view(observer), words, winners)
        return cls(game.rules, replace(game.view(0), cards=game.hands, held=game.held), words, winners, True)

    @property
    def title(self) -> str:
        words = self.words
        whose = words("referee") if self.referee else words("view", self.view.observer)
        return f"{words('round', round=self.view.round + 1)}, {whose}"

    def score(self, seat: int) -> str:
        return self.words("score", total=self.view.totals[seat], wins=self.view.wins[seat])

    def status(self, seat: int) -> list[str]:
        view = self.view
        marks = {
            "called": seat == view.caller,
            "to_move": seat == view.player,
            "winner": seat in self.winners,
        }
        return [self.words(key) for key, applies in marks.items() if applies]
