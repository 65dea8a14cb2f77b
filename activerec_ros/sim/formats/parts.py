"""What every format is read into, and how that is taken from a trimesh scene."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import trimesh
from PIL import Image
from trimesh.visual.color import to_rgba

GREY = (0.85, 0.85, 0.85)
"""Of whatever states no colour."""


@dataclass(frozen=True)
class Part:
    """Triangles of one material. Colours are RGB, from 0 to 1."""

    triangles: np.ndarray
    """(F, 3, 3)"""
    colour: np.ndarray | None = None
    """Multiplies the texture, or the colours of the faces."""
    face_colours: np.ndarray | None = None
    """(F, 3)"""
    texture: Image.Image | None = None
    uv: np.ndarray | None = None
    """(F, 3, 2), from the texture's lower left corner."""


@dataclass(frozen=True)
class Model:
    parts: list[Part]
    unit_mm: float | None = None
    """None if the format states no unit."""


def parts_of(scene: trimesh.Scene) -> list[Part]:
    parts = []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        mesh = scene.geometry[name]
        if isinstance(mesh, trimesh.Trimesh) and len(mesh.faces):
            faces = mesh.faces[:, ::-1] if np.linalg.det(transform) < 0 else mesh.faces
            part = Part(trimesh.transform_points(mesh.vertices, transform)[faces])
            parts.append(_painted(part, mesh, faces))
    return parts


def _painted(part: Part, mesh: trimesh.Trimesh, faces: np.ndarray) -> Part:
    visual: Any = mesh.visual
    if visual.kind in ("face", "vertex"):
        return replace(part, face_colours=visual.face_colors[:, :3] / 255)
    if visual.kind != "texture":
        return part
    corners = visual.vertex_attributes.get("color", mesh.vertex_attributes.get("color"))
    if corners is not None:
        part = replace(part, face_colours=to_rgba(corners)[faces, :3].mean(axis=1) / 255)
    material = visual.material
    if isinstance(material, trimesh.visual.material.MultiMaterial):  # a STEP solid's faces
        colours = np.array([each.main_color[:3] / 255 for each in material.materials])
        return replace(part, face_colours=colours[visual.face_materials])
    if isinstance(material, trimesh.visual.material.PBRMaterial):
        image, factor = material.baseColorTexture, material.baseColorFactor
        colour = None if factor is None else factor[:3] / 255
    else:
        # trimesh invents a material and an image, of no format, where the file names none.
        image = material.image if material.image and material.image.format else None
        # Exporters leave anything in Kd beside a texture, black too.
        given = "kd" in material.kwargs and (image is None or visual.uv is None)
        colour = material.diffuse[:3] / 255 if given else None
    if image is None or visual.uv is None:
        return replace(part, colour=colour)
    return replace(part, colour=colour, texture=image, uv=np.asarray(visual.uv)[faces][..., :2])
