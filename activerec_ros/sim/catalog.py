"""Lists the meshes in a folder of classes, including the ModelNet and ShapeNetCore layouts."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from activerec_ros.core.listing import ClassFile, find_class_files

UpAxis = Literal["x", "y", "z"]
UpChoice = Literal["auto", "y", "z"]
_SUFFIXES = (".obj", ".stl", ".ply", ".off", ".glb", ".gltf", ".dae", ".3mf", ".step", ".stp")
ASSET_SUFFIXES = (".mtl", ".bin", ".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp")
_SHAPENET = re.compile(r"\d{8}/[^/]+/(models/model_normalized|model)\.obj")
_MODELNET = re.compile(r"([^/]+)/(train|test)/\1_\d+\.off")


@dataclass(frozen=True)
class MeshFile(ClassFile):
    up: UpAxis
    scale: float = 1.0
    """Brings the loaded mesh to the unit of the others."""

    @property
    def from_category_set(self) -> bool:
        """Its size is arbitrary, and says nothing of its class."""
        return bool(_SHAPENET.fullmatch(self.name) or _MODELNET.fullmatch(self.name))


def find_meshes(source: Path, up: UpChoice = "auto") -> list[MeshFile]:
    files = find_class_files(source, _SUFFIXES, "meshes", companions=ASSET_SUFFIXES)
    return [MeshFile(**vars(file), up=_up(file) if up == "auto" else up) for file in files]


def _up(file: ClassFile) -> UpAxis:
    suffix = file.path.suffix.lower()
    if suffix == ".dae":  # COLLADA is Y-up unless its header says otherwise
        with file.path.open("rb") as content:
            header = content.read(1 << 16)
        return "z" if b"Z_UP" in header else "x" if b"X_UP" in header else "y"
    return "y" if suffix in (".glb", ".gltf") or _SHAPENET.fullmatch(file.name) else "z"
