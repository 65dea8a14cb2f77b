"""Lists photographs, and what each shows, from their names or from a CSV file."""

import logging
import re
import string
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from activerec_ros.core.errors import InputError
from activerec_ros.core.listing import SPLIT_NAMES, Split, name_passed_over, walk
from activerec_ros.core.names import composed, folded
from activerec_ros.core.tables import Row, read_rows
from activerec_ros.data.picture_files import PICTURE_SUFFIXES

log = logging.getLogger(__name__)
_TEXTS = ("label", "object", "placement", "split")
_NUMBERS = ("azimuth", "index", "elevation", "polar")


class Shoot(NamedTuple):
    """The photographs of one placement."""

    label: str
    object: str
    placement: str
    split: Split | None


@dataclass(frozen=True)
class Photo:
    path: Path
    shoot: Shoot
    azimuth: float
    elevation: float | None


def photos_by_pattern(source: Path, pattern: str) -> list[Photo]:
    expression, rows, strays = _compile(composed(pattern)), [], []
    for path in walk(source):
        name = path.relative_to(source).as_posix()
        if match := expression.fullmatch(composed(name)):
            rows.append(Row(match.groupdict() | {"file": name}, str(path)))
        else:
            strays.append(name)
    if not rows:
        strays.sort(key=lambda name: not name.lower().endswith(PICTURE_SUFFIXES))
        example = f", such as {strays[0]}" if strays else ""
        raise InputError(f"{pattern} fits no picture in {source}{example}: give --pattern or --csv")
    name_passed_over(strays, "not fitting the pattern")
    return _photos(source, rows)


def photos_by_table(source: Path, table: Path) -> list[Photo]:
    rows = read_rows(table, ["file", "label"], [*_TEXTS[1:], *_NUMBERS], key="file")
    photos = _photos(source, rows)
    if absent := {photo.path for photo in photos if not photo.path.exists()}:
        on_disk = {folded(str(path)): path for path in walk(source)}
        found = {path: on_disk.get(folded(str(path)), path) for path in absent}
        photos = [replace(photo, path=found.get(photo.path, photo.path)) for photo in photos]
    shoots = Counter(path for path, _ in {(photo.path, photo.shoot) for photo in photos})
    if shared := [path for path, count in shoots.items() if count > 1]:
        log.warning(
            "%s gives %d files to several shoots, such as %s.", table, len(shared), min(shared)
        )
    return photos


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        pieces = list(string.Formatter().parse(pattern))
    except ValueError as error:
        raise InputError(f"the pattern {pattern} is malformed: {error}") from None
    expression, seen = "", set[str]()
    for literal, name, _, _ in pieces:
        expression += re.escape(literal)
        if name == "_":
            expression += "[^/]*?"
        elif name in seen:
            expression += f"(?P={name})"
        elif name in _TEXTS + _NUMBERS:
            expression += f"(?P<{name}>" + ("[^/]+?)" if name in _TEXTS else r"-?\d+(?:\.\d+)?)")
            seen.add(name)
        elif name is not None:
            fields = ", ".join(f"{{{field}}}" for field in (*_TEXTS, *_NUMBERS, "_"))
            raise InputError(f"a pattern may hold {fields}, and not {{{name}}}")
    if "label" not in seen:
        raise InputError("the pattern needs {label}")
    return re.compile(expression, re.IGNORECASE)


def _photos(source: Path, rows: list[Row]) -> list[Photo]:
    photos = [_photo(source, row) for row in rows]
    if any("azimuth" in row.cells for row in rows):
        return photos
    indices = defaultdict(set)
    for photo in photos:
        indices[photo.shoot].add(photo.azimuth)
    # Numbers that only count the stops: one full turn is as many steps as the longest shoot has.
    steps = [
        b - a
        for own in indices.values()
        for a, b in zip(sorted(own), sorted(own)[1:], strict=False)
    ]
    turn = max(max(own) - min(own) for own in indices.values()) + min(steps, default=1)
    return [replace(photo, azimuth=360 * photo.azimuth / turn) for photo in photos]


def _photo(source: Path, row: Row) -> Photo:
    cells = defaultdict(str, row.cells)
    if not (cells["file"] and cells["label"]):
        raise InputError(f"{row.place} needs a file and a label")
    if any(unicodedata.category(character) == "Cc" for character in cells["label"]):
        raise InputError(f"{row.place}: the label {cells['label']!r} holds a control character")
    for column in ("object", "placement"):  # pandas writes a column of numbers with gaps so
        cells[column] = re.sub(r"^(\d+)\.0$", r"\1", cells[column])
    if not {"azimuth", "index"} & row.cells.keys():
        raise InputError(f"{row.place} needs an azimuth in degrees, or the index of its stop")
    if cells["split"] and cells["split"].lower() not in SPLIT_NAMES:
        raise InputError(f"{row.place}: split must be train, val or test, not {cells['split']!r}")
    elevation = row.degrees("elevation") if "elevation" in row.cells else None
    if "polar" in row.cells:
        elevation = 90 - row.degrees("polar")
    if elevation is not None and not -90 <= elevation <= 270:
        raise InputError(f"{row.place}: an elevation of {elevation:g} degrees is impossible")
    name = f"{cells['label']}/{cells['object']}".rstrip("/")
    shoot = Shoot(cells["label"], name, cells["placement"], SPLIT_NAMES.get(cells["split"].lower()))
    azimuth = row.degrees("azimuth" if "azimuth" in row.cells else "index")
    return Photo(source / cells["file"].replace("\\", "/"), shoot, azimuth, elevation)
