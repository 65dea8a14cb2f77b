"""Renders a folder of meshes into a view store, on all cores, resumably."""

import hashlib
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from activerec_ros.core.documents import MANIFEST, read_manifest, require_unused
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.placement import Placement
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.rig import Rig
from activerec_ros.data.mesh_sizes import Scale, common_radius
from activerec_ros.data.splits import plan_splits
from activerec_ros.data.store import Sample, StoreManifest, StoreWriter
from activerec_ros.data.workers import map_in_order
from activerec_ros.sim.catalog import MeshFile, find_meshes
from activerec_ros.sim.meshes import UpAxis, load_mesh
from activerec_ros.sim.renderer import Renderer

log = logging.getLogger(__name__)
_PLACEMENTS_PER_TASK = 10
_COMMIT_SECONDS = 10


@dataclass(frozen=True)
class RenderSettings:
    rig: Rig
    size: int = 64
    placements: int | None = None
    """Of each object; None chooses by the size of its class."""
    aligned: bool = False
    scale: Scale = "auto"
    up: UpAxis | None = None
    seed: int = 0


def import_meshes(
    source: Path,
    out: Path,
    settings: RenderSettings,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[str]:
    """Returns one message for each mesh that was left out."""
    files = find_meshes(source, settings.up)
    listing = [(file.name, file.path.stat().st_size) for file in files]
    job = hashlib.sha256(repr((settings, listing)).encode()).hexdigest()
    unfinished = _unfinished_store(out, job)
    files, radius, skipped = _measure(files, settings.scale)
    layout, axes = distinct_pictures(ViewGrid(settings.rig))
    manifest = unfinished or StoreManifest(
        job=job, rig=settings.rig, size=settings.size, radius=radius, layout=layout
    )
    tasks = list(_tasks(files, settings, done=Counter(s.object for s in manifest.samples)))
    done = len(manifest.samples)
    total = done + sum(len(samples) for _, samples in tasks)
    render = partial(_render, settings=settings, radius=radius, axes=axes)
    with closing(StoreWriter(out, manifest)) as writer:
        committed, stored = time.monotonic(), done
        for (_, samples), blocks in zip(tasks, map_in_order(render, tasks), strict=True):
            if isinstance(blocks, InputError):
                skipped.append(str(blocks))
            else:
                stored += len(samples)
                for sample, block in zip(samples, blocks, strict=True):
                    writer.add(sample, block)
            done += len(samples)
            progress(done, total)
            if time.monotonic() - committed > _COMMIT_SECONDS:
                writer.commit()
                committed = time.monotonic()
        if not stored:
            raise InputError(f"no mesh could be read. {skipped[0]}")
        writer.commit(complete=True)
    return list(dict.fromkeys(skipped))


def distinct_pictures(grid: ViewGrid) -> tuple[list[tuple[int, int]], np.ndarray]:
    """The store's layout, and the camera axes of each picture that has to be rendered."""
    axes = grid.camera_axes()
    rendered: list[np.ndarray] = []
    seen: dict[bytes, tuple[int, int]] = {}
    layout = {}
    for view in np.argsort(axes[:, 2, 1] < -1e-6, kind="stable"):  # upright views first
        right, up, backward = np.rint(axes[view].T * 1e4).astype(int)
        if backward.tobytes() + up.tobytes() not in seen:
            for turns, rolled_up in enumerate((up, right, -up, -right)):
                seen[backward.tobytes() + rolled_up.tobytes()] = len(rendered), turns
            rendered.append(axes[view])
        layout[view] = seen[backward.tobytes() + up.tobytes()]
    return [layout[view] for view in sorted(layout)], np.array(rendered)


def _unfinished_store(out: Path, job: str) -> StoreManifest | None:
    if (out / MANIFEST).is_file():
        manifest = read_manifest(StoreManifest, out)
        if not manifest.complete and manifest.job == job:
            log.info("Resuming after %d samples.", len(manifest.samples))
            return manifest
    require_unused(out)
    return None


def _measure(files: list[MeshFile], scale: Scale) -> tuple[list[MeshFile], float | None, list[str]]:
    """The meshes to render, the length that fills a picture, and those found to be unreadable."""
    if scale == "normalize" or (scale == "auto" and all(f.from_category_set for f in files)):
        log.info("Each mesh fills the picture.")
        return files, None, []
    results = list(zip(files, map_in_order(_radius, files), strict=True))
    radii = {file: radius for file, radius in results if not isinstance(radius, InputError)}
    skipped = [str(error) for _, error in results if isinstance(error, InputError)]
    if not radii:
        raise InputError(f"no mesh could be read. {skipped[0]}")
    radius, reason = common_radius([(file.label, radius) for file, radius in radii.items()], scale)
    log.info(reason)
    return list(radii), radius, skipped


def _radius(file: MeshFile) -> float:
    return load_mesh(file.path).radius


def _tasks(
    files: list[MeshFile], settings: RenderSettings, done: Counter[str]
) -> Iterator[tuple[MeshFile, list[Sample]]]:
    rng = np.random.default_rng(settings.seed)
    plan = plan_splits(files, settings.placements, rng)
    trained = Counter[str]()
    for file in files:
        samples = []
        for split in plan[file.name]:
            source = rng
            if split == "train":
                # Every class trains on the same placements. Those then say nothing of the class,
                # and training can see exactly where two classes differ.
                trained[file.label] += 1
                source = np.random.default_rng([settings.seed, trained[file.label]])
            placement = Placement.random(source, settings.aligned)
            samples.append(
                Sample(label=file.label, object=file.name, split=split, placement=placement)
            )
        for start in range(done[file.name], len(samples), _PLACEMENTS_PER_TASK):
            yield file, samples[start : start + _PLACEMENTS_PER_TASK]


def _render(
    task: tuple[MeshFile, list[Sample]],
    settings: RenderSettings,
    radius: float | None,
    axes: np.ndarray,
) -> np.ndarray:
    file, samples = task
    mesh, size = load_mesh(file.path, file.up), settings.size
    with closing(Renderer(mesh, settings.rig.camera, size, radius)) as renderer:
        placements = [sample.placement or Placement() for sample in samples]
        return np.array(
            [[preprocess(renderer.frame(p, a), size) for a in axes] for p in placements]
        )
