"""The game as OpenSpiel sees it."""
