"""Reads a rig file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from activerec_ros.core.documents import read_yaml, validate
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.resources import find_config
from activerec_ros.core.rig import Joints, Rig
from activerec_ros.core.viewpoint_table import read_viewpoints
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
