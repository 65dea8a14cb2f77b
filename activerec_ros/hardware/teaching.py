"""Adds a pose that a person has jogged an arm to."""

import numpy as np

from activerec_ros.core.documents import validate
from activerec_ros.core.errors import InputError
from activerec_ros.core.rig import Joints, Viewpoint


def add_viewpoint(
    points: list[Viewpoint], joints: Joints, angles: str, neighbours: str, positions: np.ndarray
) -> list[Viewpoint]:
    """`angles` and `neighbours` are as typed. A straight move is as safe one way as the other."""
    try:
        azimuth, elevation = map(float, angles.split())
        safe_to = sorted(
            {int(word.lstrip("v")) - 1 for word in neighbours.replace(",", " ").split()}
        )
    except ValueError:
        raise InputError("type two angles in degrees, and then whole numbers") from None
    if points and not (safe_to and set(safe_to) <= set(range(len(points)))):
        raise InputError(f"name at least one viewpoint, from 1 to {len(points)}")
    for joint, position in zip(joints.arm, positions, strict=True):
        if joint.position_for(position, turns=False) is None:
            raise InputError(f"{joint.name} is at {position:.1f} degrees, outside its limits")
    new = {
        "azimuth": azimuth,
        "elevation": elevation,
        "joints": positions.tolist(),
        "safe_to": safe_to,
    }
    linked = [
        point.model_copy(update={"safe_to": (*(point.safe_to or ()), len(points))})
        if number in safe_to
        else point
        for number, point in enumerate(points)
    ]
    return [*linked, validate(Viewpoint, new, "the viewpoint")]
