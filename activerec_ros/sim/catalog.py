"""Lists the meshes in a folder of classes, including the ModelNet and ShapeNetCore layouts."""

import re
from dataclasses import dataclass
from pathlib import Path

from activerec_ros.core.errors import InputError
from activerec_ros.sim.meshes import SUFFIXES, UpAxis

_SPLIT_FOLDERS = {"train": "train", "val": "val", "validation": "val", "test": "test"}
_SHAPENET = re.compile(r"\d{8}/[^/]+/(models/model_normalized|model)\.obj")
_MODELNET = re.compile(r"([^/]+)/(train|test)/\1_\d+\.off")


@dataclass(frozen=True)
class MeshFile:
    path: Path
    name: str
    """The path below the source folder."""
    label: str
    split: str | None
    """Where a `train`, `val` or `test` folder names it."""
    up: UpAxis

    @property
    def from_category_set(self) -> bool:
        """Its size is arbitrary, and says nothing of its class."""
        return bool(_SHAPENET.fullmatch(self.name) or _MODELNET.fullmatch(self.name))


def find_meshes(source: Path, up: UpAxis | None = None) -> list[MeshFile]:
    """Split folders may be above or below the classes. A loose file is a class of its own."""
    if not source.is_dir():
        raise InputError(f"{source} is not a folder")
    files = []
    for path in _mesh_paths(source, visited=frozenset()):
        relative = path.relative_to(source)
        folders = relative.parts[:-1]
        splits = [_SPLIT_FOLDERS[f.lower()] for f in folders[:2] if f.lower() in _SPLIT_FOLDERS]
        label = next((f for f in folders if f.lower() not in _SPLIT_FOLDERS), path.stem)
        name = relative.as_posix()
        files.append(
            MeshFile(path, name, label, splits[0] if splits else None, up or _up(path, name))
        )
    if not files:
        raise InputError(
            f"{source} holds no meshes ({', '.join(SUFFIXES)}): it needs a folder per class"
        )
    return files


def _mesh_paths(folder: Path, visited: frozenset[Path]) -> list[Path]:
    paths = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir() and path.resolve() not in visited:
            paths += _mesh_paths(path, visited | {path.resolve()})
        elif path.suffix.lower() in SUFFIXES and path.is_file():
            paths.append(path)
    return paths


def _up(path: Path, name: str) -> UpAxis:
    suffix = path.suffix.lower()
    if suffix == ".dae":  # COLLADA is Y-up unless its header says otherwise
        with path.open("rb") as file:
            return "z" if b"Z_UP" in file.read(1 << 16) else "y"
    return "y" if suffix == ".glb" or _SHAPENET.fullmatch(name) else "z"
