"""Checks, files, seeds, compiling and threads. Nothing here knows the game, and both packages may use it."""
