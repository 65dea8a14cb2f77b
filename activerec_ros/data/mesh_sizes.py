"""Brings meshes to one unit, and decides whether they keep their relative sizes."""

import logging
from collections import defaultdict
from typing import Literal, NamedTuple

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.sim.catalog import MeshFile

log = logging.getLogger(__name__)
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
Scale = Literal["auto", "keep", "normalize"]
_ARBITRARY_SPREAD = 3
_INVISIBLE_RATIO = 20


class Size(NamedTuple):
    """As in `Mesh`."""

    radius: float
    unit_mm: float | None


def common_unit(
    sizes: dict[MeshFile, Size], unit: str, framed_mm: float | None
) -> tuple[str, dict[MeshFile, float]]:
    """That unit, and the factor that brings each loaded mesh to it.

    Args:
        unit: of the meshes that state none.
        framed_mm: the length that fills the rig's own camera, if that is known.
    """
    if not any(size.unit_mm for size in sizes.values()):
        return unit, dict.fromkeys(sizes, 1.0)
    scales = {file: 1.0 if size.unit_mm else MILLIMETRES[unit] for file, size in sizes.items()}
    for file, size in sizes.items():
        # Metres are the default of glTF and COLLADA, which converters leave on any numbers.
        if framed_mm and size.unit_mm == MILLIMETRES["m"] and not _fits(size.radius, framed_mm):
            scale = MILLIMETRES[unit] / size.unit_mm
            if _fits(scale * size.radius, framed_mm):
                log.warning("%s fits the camera only in %s, and is read so.", file.path, unit)
                scales[file] = scale
    return "mm", scales


def _fits(radius: float, framed: float) -> bool:
    return 1 / _INVISIBLE_RATIO < radius / framed < _ARBITRARY_SPREAD


def true_radius(framed_mm: float, largest: float, unit: str) -> float:
    """The length that fills the rig's own camera, in the meshes' unit."""
    radius = framed_mm / MILLIMETRES[unit]
    if not _fits(largest, radius):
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
