"""Decides whether meshes keep their relative sizes."""

from collections import defaultdict
from typing import Literal

import numpy as np

from activerec_ros.core.errors import InputError

MILLIMETRES = {"mm": 1.0, "m": 1000.0, "in": 25.4}
Scale = Literal["auto", "keep", "normalize"]
_ARBITRARY_SPREAD = 3
_INVISIBLE_RATIO = 20


def true_radius(framed_mm: float, largest: float, unit: str) -> float:
    """The length that fills the rig's own camera, in the meshes' unit."""
    radius = framed_mm / MILLIMETRES[unit]
    if not 1 / _INVISIBLE_RATIO < largest / radius < _ARBITRARY_SPREAD:
        raise InputError(
            f"the largest mesh is {2 * largest:.3g} {unit} across, and the camera sees "
            f"{2 * radius:.3g} {unit}: check --unit, and camera.distance_mm in the rig file"
        )
    return radius


def common_radius(
    labelled_radii: list[tuple[str, float]], scale: Scale
) -> tuple[float | None, str]:
    """The length that fills a picture (None: each mesh fills it), and the reason, for the user."""
    by_class = defaultdict(list)
    for label, radius in labelled_radii:
        by_class[label].append(radius)
    radii = [radius for _, radius in labelled_radii]
    spread = np.median([max(sizes) / min(sizes) for sizes in by_class.values()])
    ratio = max(radii) / min(radii)
    if scale == "auto" and spread > _ARBITRARY_SPREAD:
        cause = f"sizes vary {spread:.0f}-fold within a class"
    elif scale == "auto" and ratio > _INVISIBLE_RATIO:
        cause = f"the largest mesh is {ratio:.0f} times the smallest, so their units may differ"
    else:
        return max(radii), "Meshes keep their relative sizes."
    return None, f"Each mesh fills the picture, since {cause}. `--scale keep` keeps their sizes."
