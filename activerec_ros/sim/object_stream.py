"""The endless series of objects that the simulator puts on the table."""

import logging
import tempfile
from collections.abc import Callable, Generator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from activerec_ros.core.documents import MANIFEST
from activerec_ros.core.errors import InputError
from activerec_ros.sim.catalog import UpChoice, find_meshes
from activerec_ros.sim.demo_parts import write_demo_parts
from activerec_ros.sim.meshes import Mesh, load_mesh

log = logging.getLogger(__name__)


class Item(NamedTuple):
    label: str
    name: str
    subject: Mesh | np.ndarray
    """Or a stored picture of each view."""


ObjectStream = Generator[Item, None, None]


def objects_in(folder: Path, rng: np.random.Generator, up: UpChoice = "auto") -> ObjectStream:
    """Each object once, shuffled, then again. Where there are `test` folders, only those."""
    files = find_meshes(folder, up)
    files = [file for file in files if file.split == "test"] or files
    remarked = set()
    while files:
        for file in [files[i] for i in rng.permutation(len(files))]:
            try:
                mesh = load_mesh(file.path, file.up)
            except InputError as error:
                log.warning("Skipped: %s", error)
                files.remove(file)
            else:
                if mesh.remark and file not in remarked:
                    log.warning(mesh.remark)
                    remarked.add(file)
                yield Item(file.label, file.name, mesh)
    raise InputError(f"no mesh in {folder} could be read")


def demo_objects(rng: np.random.Generator) -> ObjectStream:
    parts = _demo_parts()
    while True:
        yield from (parts[i] for i in rng.permutation(len(parts)))


def mesh_finder(folder: Path | None, up: UpChoice) -> Callable[[str], Mesh | None]:
    """By an item's name. A view store has no meshes."""
    if folder is None:
        return {
            item.name: item.subject for item in _demo_parts() if isinstance(item.subject, Mesh)
        }.get
    if (folder / MANIFEST).exists():
        return lambda name: None
    files = {file.name: file for file in find_meshes(folder, up)}
    return lambda name: load_mesh(files[name].path, files[name].up) if name in files else None


def _demo_parts() -> list[Item]:
    with tempfile.TemporaryDirectory() as folder:
        write_demo_parts(Path(folder))
        return [Item(f.label, f.name, load_mesh(f.path)) for f in find_meshes(Path(folder))]
