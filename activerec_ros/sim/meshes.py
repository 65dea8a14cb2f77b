"""Reads a mesh file into flat-shaded surfaces: Z up, and centred on its bounding box."""

import io
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from activerec_ros.core.errors import InputError
from activerec_ros.sim.catalog import UpAxis

MAX_FILE_BYTES = 1 << 30
GREY = (0.85, 0.85, 0.85)
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_PALETTE_LEVELS = 32


@dataclass(frozen=True)
class Surface:
    """Triangles of one material."""

    triangles: np.ndarray
    """(F, 3, 3)"""
    colour: tuple[float, ...] = GREY
    texture: Image.Image | None = None
    uv: np.ndarray | None = None
    """(F, 3, 2)"""
    closed: bool = False
    """A solid whose faces all point outwards, so that no back face can ever be seen."""


@dataclass(frozen=True)
class Mesh:
    surfaces: list[Surface]
    radius: float
    """Of the bounding sphere, in the file's unit."""


def load_mesh(path: Path, up: UpAxis = "z") -> Mesh:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than 1 GiB: export it with fewer faces")
    try:
        parts = [
            p for p in _read_scene(path).dump() if isinstance(p, trimesh.Trimesh) and len(p.faces)
        ]
        surfaces = [_surface(part) for part in parts]
    except Exception as error:  # trimesh's readers raise whatever a broken file trips over
        raise InputError(
            f"{path} cannot be read as a mesh ({type(error).__name__}: {error})"
        ) from None
    if not surfaces:
        raise InputError(f"{path} holds no faces")
    points = np.concatenate([surface.triangles.reshape(-1, 3) for surface in surfaces])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    radius = float(np.linalg.norm(points - centre, axis=1).max())
    if not 0 < radius < np.inf:
        raise InputError(f"{path} has no size, or coordinates that are not numbers")
    upright = _Y_UP_TO_Z_UP if up == "y" else np.eye(3)
    return Mesh([replace(s, triangles=(s.triangles - centre) @ upright) for s in surfaces], radius)


def _read_scene(path: Path) -> trimesh.Scene:
    kind = path.suffix.lower()[1:]
    content = path.read_bytes()
    if kind == "off":  # ModelNet40 glues the counts to the header
        content = re.sub(rb"^OFF(?=\d)", b"OFF\n", content)
    if kind in ("step", "stp"):
        scene = trimesh.load_scene(io.BytesIO(content), "step", process=False)
        return scene.apply_scale(1000)  # it comes in metres, whatever the file's own unit
    # ShapeNet keeps its textures outside the mesh's own folder.
    resolver = trimesh.resolvers.FilePathResolver(str(path), allow_anywhere=True)
    return trimesh.load_scene(io.BytesIO(content), kind, resolver=resolver, process=False)


def _surface(part: trimesh.Trimesh) -> Surface:
    plain = Surface(np.array(part.triangles), closed=_is_closed(part))
    visual: Any = part.visual
    if visual.kind in ("face", "vertex"):
        return _with_palette(plain, visual.face_colors[:, :3])
    if visual.kind != "texture":
        return plain
    material = visual.material
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        image, tint = material.baseColorTexture, material.baseColorFactor
    else:
        # trimesh invents a dark material, and a 2x2 image, where the file names none.
        image, tint = material.image, material.diffuse
        image = None if image is not None and image.size == (2, 2) else image
        tint = None if (tint == trimesh.visual.DEFAULT_COLOR).all() else tint
    if image is not None and visual.uv is not None:
        texture = image.convert("RGB")
        texture.thumbnail((512, 512))
        return replace(plain, colour=(1, 1, 1), texture=texture, uv=visual.uv[part.faces])
    return plain if tint is None else replace(plain, colour=tuple(tint[:3] / 255))


def _with_palette(surface: Surface, colours: np.ndarray) -> Surface:
    """PyBullet has no face colours, so each face points at one texel of a strip."""
    step = 256 // _PALETTE_LEVELS
    palette, index = np.unique(colours // step * step + step // 2, axis=0, return_inverse=True)
    uv = np.full((len(colours), 3, 2), 0.5)
    uv[..., 0] = (index.reshape(-1, 1) + 0.5) / len(palette)
    return replace(surface, colour=(1, 1, 1), texture=Image.fromarray(palette[None]), uv=uv)


def _is_closed(part: trimesh.Trimesh) -> bool:
    solid = trimesh.Trimesh(part.vertices, part.faces)
    if not (solid.is_watertight and solid.is_winding_consistent):
        return False
    # Each shell is judged alone: an inside-out one would vanish behind a larger, correct one.
    shells = trimesh.graph.connected_component_labels(solid.face_adjacency, len(solid.faces))
    return bool((np.bincount(shells, np.linalg.det(solid.triangles)) > 0).all())
