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

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.placement import Placement
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.rig import Rig
from activerec_ros.data.mesh_sizes import Scale, common_radius, true_radius
from activerec_ros.data.splits import plan_splits
from activerec_ros.data.store import Sample, StoreManifest, StoreWriter, require_new_or_unfinished
from activerec_ros.data.workers import map_in_order
from activerec_ros.sim.catalog import MeshFile, find_meshes
from activerec_ros.sim.meshes import UpAxis, load_mesh
from activerec_ros.sim.renderer import Renderer, framed_radius_mm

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
    unit: str = "mm"
    """Of the meshes; it matters only if the rig gives its camera's distance."""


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
    require_new_or_unfinished(out, job)
    files, radius, skipped = _measure(files, settings)
    layout, axes = distinct_pictures(ViewGrid(settings.rig))
    manifest = StoreManifest(
        job=job, rig=settings.rig, size=settings.size, radius=radius, layout=layout
    )
    render = partial(_render, settings=settings, radius=radius, axes=axes)
    with closing(StoreWriter(out, manifest)) as writer:
        tasks = list(_tasks(files, settings, done=Counter(s.object for s in writer.samples)))
        if done := len(writer.samples):
            log.info("Resuming after %d samples.", done)
        total = done + sum(len(samples) for _, samples in tasks)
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


def _measure(
    files: list[MeshFile], settings: RenderSettings
) -> tuple[list[MeshFile], float | None, list[str]]:
    """The meshes to render, the length that fills a picture, and those found to be unreadable."""
    scale, framed = settings.scale, framed_radius_mm(settings.rig.camera)
    categories = scale == "auto" and not framed and all(f.from_category_set for f in files)
    if scale == "normalize" or categories:
        log.info("Each mesh fills the picture.")
        return files, None, []
    results = list(zip(files, map_in_order(_radius, files), strict=True))
    radii = {file: radius for file, radius in results if not isinstance(radius, InputError)}
    skipped = [str(error) for _, error in results if isinstance(error, InputError)]
    if not radii:
        raise InputError(f"no mesh could be read. {skipped[0]}")
    if framed:
        return list(radii), true_radius(framed, max(radii.values()), settings.unit), skipped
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
