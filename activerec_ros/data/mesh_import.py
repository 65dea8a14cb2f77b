"""Renders a folder of meshes into a view store. Only the workers load trimesh and PyBullet."""

import logging
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.listing import walk
from activerec_ros.core.placement import Placement, framed_radius_mm
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.rig import Camera, Rig
from activerec_ros.data.importing import (
    Batch,
    Blocks,
    Destination,
    fill_store,
    fingerprint,
    plan_samples,
)
from activerec_ros.data.mesh_sizes import Scale, Size, common_radius, common_unit, true_radius
from activerec_ros.data.splits import SAMPLES_PER_CLASS
from activerec_ros.data.store import PART_SIZE, StoreManifest
from activerec_ros.data.store_writer import require_new_or_unfinished
from activerec_ros.data.workers import Workers
from activerec_ros.sim.catalog import ASSET_SUFFIXES, MeshFile, UpChoice, find_meshes

log = logging.getLogger(__name__)
_SIZE = 64
_BLANK = 250
"""A sample with no darker pixel shows only the white background."""
_SAMPLES_PER_CLASS_TO_VERIFY = 16


@dataclass(frozen=True)
class RenderSettings:
    rig: Rig
    size: int | None = None
    """None chooses by whether the store will teach a verifier."""
    placements: int | None = None
    """Of each object; None chooses by the size of its class."""
    aligned: bool = False
    scale: Scale = "auto"
    up: UpChoice = "auto"
    seed: int = 0
    unit: str = "mm"
    """Of the meshes that state none."""


def import_meshes(source: Path, out: Destination, settings: RenderSettings) -> list[str]:
    """Returns one message for each mesh that was left out."""
    files = find_meshes(source.absolute(), settings.up)
    assets = (
        path
        for path in walk(source.absolute())
        if path.suffix.lower() in ASSET_SUFFIXES and path.parent.resolve() != out.folder.resolve()
    )
    job = fingerprint(settings, source, chain((file.path for file in files), assets))
    require_new_or_unfinished(out.folder, job)
    files, radius, skipped = _measure(files, settings, out.workers)
    layout, axes = distinct_pictures(ViewGrid(settings.rig))
    # A verifier needs few renders, in fine detail.
    single_parts = len({file.label for file in files}) == len(files)
    on_a_turntable = np.ptp(ViewGrid(settings.rig).angles[:, 1]) == 0
    verified = settings.rig.camera.distance_mm is not None or (single_parts and on_a_turntable)
    size = settings.size or (PART_SIZE if verified else _SIZE)
    per_class = _SAMPLES_PER_CLASS_TO_VERIFY if verified else SAMPLES_PER_CLASS
    manifest = StoreManifest(job=job, rig=settings.rig, size=size, radius=radius, layout=layout)
    place = partial(Placement.random, aligned=settings.aligned)
    plan = plan_samples(files, settings.placements, place, settings.seed, per_class=per_class)
    render = partial(_render, camera=settings.rig.camera, size=size, radius=radius, axes=axes)
    return skipped + fill_store(out, manifest, plan, render)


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
    files: list[MeshFile], settings: RenderSettings, workers: Workers
) -> tuple[list[MeshFile], float | None, list[str]]:
    """The meshes to render, the length that fills a picture, and those found to be unreadable."""
    scale, framed = settings.scale, framed_radius_mm(settings.rig.camera)
    categories = scale == "auto" and not framed and all(f.from_category_set for f in files)
    if scale == "normalize" or categories:
        log.info("Each mesh fills the picture.")
        return files, None, []
    results = list(zip(files, workers.map(_size, [file.path for file in files]), strict=True))
    sizes = {file: size for file, size in results if not isinstance(size, InputError)}
    skipped = [str(error) for _, error in results if isinstance(error, InputError)]
    if not sizes:
        raise InputError(f"no mesh could be read. {skipped[0]}")
    unit, scales = common_unit(sizes, settings.unit, framed)
    radii = {replace(f, scale=scales[f]): scales[f] * size.radius for f, size in sizes.items()}
    if framed:
        return list(radii), true_radius(framed, max(radii.values()), unit), skipped
    radius, reason = common_radius([(file.label, radius) for file, radius in radii.items()], scale)
    log.info(reason)
    return list(radii), radius, skipped


def _size(path: Path) -> Size:
    from activerec_ros.sim.meshes import load_mesh

    mesh = load_mesh(path)
    return Size(mesh.radius, mesh.unit_mm)


def _render(
    batch: Batch[MeshFile], camera: Camera, size: int, radius: float | None, axes: np.ndarray
) -> Blocks:
    from activerec_ros.sim.meshes import load_mesh
    from activerec_ros.sim.renderer import Renderer

    mesh = load_mesh(batch.file.path, batch.file.up)
    with closing(Renderer(mesh, camera, size, radius and radius / batch.file.scale)) as renderer:
        blocks = np.array(
            [[preprocess(renderer.frame(p, a), size) for a in axes] for p in batch.placements]
        )
    if (blocks.reshape(len(blocks), -1).min(axis=1) > _BLANK).any():
        raise InputError(
            f"{batch} shows in no view: it is too small, too thin or out of the picture. Check its "
            "unit, and --scale"
        )
    return Blocks(blocks, mesh.remark)
