"""Looks into a view store, and corrects it. No edit deletes a picture."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from activerec_ros.core.documents import read_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.preprocess import preprocess
from activerec_ros.data.episode_log import LoggedEpisode
from activerec_ros.data.picture_files import read_picture
from activerec_ros.data.store import Sample, ViewStore
from activerec_ros.data.store_writer import StoreWriter

_THUMBNAIL, _SHEET_VIEWS, _SHEET_SAMPLES = 96, 16, 200


def choose(samples: Sequence[Sample], names: Sequence[str]) -> list[int]:
    """Each name is a class, or else a sample's number."""
    chosen = []
    for name in names:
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


def change(folder: Path, names: Sequence[str], **update: str) -> int:
    """Returns how many samples were named."""
    with closing(_open(folder)) as writer:
        chosen = choose(writer.samples, names)
        for number in chosen:
            sample = writer.samples[number]
            changes = dict(update)
            if "label" in update and sample.source == "capture":  # so that `capture` counts it
                changes["object"] = update["label"] + sample.object.removeprefix(sample.label)
            writer.samples[number] = sample.model_copy(update=changes)
        writer.commit(complete=True)
    return len(chosen)


def add_store(folder: Path, source: ViewStore) -> int:
    if source.folder.resolve() == folder.resolve():
        raise InputError("a store cannot be added to itself")
    with closing(_open(folder)) as writer:
        writer.require_rig(source.manifest.rig, source.manifest.size, source.folder)
        known, before = set(writer.samples), len(writer.samples)
        for number, sample in enumerate(source.samples):
            if sample.split != "removed" and not (sample.placement and sample in known):
                block = source.pictures(number, np.arange(source.grid.views))
                writer.add(sample, block, source.between(number))
        writer.commit(complete=True)
        return len(writer.samples) - before


def add_episode(folder: Path, source: Path, label: str) -> None:
    logged = read_manifest(LoggedEpisode, source)
    grid, views = ViewGrid(logged.rig), [look.view for look in logged.looks]
    if not views or max(views) >= grid.views:
        raise InputError(f"{source} holds no views of its rig")
    files = [source / f"{number + 1}.png" for number in range(len(views))]
    pictures = np.array([read_picture(file) for file in files])
    directions = grid.directions
    nearest = (directions @ directions[views].T).argmax(axis=1)
    nearest[views] = np.arange(len(views))
    name = f"episode {logged.episode}"
    with closing(_open(folder)) as writer:
        writer.require_rig(logged.rig, pictures.shape[1], source)
        if any(sample.object == name for sample in writer.samples):
            raise InputError(f"{folder} already has {name}: relabel it if need be")
        seen = tuple(sorted(set(views)))
        sample = Sample(label=label, object=name, split="train", source="capture", views=seen)
        writer.add(sample, pictures[nearest])
        writer.commit(complete=True)


def _open(folder: Path) -> StoreWriter:
    ViewStore(folder)  # refuses what is no whole store
    return StoreWriter(folder)
