"""Lists the files in a folder of classes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from activerec_ros.core.errors import InputError

Split = Literal["train", "val", "test", "removed"]
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "val": "val",
    "validation": "val",
    "test": "test",
}


@dataclass(frozen=True)
class ClassFile:
    path: Path
    name: str
    """The path below the source folder."""
    label: str
    split: Split | None
    """Where a `train`, `val` or `test` folder names it."""


def find_class_files(
    source: Path, suffixes: tuple[str, ...], what: str, groups: tuple[str, ...] = ()
) -> list[ClassFile]:
    """Split folders may be above or below the classes. A loose file is a class of its own.

    Args:
        groups: names of folders that only gather classes, wherever they have subfolders.
    """
    if not source.is_dir():
        raise InputError(f"{source} is not a folder")
    files = []
    for path in _paths(source, suffixes, visited=frozenset()):
        relative = path.relative_to(source)
        folders = list(relative.parts[:-1])
        named = [folder for folder in folders if folder.lower() not in SPLIT_NAMES]
        if len(named) > 1 and named[0].lower() in groups:
            folders.remove(named.pop(0))
        splits = (SPLIT_NAMES.get(folder.lower()) for folder in folders[:2])
        label = named[0] if named else path.stem
        files.append(ClassFile(path, relative.as_posix(), label, next(filter(None, splits), None)))
    if not files:
        raise InputError(
            f"{source} holds no {what} ({', '.join(suffixes)}): it needs a folder per class"
        )
    return files


def _paths(folder: Path, suffixes: tuple[str, ...], visited: frozenset[Path]) -> list[Path]:
    paths = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir() and path.resolve() not in visited:
            paths += _paths(path, suffixes, visited | {path.resolve()})
        elif path.suffix.lower() in suffixes and path.is_file():
            paths.append(path)
    return paths
