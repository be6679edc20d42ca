"""Progress bars: widgets in a notebook that has ipywidgets, and text anywhere else."""

import sys
import warnings

from tqdm import TqdmWarning

with warnings.catch_warnings(action="ignore", category=TqdmWarning):  # That ipywidgets is missing.
    from tqdm.auto import tqdm

__all__ = ["can_redraw", "tqdm"]


def can_redraw() -> bool:
    """A terminal and a notebook redraw a bar in place. A log would keep every frame of it."""
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel.zmqshell" in sys.modules)
