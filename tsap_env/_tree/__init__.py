"""The whole tree of a small game, with exact chances."""
