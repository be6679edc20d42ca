"""Output folders: one writer at a time, and no overwriting by accident."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tsap_env._support.files import AnyPath

_LOCK = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however it ends."""
    lock = folder / _LOCK
    is_new = not os.path.lexists(lock)
    if not is_new and (lock.is_symlink() or lock.stat().st_size):
        raise ValueError(f"{lock} is some other program's file: choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(lock, timeout=0).acquire()
    except Timeout:
        raise ValueError(
            f"{folder} is in use by another process: wait for it, or choose another folder"
        ) from None
    with held:
        try:
            yield
        finally:
            if is_new:  # A refusal leaves the folder as it was found.
                with suppress(OSError):
                    lock.unlink()


def require_empty(folder: Path, advice: str = "") -> None:
    """Check, before the work is done, that it can go into this folder and replace nothing. Makes nothing."""
    require_writable(folder)
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise ValueError(f"{folder} already exists and is not empty: choose another folder{advice}")


def require_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise ValueError(f"{nearest} is a file, and a folder is needed")
    if not os.access(nearest, os.W_OK):
        raise ValueError(f"cannot write to {nearest}")


def new_file(name: AnyPath) -> Path:
    """Check, before the work is done, that its result can be written here and replaces nothing."""
    path = Path(name).expanduser()
    if os.path.lexists(path):
        raise ValueError(f"{path} already exists: choose another name")
    require_writable(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def unused(first: Path) -> Path:
    """`first`, or the first name with -2, -3, ... before its suffix that is free."""
    path, number = first, 1
    while os.path.lexists(path):
        number += 1
        path = first.with_stem(f"{first.stem}-{number}")
    return path
