"""Reads and writes a rig's CSV table of viewpoints."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from activerec_ros.core.documents import validate
from activerec_ros.core.errors import InputError
from activerec_ros.core.files import write_atomically
from activerec_ros.core.rig import MOST_VIEWPOINTS, Joints, Viewpoint
from activerec_ros.core.tables import read_rows

_ROUNDING = 0.051
"""Degrees: a spreadsheet may show a total with fewer digits than its column."""


def read_viewpoints(path: Path, joints: Joints) -> list[Viewpoint]:
    if not path.is_file():
        raise InputError(f"{path} does not exist: fill it with `activerec viewpoints`")
    columns = ["azimuth", "elevation", *(joint.name for joint in joints.arm)]
    rows = read_rows(path, columns, ["name", "safe_to"], key="name", most=MOST_VIEWPOINTS)
    angles = [[row.degrees(column) for column in columns] for row in rows]
    if _ends_in_totals(np.array(angles)):
        raise InputError(
            f"{rows[-1].place} holds the totals of the rows above: delete it, or move it up if it "
            "is a viewpoint"
        )
    numbers: dict[str, int] = {}
    for number, row in enumerate(rows):
        name = row.cells.get("name") or str(number + 1)
        if name.startswith("#") and not all(r.cells["name"].startswith("#") for r in rows):
            raise InputError(f"{row.place} looks commented out: delete the row, or its '#'")
        if numbers.setdefault(name, number) != number:
            raise InputError(f"{row.place}: two viewpoints are called {name!r}")
    points = []
    for row, (azimuth, elevation, *positions) in zip(rows, angles, strict=True):
        targets = re.findall(r"[^\s,;]+", row.cells.get("safe_to", ""))
        if unknown := [target for target in targets if target not in numbers]:
            raise InputError(f"{row.place}: safe_to names {unknown[0]!r}, which is no viewpoint")
        point = {"azimuth": azimuth, "elevation": elevation, "joints": positions}
        if "safe_to" in row.cells:
            point["safe_to"] = [numbers[target] for target in targets]
        points.append(validate(Viewpoint, point, row.place))
    return points


def _ends_in_totals(angles: np.ndarray) -> bool:
    """A small grid can add up by chance, as 0, 30, 60, 90 does; but its last row fits the rest."""
    above, last = angles[:-1], angles[-1]
    if len(above) < 2 or np.abs(above.sum(axis=0) - last).max() > _ROUNDING:
        return False
    expected = np.vstack([above, 2 * above[-1] - above[-2]])
    return not np.isclose(expected, last).any(axis=0).all()


def write_viewpoints(path: Path, joints: Joints, points: Sequence[Viewpoint]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["name", "azimuth", "elevation", *(j.name for j in joints.arm), "safe_to"])
    for number, point in enumerate(points, 1):
        angles = (
            round(angle, 3) + 0.0 for angle in (point.azimuth, point.elevation, *point.joints)
        )
        targets = " ".join(f"v{view + 1}" for view in point.safe_to or ())
        writer.writerow([f"v{number}", *(f"{angle:g}" for angle in angles), targets])
    write_atomically(path, text.getvalue().encode())
