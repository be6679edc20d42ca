"""One game, and many at once."""
