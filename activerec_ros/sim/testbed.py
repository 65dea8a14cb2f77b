"""The test-bed's objects: lanterns whose class can be seen from few views.

The class is the colour of a lamp at the bottom of a dark socket. The body narrows and darkens
towards its tail, so every view hints at where the socket is. A badge on top shows from many more
views, but half of the time has another class's colour. Nothing else depends on the class. The
socket faces +X, and Z is up.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import ArrayLike
from trimesh import creation
from trimesh.transformations import rotation_matrix, translation_matrix

from activerec_ros.core.listing import Split

COLOURS = {
    "blue": (20, 50, 255),
    "cyan": (0, 235, 245),
    "green": (0, 190, 30),
    "orange": (255, 130, 0),
    "pink": (255, 40, 200),
    "purple": (130, 0, 220),
    "red": (240, 0, 0),
    "yellow": (250, 245, 0),
}
HELD_OUT: dict[Split, int] = {"val": 14, "test": 28}
"""Objects of each class. The badges' colours repeat after 14."""
_SPLITS = "train", "val", "test"
_SOCKET = (15, 15, 15)
_SOCKET_DEPTH, _MOST_PITCH = 1.4, np.radians(15)
"""The depth is in radii of the socket."""


def write_testbed(folder: Path, counts: Mapping[Split, int], seed: int = 0) -> None:
    """As `activerec dataset meshes` expects. An object does not depend on the counts."""
    labels = list(COLOURS)
    for index, label in enumerate(labels):
        for split, count in counts.items():
            (folder / label / split).mkdir(parents=True)
            for number in range(count):
                rng = np.random.default_rng([seed, index, _SPLITS.index(split), number])
                # Every second badge is right, and the others take the wrong colours in turn.
                wrong_by = number % 2 * (1 + number // 2 % (len(labels) - 1))
                badge = labels[(index + wrong_by) % len(labels)]
                mesh = lantern(COLOURS[label], COLOURS[badge], rng)
                mesh.export(folder / label / split / f"{label}_{number:04}.ply")


def lantern(lamp: ArrayLike, badge: ArrayLike, rng: np.random.Generator) -> trimesh.Trimesh:
    """A body of random shape and tint, from -1 to 1 along X."""
    mouth, waist, tail = rng.uniform([0.55, 0.45, 0.1], [0.7, 0.65, 0.25])
    socket, middle = rng.uniform([0.38, -0.3], [0.44, 0.0])
    floor, sides = 1 - _SOCKET_DEPTH * socket, int(rng.integers(6, 11))
    tint = rng.uniform(0.88, 1, 3) * rng.uniform(0.85, 1)
    outside = [(0, -1), (tail, -1), (waist, middle), (mouth, 0.5), (mouth, 1)]
    body = _turned(
        [*outside, (socket, 1), (socket, floor), (0, floor)],
        [*np.outer([80, 110, 170, 230, 230], tint), _SOCKET, lamp],
        sides,
    )
    pitch, roll = rng.uniform(-_MOST_PITCH, _MOST_PITCH), rng.uniform(0, 2 * np.pi)
    body.apply_transform(
        rotation_matrix(np.pi / 2 + pitch, (0, 1, 0)) @ rotation_matrix(roll, (0, 0, 1))
    )
    width, height, along = rng.uniform([0.3, 0.9, -0.25], [0.36, 1.0, 0.0])
    rim, dish = width + 0.05, height - 0.5 * width
    turret = _turned(
        [(rim, 0.3), (rim, height), (width, height), (width, dish), (0, dish)],
        [*np.outer([170, 200, 200], tint), badge],
        sides=4,
    )
    turret.apply_transform(translation_matrix((along, 0, 0)) @ rotation_matrix(roll, (0, 0, 1)))
    return trimesh.util.concatenate([body, turret])


def _turned(
    profile: list[tuple[float, float]], colours: list[ArrayLike], sides: int
) -> trimesh.Trimesh:
    """Revolves (radius, height) points about Z, with a colour for each stretch between two."""
    bands = []
    for start, end, colour in zip(profile[:-1], profile[1:], colours, strict=True):
        band = creation.revolve([start, end], sections=sides, process=False)
        band.visual.face_colors = np.asarray(colour).astype(np.uint8)
        bands.append(band)
    return trimesh.util.concatenate(bands)
