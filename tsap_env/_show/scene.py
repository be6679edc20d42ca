"""What there is to draw: the table as one seat, or the referee, knows it."""

from dataclasses import dataclass, replace

from tsap_env._games.game import Game
from tsap_env._observation.view import View
from tsap_env._rules import Rules
from tsap_env._show.phrases import Words


@dataclass(frozen=True)
class Scene:
    """Built from a view alone, so that a seat's picture cannot show more than the seat knows."""

    rules: Rules
    view: View
    words: Words
    referee: bool = False

    @classmethod
    def of(cls, game: Game, observer: int | None, language: str = "en") -> "Scene":
        if observer is not None:
            return cls(game.rules, game.view(observer), Words(language))
        return cls(game.rules, replace(game.view(0), cards=game.hands, held=game.held), Words(language), True)

    @property
    def title(self) -> str:
        words = self.words
        whose = words("referee") if self.referee else words("view", who=words.seat(self.view.observer))
        return f"{words('round', round=self.view.round + 1)}, {whose}"

    def score(self, seat: int) -> str:
        return self.words("score", total=self.view.totals[seat], wins=self.view.wins[seat])

    def status(self, seat: int) -> list[str]:
        view = self.view
        standings = view.wins if self.rules.target_wins else [-total for total in view.totals]
        marks = {
            "called": seat == view.caller,
            "to move": seat == view.player,
            "winner": view.phase == "over" and standings[seat] == max(standings),
        }
        return [self.words(key) for key, applies in marks.items() if applies]
