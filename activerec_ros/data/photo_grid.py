"""Finds the views that a set of photographs has in common."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import compress
from operator import attrgetter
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


@dataclass(frozen=True)
class Arrangement:
    """The photographs of one shoot on a rig."""

    views: list[Path | None]
    between: dict[Angles, Path]
    """Those at one of the rig's elevations that are of none of its views."""
    fit: float
    """Grows with each view that has a photograph, and with how near that is."""


def arrange(photos: list[Photo], rig: Rig | None) -> tuple[Rig, dict[Shoot, Arrangement]]:
    """Only a given rig keeps photographs between its views."""
    elevations = {elevation for _, elevation in rig.views.angles} if rig else {0.0}
    if len(elevations) > 1 and any(photo.elevation is None for photo in photos):
        raise InputError("this rig has several elevations: give each photograph's elevation")
    # A shoot that starts at another angle is the same grid with the object at another yaw.
    readings = [_shoots(photos, from_zero, min(elevations)) for from_zero in (False, True)]
    if rig:
        return rig, {
            shoot: max((_match(shoots[shoot], rig) for shoots in readings), key=attrgetter("fit"))
            for shoot in readings[0]
        }
    shoots = max(readings, key=lambda shoots: _shared(shoots)[0])
    rig = _rig_of(_shared(shoots)[1])
    ViewGrid(rig).require_connected(_cause_of_gaps(shoots))
    return rig, {shoot: replace(_match(files, rig), between={}) for shoot, files in shoots.items()}


def _match(files: dict[Angles, Path], rig: Rig) -> Arrangement:
    wanted, found = np.radians(rig.views.angles), np.radians(list(files))
    # The trace of the rotation from one pose to another is 1 + 2 cos(its angle).
    cosines = (np.einsum("vij,pij->vp", camera_axes(wanted), camera_axes(found)) - 1) / 2
    nearest, paths = cosines.max(axis=1), list(files.values())
    matched = nearest > np.cos(_SAME_VIEW)
    views = [paths[i] if ok else None for i, ok in zip(cosines.argmax(1), matched, strict=True)]
    level = np.abs(found[:, 1, None] - wanted[:, 1]).min(axis=1) < _SAME_VIEW
    between = {a: path for a, path in compress(files.items(), level) if path not in views}
    return Arrangement(views, dict(sorted(between.items())), round(nearest[matched].sum(), 6))


def _shoots(photos: list[Photo], from_zero: bool, default_elevation: float) -> Shoots:
    first: dict[Shoot, float] = defaultdict(lambda: 360.0)
    for photo in photos:
        first[photo.shoot] = min(first[photo.shoot], photo.azimuth % 360) * from_zero
    shoots: Shoots = defaultdict(dict)
    for photo in photos:
        elevation = default_elevation if photo.elevation is None else photo.elevation
        angles = round((photo.azimuth - first[photo.shoot]) % 360, 1) % 360, round(elevation, 1)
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
    return validate(Rig, content, "the photographs' views")


def _cause_of_gaps(shoots: Shoots) -> str:
    """A mistyped label takes a photograph from its shoot, and so a view from them all."""
    fewest, most = (pick(shoots, key=lambda shoot: len(shoots[shoot])) for pick in (min, max))
    cause = "the photographs' common views are over 60 degrees apart"
    if len(shoots[fewest]) == len(shoots[most]):
        return cause
    return f"{fewest.object} has {len(shoots[fewest])} of {len(shoots[most])} views, and {cause}"
