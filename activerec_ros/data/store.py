"""The view store: a manifest, and memory-mapped files of every sample's pictures."""

from pathlib import Path
from typing import Any, Final, Literal

import cv2
import numpy as np
from pydantic import Field, NonNegativeInt, field_validator, model_validator

from activerec_ros.core.documents import Document, member, read_manifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.features import MOST_FEATURES, FeatureVectors
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.listing import Split
from activerec_ros.core.names import composed
from activerec_ros.core.placement import Placement
from activerec_ros.core.rig import Rig

Source = Literal["render", "photo", "capture"]
PICTURES, BETWEEN = "pictures.bin", "between.bin"
VERSION: Final = 2
SMALLEST_SIZE, PART_SIZE = 16, 224
"""Sides of a picture: the least, and the default for telling real parts apart."""
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


class Sample(Document):
    """One placement of one object. Sample i owns block i of the pictures."""

    label: str
    object: str
    split: Split
    placement: Placement | None = None
    source: Source = "render"
    face: int = 1
    """Numbers the faces that an object was captured resting on."""
    views: tuple[NonNegativeInt, ...] | None = None
    """For a glimpse, such as a logged episode: the only views that were seen. The rest of its
    block repeats them."""
    between: tuple[tuple[float, float], ...] = ()
    """The azimuth and elevation, in degrees, of each extra picture between the rig's views."""
    former_split: Split | None = None
    """Of a removed sample. Version 1 did not record it."""

    def relabelled(self, label: str) -> "Sample":
        update = {"label": composed(label)}
        if self.source == "capture" and self.views is None:  # so that `capture` counts it
            update["object"] = composed(label) + self.object.removeprefix(self.label)
        return self.model_copy(update=update)


class StoreManifest(Document):
    format: Literal["view store"] = "view store"
    version: Literal[1, 2] = VERSION
    complete: bool = False
    job: str = ""
    """Fingerprint of the input and settings; only the same job may resume an incomplete store."""
    rig: Rig
    size: int = Field(ge=SMALLEST_SIZE, le=512)
    radius: float | None = None
    """The mesh length that fills a picture; None if each mesh was scaled to fill it."""
    layout: list[tuple[NonNegativeInt, Literal[0, 1, 2, 3]]]
    """For each view: its picture in a block, and the anticlockwise quarter turns to give it."""
    scenes: bool = False
    """The camera looks outwards, at places and not at objects."""
    features: int | None = Field(None, ge=1, le=MOST_FEATURES)
    """The length of each view, if the views are `FeatureVectors`."""
    samples: list[Sample] = []

    @field_validator("samples")
    @classmethod
    def _one_spelling(cls, samples: list[Sample]) -> list[Sample]:
        """Version 1 may hold a label in two Unicode forms."""
        return [s if s.label == composed(s.label) else s.relabelled(s.label) for s in samples]

    @model_validator(mode="after")
    def _layout_covers_rig(self) -> "StoreManifest":
        if len(self.layout) != len(self.rig.views.angles):
            raise ValueError("the layout does not list every view of the rig")
        return self

    @classmethod
    def for_photographs(cls, rig: Rig, size: int, job: str = "", **more: Any) -> "StoreManifest":
        """Each view has a picture of its own."""
        layout = [(view, 0) for view in range(len(rig.views.angles))]
        return cls(job=job, rig=rig, size=size, layout=layout, **more)

    @property
    def block_shape(self) -> tuple[int, int, int, int]:
        return max(picture for picture, _ in self.layout) + 1, self.size, self.size, 3


