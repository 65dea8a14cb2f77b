"""Makes a view store of existing photographs."""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median, median_low

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.listing import Split
from activerec_ros.core.preprocess import crop_window
from activerec_ros.core.rig import Crop, Rig
from activerec_ros.data.photo_grid import Angles, arrange
from activerec_ros.data.photo_listing import Photo, Shoot
from activerec_ros.data.photo_reader import PhotoReader
from activerec_ros.data.store import (
    PART_SIZE,
    SMALLEST_SIZE,
    Sample,
    StoreManifest,
    split_of_placement,
)
from activerec_ros.data.store_writer import StoreWriter, require_new_or_unfinished

_JOB = "photographs"
_TEST_SHARE, _VALIDATION_SHARE = 0.2, 0.15
_OBJECTS_TO_SPARE_TEST, _OBJECTS_TO_SPARE_VALIDATION = 3, 12
_OBJECTS_OF_A_CATEGORY, _CATEGORY_SIZE = 4, 128


def import_photos(
    photos: list[Photo],
    out: Path,
    rig: Rig | None,
    size: int | None = None,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
    bits: int | None = None,
) -> list[str]:
    """Returns a message for whatever was left out."""
    require_new_or_unfinished(out, _JOB)
    rig, shoots = arrange(photos, rig)
    skipped = []
    used = ([*files.views, *files.between.values()] for files in shoots.values())
    if unused := {photo.path for photo in photos}.difference(*used):
        skipped.append(f"{len(unused)} pictures are of no common view, such as {min(unused)}")
    whole = {}
    for shoot, files in shoots.items():
        if None in files.views:
            azimuth, elevation = rig.views.angles[files.views.index(None)]
            skipped.append(f"{shoot.object} lacks azimuth {azimuth:g}, elevation {elevation:g}")
        else:
            whole[shoot] = [*filter(None, files.views), *files.between.values()]
    if not whole:
        raise InputError(f"no object has every view. {skipped[-1]}")
    reader = PhotoReader((file for files in whole.values() for file in files), bits)
    size = size or _default_size(
        list(whole), [h.shape for h in reader.headers.values()], rig.camera.crop
    )
    manifest = StoreManifest.for_photographs(rig, size, _JOB)
    with closing(StoreWriter(out, manifest)) as writer:
        writer.manifest = manifest  # an interrupted import starts over
        for done, (shoot, split) in enumerate(_splits(list(whole), seed).items()):
            sample = Sample(label=shoot.label, object=shoot.object, split=split, source="photo")
            try:
                pictures = reader.shoot(whole[shoot], size, rig.camera.crop)
                errors = _add(writer, sample, pictures, list(shoots[shoot].between))
            except InputError as error:
                errors = [error]
            skipped += [f"{shoot.object}: {error}" for error in errors]
            progress((done + 1) / len(whole))
        if not writer.samples:
            writer.discard()
            raise InputError(f"no object could be read. {skipped[-1]}")
        writer.commit(complete=True)
    return skipped


def _add(
    writer: StoreWriter,
    sample: Sample,
    pictures: list[np.ndarray | InputError],
    between: list[Angles],
) -> list[InputError]:
    """`pictures` has the views first. It returns the errors of those between, and raises others."""
    views = len(writer.manifest.layout)
    errors = {n: error for n, error in enumerate(pictures) if isinstance(error, InputError)}
    if errors and min(errors) < views:
        raise errors[min(errors)]
    angles = tuple(pair for n, pair in enumerate(between, views) if n not in errors)
    read = np.array([picture for n, picture in enumerate(pictures) if n not in errors])
    writer.add(sample.model_copy(update={"between": angles}), read[:views], read[views:])
    return list(errors.values())


def _default_size(shoots: list[Shoot], shapes: list[tuple[int, int]], crop: Crop) -> int:
    """Parts differ in small details, so they get more pixels, if the photographs have them."""
    objects = Counter(label for label, _ in {(shoot.label, shoot.object) for shoot in shoots})
    if median(objects.values()) >= _OBJECTS_OF_A_CATEGORY:
        return _CATEGORY_SIZE
    sides = [rows.stop - rows.start for rows, _ in (crop_window(shape, crop) for shape in shapes)]
    return int(np.clip(median_low(sides or [PART_SIZE]), SMALLEST_SIZE, PART_SIZE))


def _splits(shoots: list[Shoot], seed: int) -> dict[Shoot, Split]:
    """By object, or by placement where a class has too few objects. Given splits are kept."""
    classes, rng = defaultdict(list), np.random.default_rng(seed)
    for shoot in shoots:
        classes[shoot.label].append(shoot)
    splits: dict[Shoot, Split] = {}
    for members in classes.values():
        given = {shoot.split for shoot in members}
        names = sorted({s.object for s in members if s.split in (None, "train")})
        objects: list[str] = rng.permutation(names).tolist()
        held: dict[str, Split] = {}
        if "test" not in given and len(objects) >= _OBJECTS_TO_SPARE_TEST:
            held |= {objects.pop(): "test" for _ in range(round(_TEST_SHARE * len(objects)))}
        if "val" not in given and len(objects) >= _OBJECTS_TO_SPARE_VALIDATION:
            held |= {objects.pop(): "val" for _ in range(round(_VALIDATION_SHARE * len(objects)))}
        placed = Counter[str]()
        for shoot in members:
            own = "train" if held else split_of_placement(placed[shoot.object])
            placed[shoot.object] += 1
            spared = held.get(shoot.object) if shoot.split in (None, "train") else None
            splits[shoot] = spared or shoot.split or own
    return splits
