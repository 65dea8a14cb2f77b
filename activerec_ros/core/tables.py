"""Reads CSV files as people and spreadsheets save them."""

import csv
import difflib
import io
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from activerec_ros.core.errors import InputError
from activerec_ros.core.names import composed

log = logging.getLogger(__name__)
MAX_BYTES = 64 << 20
_LINES_ABOVE_HEADER = 20
_TOTALS = re.compile(r"((grand |sub-?)?totals?|sum|summe|gesamt|average|mean|count) ?:?", re.I)
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?) ?(?:°|deg|degrees)?", re.I)
_DEGREES_IN_HEADER = re.compile(r"[ _]*[(\[]?(°|(?<![a-z])deg(rees)?)[)\]]?$")


@dataclass(frozen=True)
class Row:
    cells: dict[str, str]
    """By column name, in lower case."""
    place: str

    def degrees(self, column: str) -> float:
        text = self.cells.get(column.lower(), "")
        match = _NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
        if match and abs(value := float(match[1].replace(",", "."))) < 1e6:
            return value
        raise InputError(f"{self.place}: {column} must be a number, not {text!r}")


def read_rows(
    path: Path, required: Sequence[str], optional: Sequence[str], key: str, most: int | None = None
) -> list[Row]:
    """Passes over titles, empty rows, repeated headers and rows of totals.

    Args:
        key: the column that names a row.
        most: rows that the table may have.
    """
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than 64 MiB")
    try:
        text = composed(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    required = [name.lower() for name in required]
    known = [*required, *optional]
    start, delimiter, header = _find_header(text, known)
    _check_header(path, header, required, known)
    rows: list[Row] = []
    for place, cells in _records(path, text, start, delimiter):
        if not any(cells) or _repeats(header, cells, known):
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{place} has more cells than there are columns")
        if any("\n" in cell and cell.count(delimiter) >= len(header) - 1 for cell in cells):
            raise InputError(f"{place} ends a cell that holds other rows: close its quotation mark")
        named = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        if any(map(_TOTALS.fullmatch, [named[key]] if named.get(key) else cells)):
            log.info("%s is left out, as a row of totals.", place)
        elif len(rows) == most:
            raise InputError(f"{path} has more than {most:,} rows")
        else:
            rows.append(Row(named, place))
    if not rows:
        raise InputError(f"{path} has no rows below its header")
    return rows


def _find_header(text: str, known: list[str]) -> tuple[int, str, list[str]]:
    """Its line, delimiter and columns: whichever reading has most of the known ones."""
    lines = text[: csv.field_size_limit()].split("\n")[:_LINES_ABOVE_HEADER]
    readings = [
        (number, delimiter, [_column(cell, known) for cell in cells])
        for number, line in enumerate(lines)
        for delimiter in ",;\t|"
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]
    return max(readings, key=lambda r: (len({*r[2]} & {*known}), len(r[2])))


def _column(cell: str, known: list[str]) -> str:
    name = cell.strip().lower().removeprefix("#").strip()
    return name if name in known else re.sub(r"[\s-]+", "_", _DEGREES_IN_HEADER.sub("", name))


def _repeats(header: list[str], cells: list[str], known: list[str]) -> bool:
    """As where two tables were joined."""
    same = (_column(cell, known) == name for cell, name in zip(cells, header, strict=False))
    return len(cells) >= len(header) and all(same)


def _check_header(path: Path, header: list[str], required: list[str], known: list[str]) -> None:
    """Other columns are ignored, unless they look like a misspelling."""
    absent = [name for name in known if name not in header]
    for name in filter(None, header):
        if name in known:
            if header.count(name) > 1:
                raise InputError(f"{path} has the column {name!r} twice")
        elif meant := difflib.get_close_matches(name, absent, 1, cutoff=0.7):
            raise InputError(f"{path} has the unknown column {name!r}: is it {meant[0]!r}?")
    if missing := [name for name in required if name not in header]:
        raise InputError(f"{path} needs the column {missing[0]!r} in its header")


def _records(path: Path, text: str, start: int, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    """The place and the cells of each row below the header, which is line `start` from 0."""
    lines = islice(io.StringIO(text), start + 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield f"{path}, line {start + 1 + reader.line_num}", [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}, line {start + 1 + reader.line_num}: {error}") from None
