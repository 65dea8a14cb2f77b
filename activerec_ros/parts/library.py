"""The taught parts of a bundle: an index in memory, and each view's features on disk."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from activerec_ros.core.grid import ViewGrid
from activerec_ros.parts.comparison import EXCUSED, Comparison, compare
from activerec_ros.parts.networks import CELLS, FEATURES, Description, Networks
from activerec_ros.parts.poses import Poses, angular_distance

INDEX, FEATURES_FILE = "index.npz", "features.bin"


_PACKED = np.dtype(
    [
        ("features", "i1", FEATURES),
        ("colours", "u1", (*CELLS, 3)),
        ("window", "<f4", 3),
        ("varies", "?", CELLS),
    ]
)
_BESIDE = np.radians(14)


class Leniency(NamedTuple):
    """Taken off the logits, except where the part is known to differ from a look-alike."""

    always: float = 0.0
    per_radian: float = 0.0
    """Between taught views."""


class Telling(NamedTuple):
    """How each of a ring's N views differs from one look-alike part."""

    logits: np.ndarray
    """(N,)"""
    cells: np.ndarray
    """(N, CELLS / 8) packed bits: where."""


@dataclass
class Ring:
    """The N views of a part on one face, from all its placements on that face."""

    label: str
    angles: np.ndarray
    """(N, 2) azimuth and elevation, in radians."""
    descriptors: np.ndarray
    """(N, D) half floats."""
    measures: np.ndarray
    """(N, 5) each view's `area`, `blocked`, `brightness` and `extent`."""
    spans: np.ndarray
    """(N, 2) the first and the last byte but one of each view's packed features."""
    telling: dict[str, Telling] = field(default_factory=dict)
    """By the look-alike's label."""


def pack(description: Description, varies: np.ndarray) -> bytes:
    """`varies` has CELLS, and is true where no difference counts."""
    arrays = description.features, description.colours, description.window, varies
    return zlib.compress(b"".join(array.tobytes() for array in arrays), 1)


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
        self.area, self.blocked, self.brightness = np.concatenate([r.measures for r in rings]).T[:3]
        self._spans = np.concatenate([ring.spans for ring in rings])

    def close_to(self, ring: int) -> np.ndarray:
        """(parts,) the ring's own part, and those that differ from it only in places or hardly."""
        own = self.rings[ring]
        others = [k for k, t in own.telling.items() if t.cells.any() or t.logits.min() < 0]
        return np.isin(self.labels, [own.label, *others])

    def description(self, view: int) -> Description:
        return self._unpack(view)[0]

    def compare(self, seen: Description, view: int, leniency: Leniency) -> Comparison:
        taught, varies = self._unpack(view)
        ring = int(np.searchsorted(self.first, view, "right")) - 1
        spacing = 2 * np.pi * len(self.poses.elevations) / len(self.rings[ring].angles)
        amount = leniency.always + leniency.per_radian * spacing
        cells = EXCUSED * varies + amount * ~self._telling_cells(ring, view)
        slack = self._size_slack(ring, view, spacing)
        return compare(self.networks, seen, taught, cells.astype(np.float32), slack)

    def _size_slack(self, ring: int, view: int, spacing: float) -> np.ndarray:
        """By how much the log of the part's size, and of its shape, changes halfway to the taught
        views beside this one: not at all for a cylinder, and quickly for a plate seen edge-on."""
        own, number = self.rings[ring], view - self.first[ring]
        beside = angular_distance(own.angles, own.angles[number]) < spacing + _BESIDE
        taller, wider = np.log(own.measures[beside, 3:] / own.measures[number, 3:]).T
        return np.abs([(taller + wider) / 2, taller - wider]).max(axis=1) / 2

    def _telling_cells(self, ring: int, view: int) -> np.ndarray:
        cells = np.zeros(CELLS, bool)
        for telling in self.rings[ring].telling.values():
            cells |= np.unpackbits(telling.cells[view - self.first[ring]]).reshape(CELLS) > 0
        return cells

    def _unpack(self, view: int) -> tuple[Description, np.ndarray]:
        start, end = self._spans[view]
        (row,) = np.frombuffer(zlib.decompress(self.packed[start:end]), _PACKED)
        arrays = row["features"], self.descriptors[view], row["colours"], row["window"]
        return Description(*arrays), row["varies"]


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
        telling_logits=np.array([logit for _, _, t in pairs for logit in t.logits], np.float32),
        telling_cells=np.array([cells for _, _, t in pairs for cells in t.cells], np.uint8),
        **arrays,
    )
    return buffer.getvalue()


def read_index(content: bytes) -> list[Ring]:
    index = dict(np.load(io.BytesIO(content)))
    columns = [np.split(index[name], index["counts"].cumsum()[:-1]) for name in _ARRAYS]
    rings, start = [Ring(*row) for row in zip(index["labels"].tolist(), *columns, strict=True)], 0
    for number, label in zip(index["telling_rings"], index["telling_labels"].tolist(), strict=True):
        rows = slice(start, start := start + index["counts"][number])
        rings[number].telling[label] = Telling(
            *(index[f"telling_{k}"][rows] for k in Telling._fields)
        )
    return rings
