"""The taught parts of a bundle: an index in memory, and each view's features on disk."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from activerec_ros.core.grid import ViewGrid
from activerec_ros.parts.networks import CELLS, FEATURES, Comparison, Description, Networks
from activerec_ros.parts.poses import Poses

INDEX, FEATURES_FILE = "index.npz", "features.bin"


@dataclass
class Ring:
    """The N views of a part on one face, from all its placements on that face."""

    label: str
    angles: np.ndarray
    """(N, 2) azimuth and elevation, in radians."""
    descriptors: np.ndarray
    """(N, D) half floats."""
    measures: np.ndarray
    """(N, 3) each view's `area`, `blocked` and `brightness`."""
    spans: np.ndarray
    """(N, 2) the first and the last byte but one of each view's packed features."""
    telling: dict[str, np.ndarray] = field(default_factory=dict)
    """For each look-alike part, (N,) the logit of a difference from it."""


def pack(features: np.ndarray, varies: np.ndarray | None = None) -> bytes:
    varies = np.zeros(CELLS) if varies is None else varies
    return zlib.compress(features.tobytes() + varies.astype(np.int8).tobytes(), 1)


class Library:
    """Attributes:
    parts: (rings,) the number of each ring's label among `labels`.
    first: (rings,) the number of each ring's first view among all views.
    nearest: (rings, L, AZIMUTHS, NEIGHBOURS) the views that may stand for each pose.
    """

    def __init__(
        self, rings: Sequence[Ring], packed: Any, networks: Networks, grid: ViewGrid
    ) -> None:
        """`packed` is the buffer that the rings' spans refer to."""
        self.rings, self.packed, self.networks, self.grid = rings, packed, networks, grid
        self.labels = sorted({ring.label for ring in rings})
        self.poses, self.parts = Poses(grid), np.searchsorted(self.labels, [r.label for r in rings])
        self.first = np.cumsum([0, *(len(ring.angles) for ring in rings[:-1])])
        nearest = [self.poses.nearest(ring.angles) for ring in rings]
        self.nearest = np.stack(nearest) + self.first[:, None, None, None]
        self.descriptors = np.concatenate([ring.descriptors for ring in rings], dtype=np.float32)
        self.area, self.blocked, self.brightness = np.concatenate([r.measures for r in rings]).T
        self._spans = np.concatenate([ring.spans for ring in rings])

    def description(self, view: int) -> Description:
        return Description(self._unpack(view)[0], self.descriptors[view])

    def compare(self, seen: Description, view: int) -> Comparison:
        return self.networks.compare(seen.features, *self._unpack(view))

    def _unpack(self, view: int) -> tuple[np.ndarray, np.ndarray]:
        start, end = self._spans[view]
        values = np.frombuffer(zlib.decompress(self.packed[start:end]), np.int8)
        features, varies = np.split(values, [np.prod(FEATURES)])
        return features.reshape(FEATURES), varies.reshape(CELLS)


_ARRAYS = [f.name for f in fields(Ring) if f.type is np.ndarray]


def write_index(rings: Sequence[Ring]) -> bytes:
    pairs = [(n, label, t) for n, ring in enumerate(rings) for label, t in ring.telling.items()]
    arrays: dict[str, Any] = {k: np.concatenate([getattr(r, k) for r in rings]) for k in _ARRAYS}
    np.savez(
        buffer := io.BytesIO(),
        labels=[ring.label for ring in rings],
        counts=[len(ring.angles) for ring in rings],
        telling_rings=[number for number, _, _ in pairs],
        telling_labels=[label for _, label, _ in pairs],
        telling=np.concatenate(
            [np.zeros(0), *(logits for _, _, logits in pairs)], dtype=np.float32
        ),
        **arrays,
    )
    return buffer.getvalue()


def read_index(content: bytes) -> list[Ring]:
    index = dict(np.load(io.BytesIO(content)))
    columns = [np.split(index[name], index["counts"].cumsum()[:-1]) for name in _ARRAYS]
    rings, start = [Ring(*row) for row in zip(index["labels"].tolist(), *columns, strict=True)], 0
    for number, label in zip(index["telling_rings"], index["telling_labels"].tolist(), strict=True):
        rings[number].telling[label] = index["telling"][start : start + index["counts"][number]]
        start += index["counts"][number]
    return rings
