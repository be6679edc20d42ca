"""A game told in words as it is played."""

from tsap_env._actions import DecodedAction, decode_action
from tsap_env._games.game import Game
from tsap_env._rules import SLOTS
from tsap_env._show.phrases import Words


class Narrator:
    """Steps a game and says what `observer` saw happen. An observer of None is the referee."""

    def __init__(self, game: Game, observer: int | None, language: str = "en") -> None:
        self._game = game
        self._observer = None if observer is None else game._checked_seat(observer)
        self._words = Words(language)

    def opening(self) -> list[str]:
        game, words = self._game, self._words
        first = words.seat(game.round % game.rules.players)
        lines = [words("deal", round=game.round + 1, who=first, card=game.discards[-1])]
        for seat, hand in enumerate(game.hands):
            if game.rules.open_cards or self._observer in (None, seat):
                lines.append(
                    words("sees", who=words.seat(seat), first=words.card(hand[0]), last=words.card(hand[-1]))
                )
        return lines

    def step(self, action: int) -> list[str]:
        game, before = self._game, self._game.clone()
        game.step(action)
        move = decode_action(action)
        lines = [self._words("reshuffle")] if move.kind == "draw" and not before.deck else []
        lines.append(self._move(before, move))
        if game._rounds_scored != before._rounds_scored:
            lines += self._showdown() + ([self._result()] if game.done else self.opening())
        return lines

    def _move(self, before: Game, move: DecodedAction) -> str:
        words, key, seat = self._words, move.kind, before._player
        private = self._observer not in (None, seat)
        old = None if move.slot is None else before.hands[seat][move.slot]
        card = {"draw": self._game.held, "take": before.discards[-1], "peek": old}.get(key, before.held)
        if key == "draw" and card is None:
            key = "take two"
        elif key in ("draw", "peek") and private:
            key += " hidden"
        elif key == "keep" and before.rules.open_cards and move.slot in (0, SLOTS - 1):
            key += " open"
        return words(
            key,
            who=words.seat(seat),
            card=None if card is None else words.card(card),
            old=None if old is None else words.card(old),
            slot=move.slot,
            other=words.seat((seat + (move.offset or 0)) % before.rules.players),
            other_slot=move.other_slot,
        )

    def _showdown(self) -> list[str]:
        game, words = self._game, self._words
        shown = [[0] * SLOTS for _ in game.hands]
        for event in game.events(None):
            if event.event.name in ("SHOW", "REPLACE"):
                shown[event.seat][event.slot] = event.card
        rows = zip(shown, game._by_seat("round_scores"), game.totals, strict=True)
        return [words("showdown")] + [
            words("hand", who=words.seat(seat), cards=" ".join(map(str, hand)), score=score, total=total)
            for seat, (hand, score, total) in enumerate(rows)
        ]

    def _result(self) -> str:
        winners = [self._words.seat(seat) for seat, share in enumerate(self._game.win_shares or ()) if share]
        return self._words("win", who=self._words("and").join(winners))
