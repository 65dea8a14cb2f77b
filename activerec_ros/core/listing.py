"""Lists the files in a folder of classes."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from activerec_ros.core.errors import InputError
from activerec_ros.core.names import composed

log = logging.getLogger(__name__)
Split = Literal["train", "val", "test", "removed"]
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "val": "val",
    "validation": "val",
    "test": "test",
}
_SYSTEM_FILES = ("__macosx", "thumbs.db", "desktop.ini")
_NOTES, _NOTES_NAMED = (".txt", ".md", ".json", ".csv", ".xml", ".xmp", ".binvox"), 10


@dataclass(frozen=True)
class ClassFile:
    path: Path
    name: str
    """The path below the source folder."""
    label: str
    split: Split | None
    """Where a `train`, `val` or `test` folder names it."""


def find_class_files(
    source: Path,
    suffixes: tuple[str, ...],
    what: str,
    groups: tuple[str, ...] = (),
    companions: tuple[str, ...] = (),
) -> list[ClassFile]:
    """Split folders may be above or below the classes. A loose file is a class of its own.

    It names the files and the classes that it passes over.

    Args:
        groups: names of folders that only gather classes, wherever they have subfolders.
        companions: suffixes of the files that the wanted ones refer to.
    """
    files, others = [], []
    for path in walk(source):
        relative = path.relative_to(source)
        folders = list(relative.parts[:-1])
        named = [folder for folder in folders if folder.lower() not in SPLIT_NAMES]
        if len(named) > 1 and named[0].lower() in groups:
            folders.remove(named.pop(0))
        splits = (SPLIT_NAMES.get(folder.lower()) for folder in folders[:2])
        label = composed(named[0] if named else path.stem)
        file = ClassFile(path, relative.as_posix(), label, next(filter(None, splits), None))
        if path.suffix.lower() in suffixes and path.is_file():
            files.append(file)
        else:
            others.append((file, bool(named)))
    passed = [file.name for file, _ in others if file.path.suffix.lower() not in companions]
    name_passed_over(passed, f"no readable {what} ({', '.join(suffixes)})")
    if not files:
        raise InputError(
            f"{source} holds no {what} ({', '.join(suffixes)}): it needs a folder per class"
        )
    if empty := {file.label for file, named in others if named} - {file.label for file in files}:
        log.warning("No class is made of folders without %s: %s", what, ", ".join(sorted(empty)))
    return files


def name_passed_over(names: Iterable[str], cause: str) -> None:
    """Data sets come with thousands of notes, so only of those it names just the first."""
    by_suffix = defaultdict(list)
    for name in names:
        by_suffix[Path(name).suffix.lower()].append(name)
    for suffix, group in by_suffix.items():
        shown = group[:_NOTES_NAMED] if suffix in _NOTES else group
        more = f" and {len(group) - len(shown)} more" * (len(shown) < len(group))
        log.warning("Passed over, as %s: %s%s", cause, ", ".join(shown), more)


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """All but hidden files, in order. It follows links, and also yields those that are broken."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    above |= {folder.resolve()}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name.lower() in _SYSTEM_FILES:
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:
            yield from walk(path, above)
