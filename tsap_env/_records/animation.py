"""A record as an animated GIF."""

import io
from collections.abc import Iterator

from PIL import Image

from tsap_env._records.narration import Narrator
from tsap_env._records.record import Record
from tsap_env._show.picture import draw_picture
from tsap_env._show.scene import Scene

_MILLISECONDS_PER_FRAME = 1_800
_MAX_ACTIONS = 2_000  # Pillow holds every frame in memory, at half a MiB each.


def animate(record: Record, observer: int | None, language: str) -> bytes:
    if len(record.actions) > _MAX_ACTIONS:
        raise ValueError(
            f"a GIF shows at most {_MAX_ACTIONS:,} actions, and this record has {len(record.actions):,}"
        )
    first, *rest = _frames(record, observer, language)
    gif = io.BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=_MILLISECONDS_PER_FRAME, loop=0)
    return gif.getvalue()


def _frames(record: Record, observer: int | None, language: str) -> Iterator[Image.Image]:
    game = record.replay(0)
    narrator = Narrator(game, observer, language)

    def frames(captions: list[str]) -> Iterator[Image.Image]:
        for caption in captions:
            picture = Image.fromarray(draw_picture(Scene.of(game, observer, language), caption))
            yield picture.quantize(128, Image.Quantize.FASTOCTREE)

    yield from frames(narrator.opening()[:1])
    for action in record.actions:
        yield from frames(narrator.step(action))
