"""The rules of play, as numba kernels over one record per game. Nothing here checks its input."""
