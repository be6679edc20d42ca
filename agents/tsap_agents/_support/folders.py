"""Output folders: one writer at a time, and no overwriting by accident."""

import multiprocessing
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tsap_env._support.files import AnyPath
from tsap_env._support.language import Message

_LOCK = ".lock"
NO_GUARD = (
    "a worker process could not start. Each runs your script again, "
    'so put its work under `if __name__ == "__main__":`'
)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of a folder. The system frees the lock however the process ends."""
    if getattr(multiprocessing.current_process(), "_inheriting", False):  # It is importing the script.
        raise RuntimeError(NO_GUARD)
    lock = folder / _LOCK
    is_new = not os.path.lexists(lock)
    # Ours is empty, or names a process if an earlier release left it on a disk without locks.
    if not is_new and (lock.is_symlink() or (lock.stat().st_size and not lock.read_bytes()[:1].isdigit())):
        raise ValueError(f"{lock} is some other program's file: choose another folder")
    require_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            # A lock that is only a file would outlive a killed process, and shut its run for ever.
            held.enter_context(FileLock(lock, timeout=0, fallback_to_soft=False))
        except Timeout:
            raise ValueError(
                f"{folder} is in use by another process: wait for it, or choose another folder"
            ) from None
        except OSError as error:
            warnings.warn(
                f"cannot lock {folder} ({error.strerror}): make sure that no other process writes to it",
                stacklevel=1,
            )
        try:
            yield
        finally:
            if is_new:  # A refusal leaves the folder as it was found.
                with suppress(OSError):
                    lock.unlink()


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep a new or empty folder for this process until its work is done, and leave no new one empty."""
    new_folders = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    require_empty(folder)  # Before the lock, which would write to it.
    try:
        with locked(folder):
            require_empty(folder)
            yield
    finally:
        with suppress(OSError):
            for path in new_folders:
                path.rmdir()


@contextmanager
def unless_refused(remedy: str) -> Iterator[None]:
    """For writing what can wait. On Windows, a file that is open in a spreadsheet cannot be replaced."""
    try:
        yield
    except PermissionError as error:
        warnings.warn(
            f"cannot replace {error.filename}, which may be open in another program: {remedy}", stacklevel=1
        )


def require_empty(folder: Path, advice: str = "") -> None:
    """Check, before the work is done, that it can go into this folder and replace nothing. Makes nothing."""
    require_writable(folder)
    if folder.is_dir() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise ValueError(f"{folder} already exists and is not empty: choose another folder{advice}")


def require_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise ValueError(Message("{path} is a file, and a folder is needed", path=nearest))
    if not os.access(nearest, os.W_OK):
        raise ValueError(Message("cannot write to {path}", path=nearest))


def new_file(name: AnyPath) -> Path:
    """Check, before the work is done, that its result can be written here and replaces nothing."""
    path = Path(name).expanduser()
    if os.path.lexists(path):
        raise ValueError(Message("{path} already exists: choose another name", path=path))
    require_writable(path.parent)
    return path


def unused(first: Path) -> Path:
    """`first`, or the first name with -2, -3, ... before its suffix that is free."""
    path, number = first, 1
    while os.path.lexists(path):
        number += 1
        path = first.with_stem(f"{first.stem}-{number}")
    return path
