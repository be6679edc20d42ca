"""The render modes that all environments share."""

import io
from collections.abc import Sequence

import numpy as np

from tsap_env._games.game import Game
from tsap_env._show.scene import Scene
from tsap_env._show.text import draw_text
from tsap_env._show.words import Words
from tsap_env._support.checks import one_of

RENDER_MODES = ["ansi", "human", "rgb_array"]
RENDER_FPS = 2


def render(
    game: Game,
    observer: int | None = None,
    mode: str = "ansi",
    *,
    language: str = "en",
    names: Sequence[str] | None = None,
    first_slot: int = 0,
    you: int | None = None,
) -> str | np.ndarray | None:
    """Draw the table as one seat knows it, or as the referee does.

    Args:
        game: the position to draw.
        observer: whose knowledge to show. None is the referee, who sees every card.
        mode: "ansi" returns text, "human" prints it, and "rgb_array" returns a picture.
        language: one of `LANGUAGES`.
        names: one for each seat, in place of "seat 0" and so on.
        first_slot: the number of the first slot: 0, or 1 for people.
        you: the seat to call "You".

    Returns:
        The text, None, or the picture as uint8 [height, width, 3].

    Example:
        >>> print(render(Game(), observer=0, first_slot=1, you=0))
    """
    scene = Scene.of(game, observer, Words(game.rules.players, language, names, first_slot, you))
    mode = one_of("render_mode", mode, RENDER_MODES)
    if mode == "rgb_array":
        from tsap_env._show.picture import draw_picture  # Pillow is loaded only if needed.

        return draw_picture(scene)
    if mode == "human":
        print(draw_text(scene), end="\n\n")
        return None
    return draw_text(scene)


def notebook_picture(game: Game) -> bytes:
    """The table as a PNG file, as the seat to move knows it. Once the game is over every card shows."""
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(np.asarray(render(game, game.player, "rgb_array"))).save(file, "png")
    return file.getvalue()


# Set here, as the games know nothing of drawing.
Game._repr_png_ = notebook_picture  # type: ignore[attr-defined]


class Renderer:
    """An environment's `render_mode` and `render_view`, checked."""

    def __init__(self, mode: str | None, view: str) -> None:
        self.mode = None if mode is None else one_of("render_mode", mode, RENDER_MODES)
        self._referee = one_of("render_view", view, ("seat", "referee")) == "referee"

    def __call__(self, game: Game, seat: int) -> str | np.ndarray | None:
        return None if self.mode is None else render(game, None if self._referee else seat, self.mode)
