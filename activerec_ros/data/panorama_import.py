"""Cuts equirectangular panoramas into the views of a camera that looks outwards."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.listing import ClassFile, find_class_files
from activerec_ros.core.placement import Placement
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.rig import Rig
from activerec_ros.data.importing import (
    Batch,
    Blocks,
    Destination,
    fill_store,
    fingerprint,
    plan_samples,
)
from activerec_ros.data.picture_files import (
    PICTURE_SUFFIXES,
    brightest_word,
    camera_depth,
    read_picture,
    require_depth,
)
from activerec_ros.data.store import StoreManifest
from activerec_ros.data.store_writer import require_new_or_unfinished

_SUN360_GROUPS = ("indoor", "outdoor")
_OVERSAMPLING = 2
_EXPOSURE_STOPS, _GAMMA = 1.5, 2.2
_ASPECT_TOLERANCE = 0.02


@dataclass(frozen=True)
class PanoramaSettings:
    rig: Rig
    size: int = 64
    placements: int | None = None
    """Of each panorama, each with its own yaw and exposure; None chooses by its class's size."""
    aligned: bool = False
    seed: int = 0
    bits: int | None = None
    """How many of a 16-bit word the camera fills; None works that out."""


def import_panoramas(source: Path, out: Destination, settings: PanoramaSettings) -> list[str]:
    """Returns one message for each picture that was left out."""
    files = find_class_files(source.absolute(), PICTURE_SUFFIXES, "panoramas", _SUN360_GROUPS)
    job = fingerprint(settings, source, (file.path for file in files))
    require_new_or_unfinished(out.folder, job)
    manifest = StoreManifest.for_photographs(settings.rig, settings.size, job, scenes=True)

    def place(rng: np.random.Generator) -> Placement:
        yaw, stops = rng.uniform(0, 2 * np.pi), rng.uniform(-_EXPOSURE_STOPS, _EXPOSURE_STOPS)
        return Placement(yaw=0.0 if settings.aligned else yaw, brightness=2 ** (stops / _GAMMA))

    plan = plan_samples(files, settings.placements, place, settings.seed, "photo")
    brightest = {} if settings.bits else {f.path: brightest_word(f.path) for f in files}
    bits, skipped = settings.bits or camera_depth(brightest.values()), {}
    for path, word in brightest.items():
        try:
            require_depth(word, bits, path)
        except InputError as error:
            skipped[path] = str(error)
    plan = (batch for batch in plan if batch.file.path not in skipped)
    cut = partial(_cut, rig=settings.rig, size=settings.size, bits=bits, job=job)
    return [*skipped.values(), *fill_store(out, manifest, plan, cut)]


def _cut(batch: Batch[ClassFile], rig: Rig, size: int, bits: int, job: str) -> Blocks:
    side = size * _OVERSAMPLING
    panorama = _reduced(batch.file.path, bits, round(side * 180 / rig.camera.field_of_view), job)
    height = len(panorama)
    longitudes, latitudes = _directions(rig.model_dump_json(), side)
    rows = ((0.5 - latitudes / np.pi) * height - 0.5).clip(0, height - 1)
    blocks = []
    for placement in batch.placements:
        exposed = cv2.convertScaleAbs(panorama, alpha=placement.brightness)
        columns = (1 - (longitudes - placement.yaw) / np.pi) * height - 0.5
        frames = (
            cv2.remap(exposed, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            for x, y in zip(columns, rows, strict=True)
        )
        blocks.append([preprocess(frame, size) for frame in frames])
    return Blocks(np.array(blocks))


@lru_cache(1)
def _reduced(path: Path, bits: int, most_rows: int, job: str) -> np.ndarray:
    """Kept for the file's next batch. `job` keeps another import from finding it."""
    panorama = read_picture(path, bits)
    height, width, _ = panorama.shape
    if abs(width / height / 2 - 1) > _ASPECT_TOLERANCE:
        raise InputError(
            f"{path} is {width} by {height} pixels, and a panorama is twice as wide as it is high"
        )
    height = min(height, most_rows)
    return cv2.resize(panorama, (2 * height, height), interpolation=cv2.INTER_AREA)


@lru_cache(1)
def _directions(rig_json: str, side: int) -> tuple[np.ndarray, np.ndarray]:
    """(views, side, side) each: the longitude and the latitude that every pixel looks at."""
    rig = Rig.model_validate_json(rig_json)
    reach = np.tan(np.radians(rig.camera.field_of_view) / 2)
    offsets = reach * ((np.arange(side) + 0.5) * 2 / side - 1)
    across, down = np.meshgrid(offsets, offsets)
    # The camera faces away from the centre, so its right is the opposite of the usual one.
    rays = np.stack([-across, -down, np.ones_like(down)])
    x, y, z = np.einsum("vij,jhw->ivhw", ViewGrid(rig).camera_axes(), rays).astype(np.float32)
    return np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))
