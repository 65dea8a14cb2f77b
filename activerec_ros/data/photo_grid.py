"""Finds the views that a set of photographs has in common."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from activerec_ros.core.documents import validate
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid, camera_axes
from activerec_ros.core.rig import MOST_AZIMUTHS, MOST_ELEVATIONS, MOST_VIEWPOINTS, Rig
from activerec_ros.data.photo_listing import Photo, Shoot

Angles = tuple[float, float]
Shoots = dict[Shoot, dict[Angles, Path]]
_SAME_VIEW = np.radians(3)
_SPEED = 60
"""Of a rig that is known only by its photographs, in degrees per second."""


def arrange(photos: list[Photo], rig: Rig | None) -> tuple[Rig, dict[Shoot, list[Path | None]]]:
    """The rig, and each shoot's photograph of each of its views."""
    # A shoot that starts at another angle is the same grid with the object at another yaw.
    shoots = max(
        (_shoots(photos, from_zero) for from_zero in (False, True)), key=lambda s: _shared(s)[0]
    )
    rig = rig or _rig_of(_shared(shoots)[1])
    wanted = np.radians(rig.views.angles)
    arranged = {}
    for shoot, files in shoots.items():
        axes = camera_axes(np.radians(list(files)))
        # The trace of the rotation from one pose to another is 1 + 2 cos(its angle).
        cosines = (np.einsum("vij,pij->vp", camera_axes(wanted), axes) - 1) / 2
        paths = list(files.values())
        arranged[shoot] = [
            paths[c.argmax()] if c.max() > np.cos(_SAME_VIEW) else None for c in cosines
        ]
    return rig, arranged


def _shoots(photos: list[Photo], from_zero: bool) -> Shoots:
    first: dict[Shoot, float] = defaultdict(lambda: 360.0)
    for photo in photos:
        first[photo.shoot] = min(first[photo.shoot], photo.azimuth % 360) * from_zero
    shoots: Shoots = defaultdict(dict)
    for photo in photos:
        angles = round(photo.azimuth - first[photo.shoot], 1) % 360, round(photo.elevation, 1)
        if (other := shoots[photo.shoot].setdefault(angles, photo.path)) != photo.path:
            raise InputError(
                f"{other} and {photo.path} show the same view of one object: tell them apart by "
                "object or placement"
            )
    return shoots


def _shared(shoots: Shoots) -> tuple[int, list[Angles]]:
    """The views that keep most photographs, if only shoots with all of them count; and how many."""
    ranked = Counter(angles for files in shoots.values() for angles in files).most_common()
    whole, best = list(shoots.values()), (0, 0)
    for count, (angles, _) in enumerate(ranked[: MOST_VIEWPOINTS + 1], 1):
        whole = [files for files in whole if angles in files]
        best = max(best, (count * len(whole), -count))
    return best[0], [angles for angles, _ in ranked[: -best[1]]]


def _rig_of(views: list[Angles]) -> Rig:
    azimuths, elevations = (sorted(set(column)) for column in zip(*views, strict=True))
    joints = {"azimuth": {"name": "turntable", "speed": _SPEED}}
    if len(elevations) > 1:
        joints["elevation"] = {"name": "tilt", "speed": _SPEED}
    stops = len(azimuths)
    even = np.allclose(azimuths, np.arange(stops) * 360 / stops, atol=1)
    small = stops <= MOST_AZIMUTHS and len(elevations) <= MOST_ELEVATIONS
    content: dict[str, object] = {"joints": joints}
    if even and small and len(views) == stops * len(elevations):
        content["views"] = {"azimuths": stops, "elevations": elevations}
        content["moves"] = {"azimuth": stops // 2 if len(elevations) == 1 else -(-stops // 6)}
    else:
        ordered = sorted(views, key=lambda angles: angles[::-1])
        content["views"] = {"points": [{"azimuth": a, "elevation": e} for a, e in ordered]}
    rig = validate(Rig, content, "the photographs' views")
    ViewGrid(rig).require_connected("the photographs' views are over 60 degrees apart")
    return rig
