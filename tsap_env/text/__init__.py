"""The game in words, in English and Russian: for language models, and for people at a real table.

- `rules`, `prompt`, `moves` and `parse_move` let a language model play.
- `transcript` writes down what one seat has witnessed, and `Game.from_transcript` reads it back.
- `question`, `enter` and `undo` build a transcript one answer at a time.

Slots count from 1. The reader is "you", and the other players have the names of cats, clockwise from you.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
