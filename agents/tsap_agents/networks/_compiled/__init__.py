"""The built-in network as numba kernels, for play without gradients. Only `network.py` loads torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
