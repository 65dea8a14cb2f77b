"""Reads a rig file, and reads and writes its table of viewpoints."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from activerec_ros.core.documents import read_yaml, validate
from activerec_ros.core.errors import InputError
from activerec_ros.core.files import write_atomically
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.resources import find_config
from activerec_ros.core.rig import Joints, Rig, Viewpoint
from activerec_ros.core.tables import read_rows
from activerec_ros.core.wiring import Hardware


@dataclass(frozen=True)
class RigFile:
    """The parts that can be read before the table of viewpoints exists."""

    path: Path
    joints: Joints
    table: Path | None
    _hardware: Hardware | None
    _content: dict[str, Any]

    @classmethod
    def load(cls, name_or_file: str | Path) -> "RigFile":
        path = find_config("rig", name_or_file)
        content = read_yaml(path)
        wiring = content.pop("hardware", None)
        hardware = None if wiring is None else validate(Hardware, wiring, path, "hardware")
        if "joints" not in content:
            validate(Rig, content, path)  # names a misspelt key
        joints = validate(Joints, content["joints"], path, "joints")
        names = [joint.name for joint in joints.moving]
        if hardware and (strays := set(hardware.motion.axes) - set(names)):
            raise InputError(
                f"{path}: hardware.motion.axes: {strays.pop()!r} is none of the joints "
                f"{', '.join(names)}"
            )
        views = content.get("views")
        table = views.pop("table", None) if isinstance(views, dict) else None
        return cls(
            path, joints, None if table is None else path.parent / str(table), hardware, content
        )

    @property
    def hardware(self) -> Hardware:
        if self._hardware is None:
            raise InputError(
                f"{self.path} has no hardware section, which says where the camera and the motors "
                "are: see docs/rig.md"
            )
        return self._hardware

    @property
    def rig(self) -> Rig:
        content = self._content
        if self.table:
            points = read_viewpoints(self.table, self.joints)
            content = content | {"views": content["views"] | {"points": points}}
        rig = validate(Rig, content, self.path)
        ViewGrid(rig).require_connected(self.table or self.path)
        return rig


def load_rig(name_or_file: str | Path) -> Rig:
    return RigFile.load(name_or_file).rig


def read_viewpoints(path: Path, joints: Joints) -> list[Viewpoint]:
    if not path.is_file():
        raise InputError(f"{path} does not exist: fill it with `activerec viewpoints`")
    arm = [joint.name for joint in joints.arm]
    rows = read_rows(path, ["azimuth", "elevation", *arm], ["name", "safe_to"])
    names = [row.cells.get("name") or str(number) for number, row in enumerate(rows, 1)]
    listed = any("safe_to" in row.cells for row in rows)
    points = []
    for name, row in zip(names, rows, strict=True):
        if names.count(name) > 1:
            raise InputError(f"{row.place}: two viewpoints are called {name!r}")
        targets = row.cells.get("safe_to", "").split()
        if unknown := [target for target in targets if target not in names]:
            raise InputError(f"{row.place}: safe_to names {unknown[0]!r}, which is no viewpoint")
        point = {
            "azimuth": row.number("azimuth"),
            "elevation": row.number("elevation"),
            "joints": [row.number(joint) for joint in arm],
            "safe_to": [names.index(target) for target in targets] if listed else None,
        }
        points.append(validate(Viewpoint, point, row.place))
    return points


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
