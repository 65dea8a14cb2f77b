"""Reads a mesh file into flat-shaded surfaces: Z up, and centred on its bounding box."""

import io
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from activerec_ros.core.errors import InputError
from activerec_ros.sim.catalog import UpAxis
from activerec_ros.sim.formats.assets import MAX_FILE_BYTES, Assets
from activerec_ros.sim.formats.dae import read_dae
from activerec_ros.sim.formats.gltf import read_gltf
from activerec_ros.sim.formats.obj import read_obj
from activerec_ros.sim.formats.off import read_off
from activerec_ros.sim.formats.parts import GREY, Model, Part, parts_of
from activerec_ros.sim.formats.threemf import read_3mf

_TO_Z_UP = {
    "x": np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]),
    "y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "z": np.eye(3),
}
_READERS = {
    "obj": read_obj,
    "gltf": read_gltf,
    "glb": read_gltf,
    "dae": read_dae,
    "off": read_off,
    "3mf": read_3mf,
}
_FAR_TOO_LARGE = 3
_PALETTE_LEVELS, _TEXTURE_SIDE = 32, 512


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
    """Lengths are in millimetres if the file states its unit, and as they were written if not."""

    surfaces: list[Surface]
    radius: float
    """Of the bounding sphere."""
    unit_mm: float | None = None
    """The unit that the file states."""
    remark: str = ""
    """For the user, if materials or textures were lost."""

    def framed_by(self, radius: float | None) -> float:
        """A store's or a bundle's `radius`, as a length of this mesh; None is its own.

        Those of version 1 have it in the file's unit, as have meshes that state a wrong one.
        """
        if radius and self.unit_mm and self.radius > _FAR_TOO_LARGE * radius:
            in_file_unit = radius * self.unit_mm
            return in_file_unit if self.radius <= _FAR_TOO_LARGE * in_file_unit else radius
        return radius or self.radius


def load_mesh(path: Path, up: UpAxis = "z") -> Mesh:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than 1 GiB: export it with fewer faces")
    assets = Assets(path)
    try:
        model = _read(path, assets)
        textures = {id(p.texture): p.texture for p in model.parts if p.texture is not None}
        reduced = {key: _reduced(texture) for key, texture in textures.items()}
        surfaces = [_surface(part, reduced.get(id(part.texture))) for part in model.parts]
    except Exception as error:  # the readers raise whatever a broken file trips over
        raise InputError(
            f"{path} cannot be read as a mesh ({type(error).__name__}: {error})"
        ) from None
    if not surfaces:
        raise InputError(f"{path} holds no faces")
    points = np.concatenate([surface.triangles.reshape(-1, 3) for surface in surfaces])
    centre, scale = (points.min(axis=0) + points.max(axis=0)) / 2, model.unit_mm or 1
    radius = scale * float(np.linalg.norm(points - centre, axis=1).max())
    if not 0 < radius < np.inf:
        raise InputError(f"{path} has no size, or coordinates that are not numbers")
    upright = scale * _TO_Z_UP[up]
    surfaces = [replace(s, triangles=(s.triangles - centre) @ upright) for s in surfaces]
    lost = ", ".join(dict.fromkeys(assets.lost))
    remark = lost and f"{path} is drawn without what is missing or unreadable: {lost}."
    return Mesh(surfaces, radius, model.unit_mm, remark)


def _read(path: Path, assets: Assets) -> Model:
    kind, content = path.suffix.lower()[1:], path.read_bytes()
    if kind in _READERS:
        return _READERS[kind](content, assets)
    scene = trimesh.load_scene(io.BytesIO(content), kind, resolver=assets, process=False)
    if kind in ("step", "stp"):  # it comes in metres, whatever the file's own unit
        return Model(parts_of(scene.apply_scale(1000)), unit_mm=1.0)
    return Model(parts_of(scene))


def _reduced(texture: Image.Image) -> Image.Image:
    if texture.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them
        texture = Image.fromarray((np.asarray(texture) >> 8).astype(np.uint8))
    texture = texture.convert("RGB")
    texture.thumbnail((_TEXTURE_SIDE, _TEXTURE_SIDE))
    return texture


def _surface(part: Part, texture: Image.Image | None) -> Surface:
    plain = Surface(part.triangles, closed=_is_closed(part.triangles))
    tint = (1.0, 1.0, 1.0) if part.colour is None else tuple(part.colour.tolist())
    if texture is not None:
        return replace(plain, colour=tint, texture=texture, uv=part.uv)
    if part.face_colours is not None:
        return _with_palette(plain, np.rint(255 * (part.face_colours * tint).clip(0, 1)))
    return plain if part.colour is None else replace(plain, colour=tint)


def _with_palette(surface: Surface, colours: np.ndarray) -> Surface:
    """PyBullet has no face colours, so each face points at one texel of a strip."""
    step = 256 // _PALETTE_LEVELS
    levels = colours.astype(np.uint8) // step * step + step // 2
    palette, index = np.unique(levels, axis=0, return_inverse=True)
    uv = np.full((len(colours), 3, 2), 0.5)
    uv[..., 0] = (index.reshape(-1, 1) + 0.5) / len(palette)
    return replace(surface, colour=(1, 1, 1), texture=Image.fromarray(palette[None]), uv=uv)


def _is_closed(triangles: np.ndarray) -> bool:
    solid = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles))
    if not (solid.is_watertight and solid.is_winding_consistent):
        return False
    # Each shell is judged alone: an inside-out one would vanish behind a larger, correct one.
    shells = trimesh.graph.connected_component_labels(solid.face_adjacency, len(solid.faces))
    return bool((np.bincount(shells, np.linalg.det(solid.triangles)) > 0).all())
