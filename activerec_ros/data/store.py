"""The view store: a manifest, and one memory-mapped file of every sample's pictures."""

import os
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from activerec_ros.core.documents import Document, read_manifest, write_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.placement import Placement
from activerec_ros.core.rig import Rig

Split = Literal["train", "val", "test"]
PICTURES = "pictures.bin"


class Sample(Document):
    """One placement of one object. Sample i owns block i of the pictures."""

    label: str
    object: str
    split: Split
    placement: Placement | None = None


class StoreManifest(Document):
    format: Literal["view store"] = "view store"
    version: Literal[1] = 1
    complete: bool = False
    job: str = ""
    """Fingerprint of the input and settings; only the same job may resume an incomplete store."""
    rig: Rig
    size: int = Field(ge=16, le=512)
    radius: float | None = None
    """The mesh length that fills a picture; None if each mesh was scaled to fill it."""
    layout: list[tuple[NonNegativeInt, Literal[0, 1, 2, 3]]]
    """For each view: its picture in a block, and the anticlockwise quarter turns to give it."""
    samples: list[Sample] = []

    @model_validator(mode="after")
    def _layout_covers_rig(self) -> "StoreManifest":
        if len(self.layout) != self.rig.views.azimuths * len(self.rig.views.elevations):
            raise ValueError("the layout does not list every view of the rig")
        return self

    @property
    def block_shape(self) -> tuple[int, int, int, int]:
        return max(picture for picture, _ in self.layout) + 1, self.size, self.size, 3


class ViewStore:
    """Read-only access, by sample and view."""

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self.manifest = read_manifest(StoreManifest, self.folder)
        if not self.manifest.complete:
            raise InputError(f"{folder} is incomplete: run its `activerec dataset` command again")
        self.samples = self.manifest.samples
        self.grid = ViewGrid(self.manifest.rig)
        self.classes = sorted({sample.label for sample in self.samples})
        numbers = {label: number for number, label in enumerate(self.classes)}
        self.labels = np.array([numbers[sample.label] for sample in self.samples])
        self._picture, self._turns = np.array(self.manifest.layout).T
        shape = (len(self.samples), *self.manifest.block_shape)
        try:
            self._blocks = np.asarray(np.memmap(self.folder / PICTURES, np.uint8, "r", shape=shape))
        except (ValueError, FileNotFoundError):
            raise InputError(
                f"{self.folder / PICTURES} is missing or cut short: copy it again"
            ) from None

    def split(self, name: Split) -> np.ndarray:
        """The numbers of its samples."""
        return np.flatnonzero([sample.split == name for sample in self.samples])

    def pictures(self, samples: np.ndarray | int, views: np.ndarray | int) -> np.ndarray:
        """(..., size, size, 3) RGB bytes; the two indices broadcast."""
        samples, views = np.broadcast_arrays(samples, views)
        pictures = self._blocks[samples.ravel(), self._picture[views.ravel()]]
        pixels = pictures.view("V3")  # moving whole pixels is several times faster than bytes
        for turns in (1, 2, 3):
            chosen = self._turns[views.ravel()] == turns
            pixels[chosen] = np.rot90(pixels[chosen], turns, axes=(1, 2))
        return np.asarray(pictures.reshape(*samples.shape, *pictures.shape[1:]))

    def distinct_views(self) -> tuple[np.ndarray, np.ndarray]:
        """One view for each stored picture, and for every view the index of its own among those."""
        _, views, spread = np.unique(self._picture, return_index=True, return_inverse=True)
        return views, spread

    def units(self, samples: np.ndarray) -> np.ndarray:
        """Numbers the independent trials: objects, or placements of a trained object."""
        trained = {sample.object for sample in self.samples if sample.split == "train"}
        keys = [
            f"placement {i}"
            if self.samples[i].object in trained
            else f"object {self.samples[i].object}"
            for i in samples
        ]
        return np.unique(keys, return_inverse=True)[1]

    def split_by(self, name: Split) -> str:
        """What keeps this split apart from the training samples."""
        trained = {sample.object for sample in self.samples if sample.split == "train"}
        kinds = {
            "placement" if s.object in trained else "object"
            for s in self.samples
            if s.split == name
        }
        return " and ".join(sorted(kinds))


class StoreWriter:
    """Appends samples. Pictures reach the disk before the manifest that lists them."""

    def __init__(self, folder: Path, manifest: StoreManifest) -> None:
        self._folder, self._manifest = folder, manifest
        self._samples = list(manifest.samples)
        folder.mkdir(parents=True, exist_ok=True)
        write_manifest(manifest, folder)
        self._file = (folder / PICTURES).open("ab")
        self._file.truncate(len(self._samples) * int(np.prod(manifest.block_shape)))

    def add(self, sample: Sample, block: np.ndarray) -> None:
        assert block.shape == self._manifest.block_shape and block.dtype == np.uint8
        self._file.write(block.tobytes())
        self._samples.append(sample)

    def commit(self, complete: bool = False) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())
        update = {"samples": self._samples, "complete": complete}
        write_manifest(self._manifest.model_copy(update=update), self._folder)

    def close(self) -> None:
        self._file.close()
