"""Looks into a view store, and corrects it. No edit deletes a picture."""

import logging
import operator
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from activerec_ros.core.documents import read_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.listing import Split
from activerec_ros.core.names import composed
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.rig import Rig
from activerec_ros.data.duplicates import SampleIndex
from activerec_ros.data.episode_log import LoggedEpisode
from activerec_ros.data.picture_files import read_picture
from activerec_ros.data.store import Sample, ViewStore
from activerec_ros.data.store_writer import StoreWriter

log = logging.getLogger(__name__)
_THUMBNAIL, _SHEET_VIEWS, _SHEET_SAMPLES = 96, 16, 200
Names = Sequence[str | int]


def choose(samples: Sequence[Sample], names: Names) -> list[int]:
    """Each name is a class, or else a sample's number."""
    chosen = [name for name in names if isinstance(name, int)]
    for name in (composed(name) for name in names if isinstance(name, str)):
        members = [number for number, sample in enumerate(samples) if sample.label == name]
        number = name.removeprefix("#")
        if not members and not (number.isdecimal() and int(number) < len(samples)):
            raise InputError(f"{name!r} is no class, and no number from 0 to {len(samples) - 1}")
        chosen += members or [int(number)]
    return chosen


def contact_sheet(store: ViewStore, samples: Sequence[int]) -> np.ndarray:
    """A row of views for each sample, with its number."""
    if len(samples) > _SHEET_SAMPLES:
        raise InputError(f"a sheet holds {_SHEET_SAMPLES} samples: name some classes or numbers")
    views = np.unique(np.linspace(0, store.grid.views - 1, _SHEET_VIEWS).round().astype(int))
    rows = []
    for sample in samples:
        title = np.full((_THUMBNAIL, _THUMBNAIL, 3), 255, np.uint8)
        cv2.putText(title, str(sample), (8, 56), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 2)
        rows.append(
            np.hstack([title, *(preprocess(p, _THUMBNAIL) for p in store.pictures(sample, views))])
        )
    return np.vstack(rows)


def relabel(folder: Path, names: Sequence[str], label: str) -> int:
    return _change(folder, names, lambda sample: sample.relabelled(label))


def remove(folder: Path, names: Names) -> int:
    def removed(sample: Sample) -> Sample:
        if sample.split == "removed":
            return sample
        return sample.model_copy(update={"split": "removed", "former_split": sample.split})

    return _change(folder, names, removed)


def restore(folder: Path, names: Names, unrecorded: Split | None = None) -> int:
    """Each goes back to its former split, or to `unrecorded` if the store does not know that."""

    def restored(sample: Sample) -> Sample:
        if sample.split != "removed":
            return sample
        split = sample.former_split or ("train" if sample.views else unrecorded)
        if not split:
            raise InputError(
                f"an earlier release removed {sample.object} without noting its split: give it "
                "with --split train, val or test, since training on a test sample spoils scores"
            )
        return sample.model_copy(update={"split": split, "former_split": None})

    return _change(folder, names, restored)


def _change(folder: Path, names: Names, edit: Callable[[Sample], Sample]) -> int:
    """Returns how many samples changed."""
    with closing(_open(folder)) as writer:
        for number in choose(writer.samples, names):
            writer.samples[number] = edit(writer.samples[number])
        changed = sum(map(operator.ne, writer.samples, writer.manifest.samples))
        writer.commit(complete=True)
    return changed


def add_store(folder: Path, source: ViewStore) -> int:
    """Returns how many samples were new."""
    if source.folder.resolve() == folder.resolve():
        raise InputError("a store cannot be added to itself")
    with closing(_open(folder)) as writer:
        writer.require_rig(source.manifest.rig, source.manifest.size, source.folder)
        store = ViewStore(folder)
        _require_same_kind(store, source)
        known = SampleIndex(store)
        for number, sample in enumerate(source.samples):
            if sample.split == "removed":
                continue
            block = source.pictures(number, np.arange(source.grid.views))
            if (twin := known.find(sample, block)) is None:
                writer.add(sample, block, source.between(number))
            elif (ours := store.samples[twin]).label != sample.label or ours.split != sample.split:
                log.warning(
                    "Sample %d (%s, %s) is here already as %d (%s, %s), and stays so.",
                    *(number, sample.label, sample.split, twin, ours.label, ours.split),
                )
        writer.commit(complete=True)
        return len(writer.samples) - len(store.samples)


def _require_same_kind(store: ViewStore, source: ViewStore) -> None:
    ours, theirs = store.manifest, source.manifest
    if (ours.scenes, ours.features) != (theirs.scenes, theirs.features):
        raise InputError(
            f"{store.folder} and {source.folder} hold different kinds of data: objects, scenes and "
            "features of each length need stores of their own"
        )
    rendered = all(any(s.source == "render" for s in m.samples) for m in (ours, theirs))
    if rendered and ours.radius != theirs.radius and not ours.rig.camera.distance_mm:
        log.warning(
            "The renders of %s are at another scale: render all meshes at once if size matters.",
            source.folder,
        )


class Glimpse(NamedTuple):
    """A logged episode, as a sample."""

    sample: Sample
    block: np.ndarray
    looks: list[tuple[int, np.ndarray]]
    """Each view with its picture, in the order seen."""
    rig: Rig


def read_episode(source: Path, label: str) -> Glimpse:
    logged = read_manifest(LoggedEpisode, source)
    grid, views = ViewGrid(logged.rig), [look.view for look in logged.looks]
    if not views or max(views) >= grid.views:
        raise InputError(f"{source} holds no views of its rig")
    files = [source / f"{number + 1}.png" for number in range(len(views))]
    pictures = np.array([read_picture(file) for file in files])
    directions = grid.directions
    nearest = (directions @ directions[views].T).argmax(axis=1)
    nearest[views] = np.arange(len(views))
    name, seen = f"episode {logged.episode}", tuple(sorted(set(views)))
    sample = Sample(label=composed(label), object=name, split="train", source="capture", views=seen)
    return Glimpse(sample, pictures[nearest], list(zip(views, pictures, strict=True)), logged.rig)


def add_episode(folder: Path, source: Path, label: str) -> None:
    sample, block, _, rig = read_episode(source, label)
    with closing(_open(folder)) as writer:
        writer.require_rig(rig, block.shape[1], source)
        if any(other.object == sample.object for other in writer.samples):
            raise InputError(f"{folder} already has {sample.object}: relabel it if need be")
        writer.add(sample, block)
        writer.commit(complete=True)


def _open(folder: Path) -> StoreWriter:
    ViewStore(folder)  # refuses what is no whole store
    return StoreWriter(folder)
