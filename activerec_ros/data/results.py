"""The result of every episode, as lines of JSON in a file for each month. None is ever deleted."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime

from activerec_ros.core.documents import Document

_FILES = "results-*.jsonl"


class Record(Document):
    time: AwareDatetime
    """When the episode began."""
    episode: str
    bundle: str
    serial: str | None = None
    expect: str | None = None
    status: str
    label: str | None = None
    verdict: Literal["pass", "fail"] | None = None
    reason: str | None = None
    guess: str | None = None
    confidence: float = 0.0
    views: int = 0
    seconds: float = 0.0
    cause: str = ""
    """Of a fault."""
    correction: str | None = None
    """What an operator said that the part really was."""


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "activerec")


def default_folder(namespace: str) -> Path:
    return state_folder() / "episodes" / namespace.strip("/")


def append_record(folder: Path, record: Record) -> None:
    """A later line for the same episode replaces the earlier one."""
    with (folder / _FILES.replace("*", f"{record.time:%Y-%m}")).open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        torn = file.read(1) not in (b"", b"\n")  # by a power cut
        file.write(b"\n" * torn + record.model_dump_json().encode() + b"\n")


def read_records(folder: Path) -> Iterator[Record]:
    """Oldest first."""
    for path in sorted(folder.glob(_FILES)):
        yield from _records_in(path, 0)


def latest_records(folder: Path, count: int) -> list[Record]:
    """Reads only the end of the files."""
    paths, tail = sorted(folder.glob(_FILES))[-2:], 4096 * count
    records = [r for path in paths for r in _records_in(path, max(path.stat().st_size - tail, 0))]
    return sorted(records, key=lambda record: record.time)[-count:]


def _records_in(path: Path, start: int) -> Iterator[Record]:
    lines: dict[str, bytes] = {}  # as bytes, since a month may hold a million
    with path.open("rb") as file:
        file.seek(start)
        for line in file:
            with suppress(ValueError):  # a torn line
                lines[Record.model_validate_json(line).episode] = line
    return map(Record.model_validate_json, lines.values())
