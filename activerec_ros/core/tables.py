"""Reads CSV files as people and spreadsheets save them."""

import csv
import difflib
import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from activerec_ros.core.errors import InputError

MAX_BYTES = 64 << 20


@dataclass(frozen=True)
class Row:
    cells: dict[str, str]
    """By column name, in lower case."""
    place: str

    def number(self, column: str) -> float:
        text = self.cells.get(column.lower(), "")
        try:
            if abs(value := float(text.replace(",", "."))) < 1e6:
                return value
        except ValueError:
            pass
        raise InputError(f"{self.place}: {column} must be a number, not {text!r}")


def read_rows(path: Path, required: Iterable[str], optional: Iterable[str]) -> list[Row]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than 64 MiB")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    first_line = next(iter(text.strip().splitlines()), "")
    reader = csv.reader(
        io.StringIO(text, newline=None),
        delimiter=max(",;\t", key=first_line.count),
        skipinitialspace=True,
    )
    try:
        lines = [(reader.line_num, [c.strip() for c in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None
    lines = [(number, cells) for number, cells in lines if any(cells)]
    header = [name.lower().replace(" ", "_") for name in lines[0][1]] if lines else []
    _check_header(path, header, [name.lower() for name in required], list(optional))
    rows = []
    for number, cells in lines[1:]:
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {number} has more cells than there are columns")
        rows.append(Row(dict(zip(header, cells, strict=False)), f"{path}, line {number}"))
    if not rows:
        raise InputError(f"{path} has no rows below its header")
    return rows


def _check_header(path: Path, header: list[str], required: list[str], optional: list[str]) -> None:
    """Other columns are ignored, unless they look like a misspelling."""
    absent = [name for name in required + optional if name not in header]
    for name in filter(None, header):
        if name in required + optional:
            if header.count(name) > 1:
                raise InputError(f"{path} has the column {name!r} twice")
        elif meant := difflib.get_close_matches(name, absent, 1, cutoff=0.7):
            raise InputError(f"{path} has the unknown column {name!r}: is it {meant[0]!r}?")
    if missing := [name for name in required if name not in header]:
        raise InputError(f"{path} needs the column {missing[0]!r} in its first line")
