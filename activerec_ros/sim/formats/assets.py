"""Finds the materials, textures and buffers that a mesh file names."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from PIL import Image
from trimesh.resolvers import FilePathResolver

from activerec_ros.core.names import folded

MAX_FILE_BYTES = 1 << 30
_TEXTURE_FOLDERS = ("textures", "images", "maps", "../textures", "../images")


class Assets(FilePathResolver):
    """Exporters write a path as it was on their own machine, which is often Windows.

    Attributes:
        folders: where names start from.
        lost: the names of what could not be found or read.
    """

    def __init__(self, mesh: Path) -> None:
        super().__init__(str(mesh))
        self.folders = [mesh.parent]
        self.lost: list[str] = []

    def find(self, name: str) -> Path | None:
        candidates = (_without_case(folder, parts) for folder, parts in self._places(name))
        files = (path for path in candidates if path and path.is_file())
        return next((path for path in files if path.stat().st_size <= MAX_FILE_BYTES), None)

    def get(self, name: str) -> bytes:
        if path := self.find(name):
            return path.read_bytes()
        self.lost.append(name)
        raise FileNotFoundError(f"{name} is missing")

    def image(self, name: str) -> Image.Image | None:
        try:
            return Image.open(io.BytesIO(self.get(name)))
        except OSError:
            self.lost.append(name)
            return None

    def _places(self, name: str) -> Iterator[tuple[Path, list[str]]]:
        """The whole path, then ever shorter ends of it, then the usual folders."""
        written = name.strip().strip("\"'").removeprefix("file:").replace("\\", "/")
        for text in dict.fromkeys([written, unquote(written)]):
            parts = re.findall("[^/]+", text)
            for start in range(len(parts)):
                yield from ((folder, parts[start:]) for folder in self.folders)
            if text.startswith("/"):
                yield Path("/"), parts
            for usual in _TEXTURE_FOLDERS:
                yield self.folders[0], [*usual.split("/"), *parts[-1:]]


def _without_case(folder: Path, parts: list[str]) -> Path | None:
    """Windows and macOS match names in any case."""
    path: Path | None = folder
    for part in parts:
        if not (path and path.is_dir()):
            return None
        if (path / part).exists():
            path /= part
        else:
            path = min((e for e in path.iterdir() if folded(e.name) == folded(part)), default=None)
    return path
