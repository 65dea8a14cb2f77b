"""Writes files so that nothing is lost or replaced unasked."""

import os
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


def require_new_file(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists and is never replaced: remove or rename it")
    path.parent.mkdir(parents=True, exist_ok=True)


def require_unused(path: Path) -> None:
    """A folder that is empty but for what a crash left half written counts as unused."""
    if path.is_file() or any(entry.suffix != _DRAFT for entry in path.glob("*")):
        raise InputError(f"{path} already exists and is never replaced: choose another --out")
