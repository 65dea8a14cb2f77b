"""Atomic writes, folder locks, and checks that no existing output is overwritten."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from activerec_ros.core.errors import InputError

_DRAFT = ".draft"


def write_atomically(path: Path, content: bytes) -> None:
    """A crash or a full disk leaves the old file whole."""
    draft = path.with_name(f".{path.name}{_DRAFT}")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other commands from writing to a folder, which is made if need be.

    The lock is on the folder itself, so it leaves no file behind and ends with the process.
    """
    if folder.is_file():
        raise InputError(f"{folder} already exists and is never replaced: choose another --out")
    new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        lock_exclusively(descriptor, folder)
        try:
            yield
        finally:
            if new:
                with suppress(OSError):  # it stays unless it is empty
                    folder.rmdir()
    finally:
        os.close(descriptor)


def lock_exclusively(descriptor: int, folder: Path) -> None:
    """Until the descriptor, of `folder` or of a file in it, is closed."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"another command is writing to {folder}: let it finish") from None


def require_new_file(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists and is never replaced: remove or rename it")
    path.parent.mkdir(parents=True, exist_ok=True)


def require_unused(path: Path) -> None:
    """A folder that is empty but for what a crash left half written counts as unused."""
    if path.is_file() or any(entry.suffix != _DRAFT for entry in path.glob("*")):
        raise InputError(f"{path} already exists and is never replaced: choose another --out")
