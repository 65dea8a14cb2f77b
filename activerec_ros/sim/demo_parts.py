"""The demo's parts: families whose members differ only where one has to go and look.

Mugs differ in the mark on one side, connectors in the pins inside the shroud, and bolts in the
drive in the head. Lengths are in millimetres, with Z up.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trimesh
from trimesh import creation
from trimesh.transformations import rotation_matrix, translation_matrix

Colour = tuple[int, int, int]
_GLAZE, _INK = (90, 165, 225), (215, 40, 45)
_PLASTIC, _RECESS, _GOLD = (70, 175, 110), (30, 45, 38), (255, 205, 70)
_STEEL, _SHADOW = (195, 200, 210), (35, 35, 45)
_MUG_RADIUS = 34
_Z_TO_X = rotation_matrix(np.pi / 2, (0, 1, 0))


def write_demo_parts(folder: Path) -> None:
    """One folder per class, as `activerec dataset meshes` expects."""
    for name, pieces in _parts():
        (folder / name).mkdir(parents=True)
        trimesh.util.concatenate(pieces).export(folder / name / f"{name}.ply")


def _parts() -> Iterator[tuple[str, list[trimesh.Trimesh]]]:
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    heart = np.column_stack(
        [16 * np.sin(turn) ** 3, np.cos(np.outer(turn, [1, 2, 3, 4])) @ [13, -5, -2, -1] + 2]
    )
    for name, outline in {
        "star": _polygon(10, 19, 8),
        "heart": heart[::-1],
        "diamond": _polygon(4, 19, 12),
        "cross": _cross(17, 5),
    }.items():
        yield f"mug_{name}", _mug(outline)
    for columns, rows in [(2, 1), (3, 1), (2, 2), (3, 2)]:
        yield f"connector_{columns * rows}_pin", _connector(columns, rows)
    for name, outline in {
        "hex": _polygon(6, 13, 13),
        "phillips": _cross(17, 3.5),
        "slotted": np.array([(20, -3.5), (20, 3.5), (-20, 3.5), (-20, -3.5)]),
        "torx": _polygon(12, 16, 8),
    }.items():
        yield f"bolt_{name}", _bolt(outline)


def _mug(mark: np.ndarray) -> list[trimesh.Trimesh]:
    outer, inner = _MUG_RADIUS, _MUG_RADIUS - 4
    cup = creation.revolve(
        [(0, -36), (outer, -36), (outer, 36), (inner, 36), (inner, -31), (0, -31)], sections=28
    )
    arc = np.column_stack([19 + 4 * _polygon(6, 1, 1)[:, 0], 4 * _polygon(6, 1, 1)[:, 1]])
    handle = creation.revolve([*arc, arc[0]], angle=np.pi, sections=8)
    handle.apply_transform(rotation_matrix(np.pi / 2, (0, 1, 0))).apply_translation(
        (0, outer - 2, 0)
    )
    decal = _decal(mark).subdivide()
    angle, height = decal.vertices[:, 0] / outer, decal.vertices[:, 1]
    decal.vertices = np.column_stack(
        [(outer + 0.6) * np.cos(angle), (outer + 0.6) * np.sin(angle), height]
    )
    return [_painted(cup, _GLAZE), _painted(handle, _GLAZE), _painted(decal, _INK)]


def _connector(columns: int, rows: int) -> list[trimesh.Trimesh]:
    housing = [
        _box((36, 60, 42), (-6, 0, 0)),
        *(_box((16, 60, 3), (20, 0, z)) for z in (-19.5, 19.5)),
        *(_box((16, 3, 36), (20, y, 0)) for y in (-28.5, 28.5)),
        _box((26, 14, 5), (10, 0, 23.5)),
    ]
    cable = creation.cylinder(
        9, 22, sections=12, transform=translation_matrix((-35, 0, 0)) @ _Z_TO_X
    )
    pins = [
        _box((9, 6, 6), (17, 17 * (column - (columns - 1) / 2), 17 * (row - (rows - 1) / 2)))
        for column in range(columns)
        for row in range(rows)
    ]
    return [
        *(_painted(piece, _PLASTIC) for piece in housing),
        *(_painted(piece, _RECESS) for piece in (cable, _box((1, 54, 36), (12.5, 0, 0)))),
        *(_painted(pin, _GOLD) for pin in pins),
    ]


def _bolt(drive: np.ndarray) -> list[trimesh.Trimesh]:
    thread = [(14 - 3 * (i % 2), z) for i, z in enumerate(np.linspace(-42, 18, 17))]
    body = creation.revolve([(0, -42), *thread, (27, 18), (27, 36), (24, 40), (0, 40)], sections=20)
    return [
        _painted(body, _STEEL),
        _painted(_decal(drive).apply_translation((0, 0, 40.3)), _SHADOW),
    ]


def _polygon(corners: int, outer: float, inner: float) -> np.ndarray:
    angles = np.pi / 2 + np.linspace(0, 2 * np.pi, corners, endpoint=False)
    radii = np.where(np.arange(corners) % 2, inner, outer)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _cross(length: float, width: float) -> np.ndarray:
    arm = np.array([length - 1j * width, length + 1j * width, width + 1j * width])
    points = np.concatenate([arm * 1j**turns for turns in range(4)])
    return np.column_stack([points.real, points.imag])


def _decal(outline: np.ndarray) -> trimesh.Trimesh:
    """A flat fan of triangles; every corner of the outline must be in sight of the origin."""
    count = len(outline)
    vertices = np.pad([*outline, (0, 0)], ((0, 0), (0, 1)))
    return trimesh.Trimesh(vertices, [(count, i, (i + 1) % count) for i in range(count)])


def _box(extents: tuple[float, ...], centre: tuple[float, ...]) -> trimesh.Trimesh:
    return creation.box(extents, translation_matrix(centre))


def _painted(piece: trimesh.Trimesh, colour: Colour) -> trimesh.Trimesh:
    piece.visual.face_colors = colour
    return piece
