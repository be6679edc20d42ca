"""A game as an animated GIF."""

import io
from collections.abc import Iterator, Sequence

from PIL import Image

from tsap_env._games.game import Game
from tsap_env._records.narration import narrate
from tsap_env._show.picture import draw_picture
from tsap_env._show.scene import Scene
from tsap_env._show.words import Words
from tsap_env._support.language import Message

_MILLISECONDS_PER_FRAME = 1_800
_MAX_ACTIONS = 2_000  # Pillow holds every frame in memory, at half a MiB each.


def animate(game: Game, actions: Sequence[int], observer: int | None, language: str) -> bytes:
    """Play the actions in a game that has just been dealt, with a frame for each line of its story."""
    if len(actions) > _MAX_ACTIONS:
        too_long = "{what} at most {most:,} actions, and this record has {count:,}"
        raise ValueError(Message(too_long, what="a GIF shows", most=_MAX_ACTIONS, count=len(actions)))
    first, *rest = _frames(game, actions, observer, language)
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=_MILLISECONDS_PER_FRAME, loop=0)
    return gif.getvalue()


def _frames(game: Game, actions: Sequence[int], observer: int | None, language: str) -> Iterator[Image.Image]:
    words, told = Words(game.rules.players, language), 0
    for action in (None, *actions):
        if action is not None:
            game.step(action)
        events = game.events(observer, told)
        told += len(events)
        captions = narrate(events, game.rules, language=language, replacements=False)
        for caption in captions[:1] if action is None else captions:
            picture = Image.fromarray(draw_picture(Scene.of(game, observer, words), caption))
            yield picture.quantize(128, Image.Quantize.FASTOCTREE)
