"""Makes a view store of feature arrays that a user has computed."""

from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.features import MOST_FEATURES, FeatureVectors
from activerec_ros.core.listing import ClassFile, find_class_files
from activerec_ros.core.rig import Rig
from activerec_ros.data.importing import (
    Batch,
    Blocks,
    Destination,
    fill_store,
    fingerprint,
    plan_samples,
)
from activerec_ros.data.store import StoreManifest
from activerec_ros.data.store_writer import require_new_or_unfinished

_FILES_THAT_SET_THE_LENGTH = 25


def import_features(source: Path, out: Destination, rig: Rig, seed: int = 0) -> list[str]:
    """Returns one message for each array that was left out."""
    files = find_class_files(source.absolute(), (".npy",), "arrays")
    job = fingerprint((rig, seed), source, (file.path for file in files))
    require_new_or_unfinished(out.folder, job)
    lengths = Counter[int]()
    for file in files[:_FILES_THAT_SET_THE_LENGTH]:
        with suppress(InputError):
            lengths[_read(file.path, rig).shape[1]] += 1
    length = lengths.most_common()[0][0] if lengths else _read(files[0].path, rig).shape[1]
    vectors = FeatureVectors(length)
    manifest = StoreManifest.for_photographs(rig, vectors.side, job, features=length)
    plan = plan_samples(files, 1, lambda _: None, seed)
    return fill_store(out, manifest, plan, partial(_pack, rig=rig, vectors=vectors))


def _pack(batch: Batch[ClassFile], rig: Rig, vectors: FeatureVectors) -> Blocks:
    features = _read(batch.file.path, rig)
    if features.shape[1] != (length := vectors.length):
        raise InputError(f"{batch} has {features.shape[1]} features, and the others have {length}")
    try:
        return Blocks(vectors.pack(features[None]))
    except InputError as error:
        raise InputError(f"{batch}: {error}") from None


def _read(path: Path, rig: Rig) -> np.ndarray:
    """(views, features)"""
    try:
        array = np.lib.format.open_memmap(path, "r")
    except ValueError:
        raise InputError(f"{path} is no array of numbers: write it with numpy.save") from None
    views = len(rig.views.angles)
    shapes = [(views,), (len(rig.views.elevations), rig.views.azimuths)]
    if array.dtype.kind not in "fiu" or array.shape[:-1] not in shapes:
        raise InputError(
            f"{path} has shape {array.shape} of {array.dtype}, and this --rig needs numbers of "
            f"shape ({views}, features) or (elevations, azimuths, features)"
        )
    if not 0 < array.shape[-1] <= MOST_FEATURES:
        raise InputError(f"{path} must have 1 to {MOST_FEATURES} features for each view")
    return array.reshape(views, -1)