class ViewStore:
    """Read-only access, by sample and view.

    Attributes:
        vectors: None unless the views are feature vectors.
    """

    def __init__(self, folder: Path | str, manifest: StoreManifest | None = None) -> None:
        """With `manifest`, it shows the folder's pictures under other labels or splits."""
        self.folder = Path(folder)
        self.manifest = manifest or read_manifest(StoreManifest, self.folder)
        if not self.manifest.complete:
            raise InputError(f"{folder} is incomplete: run its `activerec dataset` command again")
        self.samples = self.manifest.samples
        self.grid = ViewGrid(self.manifest.rig)
        length = self.manifest.features
        self.vectors = FeatureVectors(length) if length else None
        if not self.samples:
            raise InputError(f"{folder} has no samples yet")
        kept = np.array([sample.split != "removed" for sample in self.samples])
        self.real = kept & [sample.source != "render" for sample in self.samples]
        self.classes = sorted({s.label for s in self.samples if s.split != "removed"})
        numbers = {label: number for number, label in enumerate(self.classes)}
        self.labels = np.array([numbers.get(sample.label, -1) for sample in self.samples])
        shape = (len(self.samples), *self.manifest.block_shape)
        self.blocks = self._map(PICTURES, shape)
        self._between_starts = np.cumsum([0, *(len(s.between) for s in self.samples)])
        self._between = self._map(BETWEEN, (int(self._between_starts[-1]), *shape[2:]))

    def _map(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        if not shape[0]:
            return np.empty(shape, np.uint8)
        path = member(self.folder, name)
        try:
            return np.asarray(np.memmap(path, np.uint8, "r", shape=shape))
        except (ValueError, FileNotFoundError):
            raise InputError(f"{path} is missing or cut short: copy it again") from None

    def split(self, name: Split) -> np.ndarray:
        """The numbers of its whole samples. Beside photographs, renders only ever train."""
        chosen = np.array([s.split == name and s.views is None for s in self.samples])
        return np.flatnonzero(
            chosen & self.real if name != "train" and self.photographed else chosen
        )

    def glimpses(self) -> np.ndarray:
        return np.flatnonzero([s.split == "train" and s.views is not None for s in self.samples])

    @property
    def photographed(self) -> bool:
        """Whether every class has a whole sample of real pictures to train on."""
        training = self.split("train")
        return len(set(self.labels[training[self.real[training]]])) == len(self.classes)

    def pictures(self, samples: np.ndarray | int, views: np.ndarray | int) -> np.ndarray:
        """(..., size, size, 3) RGB bytes; the two indices broadcast."""
        samples, views = np.broadcast_arrays(samples, views)
        pictures = np.empty((*samples.shape, *self.blocks.shape[2:]), np.uint8)
        flat = pictures.reshape(-1, *self.blocks.shape[2:])
        for picture, sample, view in zip(flat, samples.flat, views.flat, strict=True):
            number, turns = self.manifest.layout[view]
            if turns:
                cv2.rotate(self.blocks[sample, number], _ROTATIONS[turns], picture)
            else:
                picture[:] = self.blocks[sample, number]
        return pictures

    def between(self, sample: int) -> np.ndarray:
        """(N, size, size, 3) RGB bytes, read only: a picture for each of `Sample.between`."""
        return self._between[self._between_starts[sample] : self._between_starts[sample + 1]]

    def object_views(self, samples: np.ndarray) -> np.ndarray:
        """(samples, views): the view that would show the same of the object at a yaw of zero."""
        placements = (self.samples[i].placement for i in samples)
        return np.array([self.grid.before_turning(p.yaw if p else 0) for p in placements])

    def distinct_views(self) -> tuple[np.ndarray, np.ndarray]:
        """One view for each stored picture, and for every view the index of its own among those."""
        pictures = [picture for picture, _ in self.manifest.layout]
        _, views, spread = np.unique(pictures, return_index=True, return_inverse=True)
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
        objects = {self.samples[i].object for i in self.split(name)}
        kinds = {"placement" if held_out in trained else "object" for held_out in objects}
        return " and ".join(sorted(kinds))


def split_of_placement(number: int) -> Split:
    """For one object's real placements, counted from 0. Training comes first."""
    later: list[Split] = ["val", "test", "train"]
    return "train" if number < 2 else later[(number - 2) % len(later)]
