"""Finds the `config`, `launch` and `sim` folders, in a checkout or in any kind of install."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from activerec_ros.core.errors import InputError

ARM_JOINTS = ["pan", "shoulder", "elbow", "forearm", "wrist", "flange"]


class RobotModel(NamedTuple):
    urdf: Path
    joints: list[str]
    arm: bool
    """Otherwise its two joints are the view's azimuth and elevation."""


@cache
def share_folder() -> Path:
    package = Path(__file__).resolve().parents[1]
    for folder in (package.parent, *(p / "share" / package.name for p in package.parents)):
        if (folder / "package.xml").is_file():
            return folder
    raise FileNotFoundError(f"share/{package.name} is missing: reinstall the package")


def shipped_configs(kind: str) -> dict[str, Path]:
    paths = (share_folder() / "config" / f"{kind}s").glob("*.yaml")
    return dict(sorted((path.stem, path) for path in paths))


def find_config(kind: str, name_or_file: str | Path) -> Path:
    """A shipped `config/<kind>s/<name>.yaml`, or the user's own file."""
    shipped = shipped_configs(kind)
    path = shipped.get(str(name_or_file), Path(name_or_file))
    if not path.is_file():
        raise InputError(
            f"no {kind} '{name_or_file}': give a YAML file or one of {', '.join(shipped)}"
        )
    return path


def robot_model(arm_joints: list[str]) -> RobotModel:
    """Any arm but the shipped one is stood in for by the two-joint rig, with the same views."""
    if arm_joints == ARM_JOINTS:
        return RobotModel(share_folder() / "sim" / "arm.urdf", ARM_JOINTS, True)
    return RobotModel(share_folder() / "sim" / "rig.urdf", ["turntable", "tilt"], False)


def demo_bundle() -> Path:
    return share_folder() / "sim" / "demo_bundle"


def paper_bundle() -> Path:
    return share_folder() / "sim" / "paper_bundle"


def paper_objects() -> Path:
    """Some of the test-bed's test objects."""
    return share_folder() / "sim" / "paper_objects"


def find_bundle(name_or_folder: str | Path) -> Path:
    """`paper` is the shipped bundle of the paper's method, unless the user has one of that name."""
    folder = Path(name_or_folder)
    shipped = str(name_or_folder) == "paper" and not (folder / "manifest.json").exists()
    return paper_bundle() if shipped else folder
