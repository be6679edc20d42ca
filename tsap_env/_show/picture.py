"""The table as a picture."""

import importlib.util
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tsap_env._rules import NUMBERS, SLOTS
from tsap_env._show.scene import Scene

WIDTH, HEIGHT = 880, 592  # Multiples of 16, as video codecs want.
CAPTION_HEIGHT = 48
_CARD_WIDTH, _CARD_HEIGHT, _GAP = 54, 76, 8

_FELT, _DARK_FELT, _CHALK, _PALE = "#1f6b4a", "#185339", "#ffffff", "#bfdccd"
_PAPER, _SPECIAL_PAPER, _INK = "#fbf7ec", "#ffe3a3", "#22272e"
_BACK, _BACK_PATTERN, _GOLD, _RED = "#2f4a8a", "#8ea6e0", "#ffd24a", "#ff8a75"

# The centre of each hand, clockwise from the observer at the bottom.
_BOTTOM, _TOP = (440, 500), (440, 116)
_PLACES = {
    2: [_BOTTOM, _TOP],
    3: [_BOTTOM, (220, 116), (660, 116)],
    4: [_BOTTOM, (148, 308), _TOP, (732, 308)],
    5: [_BOTTOM, (148, 318), (260, 116), (620, 116), (732, 318)],
    6: [_BOTTOM, (148, 400), (148, 216), _TOP, (732, 216), (732, 400)],
}


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    # Matplotlib's DejaVu has Cyrillic, which Pillow's own font lacks. Finding it needs no slow import.
    spec = importlib.util.find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf", size)


class _Painter:
    def __init__(self, scene: Scene, height: int) -> None:
        self.scene = scene
        self.image = Image.new("RGB", (WIDTH, height), _FELT)
        self.pen = ImageDraw.Draw(self.image)

    def write(
        self, x: float, y: float, text: str, size: int, colour: str, anchor: str = "mm", room: int = WIDTH
    ) -> None:
        while size > 8 and _font(size).getlength(text) > room:
            size -= 1
        self.pen.text((x, y), text, colour, _font(size), anchor)

    def card(self, x: float, y: float, card: int | None, label: str = "?") -> None:
        box = x - _CARD_WIDTH / 2, y - _CARD_HEIGHT / 2, x + _CARD_WIDTH / 2, y + _CARD_HEIGHT / 2
        if card is None:
            self.pen.rounded_rectangle(box, 7, _BACK, _PAPER, 2)
            self.write(x, y, label, 24, _BACK_PATTERN, room=_CARD_WIDTH - 8)
        else:
            self.pen.rounded_rectangle(box, 7, _PAPER if card < NUMBERS else _SPECIAL_PAPER, _INK)
            lines = self.scene.words.card(card).split()
            for row, line in enumerate(lines):
                down = y + 20 * (row - (len(lines) - 1) / 2)
                self.write(x, down, line, 36 if card < NUMBERS else 18, _INK, room=_CARD_WIDTH - 6)

    def hand(self, x: int, y: int, seat: int) -> None:
        scene, view = self.scene, self.scene.view
        edge = _RED if seat == view.caller else _GOLD if seat == view.player else _DARK_FELT
        self.pen.rounded_rectangle((x - 134, y - 72, x + 134, y + 80), 12, _DARK_FELT, edge, 3)
        self.write(x - 120, y - 55, scene.words.label(seat), 16, _CHALK, "lm", 110)
        self.write(
            x + 120,
            y - 55,
            ", ".join(scene.status(seat)),
            15,
            _RED if seat == view.caller else _GOLD,
            "rm",
            160,
        )
        for slot, card in enumerate(view.cards[seat]):
            across = x + (slot - (SLOTS - 1) / 2) * (_CARD_WIDTH + _GAP)
            self.card(across, y, card)
            self.write(across, y + 47, str(scene.words.slot(slot)), 10, _PALE)
        self.write(x, y + 65, scene.score(seat), 13, _CHALK)

    def piles(self, x: int, y: int) -> None:
        view, words = self.scene.view, self.scene.words
        piles = [("deck", None, str(view.deck_size)), ("discards", view.top_discard, "")]
        if view.phase == "holding":
            piles.append(("held", view.held, "?"))
        for position, (name, card, label) in enumerate(piles):
            across = x + 84 * (position - 1)
            self.card(across, y, card, label)
            self.write(across, y + 52, words(name), 13, _CHALK)
        if view.extra_moves:
            self.write(x, y - 56, words("extra", count=view.extra_moves), 14, _GOLD)


def draw_picture(scene: Scene, caption: str | None = None) -> np.ndarray:
    """Known cards lie face up and the rest face down. A caption adds a strip at the bottom."""
    painter = _Painter(scene, HEIGHT + (0 if caption is None else CAPTION_HEIGHT))
    painter.write(16, 20, scene.title, 16, _PALE, "lm")
    for offset, (x, y) in enumerate(_PLACES[scene.rules.players]):
        painter.hand(x, y, (scene.view.observer + offset) % scene.rules.players)
    painter.piles(WIDTH // 2, 306)
    if caption is not None:
        painter.pen.rectangle((0, HEIGHT, WIDTH, HEIGHT + CAPTION_HEIGHT), _INK)
        painter.write(WIDTH / 2, HEIGHT + CAPTION_HEIGHT / 2, caption, 18, _CHALK, room=WIDTH - 24)
    return np.array(painter.image)
