"""Describes each part's pictures, learns what may vary, and compares it with its look-alikes."""

from dataclasses import replace

import cv2
import numpy as np

from activerec_ros.core.grid import ViewGrid
from activerec_ros.data.store import ViewStore
from activerec_ros.parts.library import Library, Ring, Telling, pack
from activerec_ros.parts.matching import Match, Matcher, Sight
from activerec_ros.parts.networks import CELLS, Description, Networks
from activerec_ros.parts.placements import Shots
from activerec_ros.parts.poses import STEP, angular_distance
from activerec_ros.parts.settings import SETTINGS

_GREY = 8
"""The most by which the channels of an uncoloured render differ."""
_SAMPLED_VIEWS, _FIRST_COMPARED = 12, 4
_COMPARED_SPACING = np.radians(14)
_SPECIMENS_COMPARED, _YAWS_TRIED = 2, 4


class _Views:
    """A ring while it is being taught."""

    def __init__(self, specimen: str, angles: np.ndarray, described: list[Description]) -> None:
        self.specimen, self.angles, self.described = specimen, angles, described
        self.varies = [np.zeros(CELLS, bool) for _ in described]

    def extend(self, other: "_Views", angles: np.ndarray) -> None:
        self.angles = np.concatenate([self.angles, angles])
        self.described, self.varies = self.described + other.described, self.varies + other.varies

    def packed(self, label: str) -> tuple[Ring, bytes]:
        chunks = [pack(d, v) for d, v in zip(self.described, self.varies, strict=True)]
        ends = np.cumsum([0, *map(len, chunks)])
        descriptors = np.array([d.descriptor for d in self.described], np.float16)
        rows = [(d.area, d.blocked, d.brightness, *d.extent) for d in self.described]
        measures = np.array(rows, np.float32)
        spans = np.stack([ends[:-1], ends[1:]], axis=1)
        return Ring(label, self.angles, descriptors, measures, spans), b"".join(chunks)

    def library(self, networks: Networks, grid: ViewGrid) -> Library:
        ring, packed = self.packed("")
        return Library([ring], packed, networks, grid)


def teach_part(
    networks: Networks, store: ViewStore, label: str, shots: list[Shots]
) -> list[tuple[Ring, bytes]]:
    """Its rings, each with its packed features."""
    described = [_describe(networks, store, shot) for shot in shots]
    whole = [views for views, shot in zip(described, shots, strict=True) if shot.whole]
    if len({views.specimen for views in whole}) > 1:
        libraries = [(views.specimen, views.library(networks, store.grid)) for views in whole]
        for views in whole:
            _learn_variation(views, [found for name, found in libraries if name != views.specimen])
    rings: list[_Views] = []
    for views in described:
        if not (rings and _join(views, views in whole, rings, networks, store.grid)):
            rings.append(views)
    return [ring.packed(label) for ring in rings]


def _describe(networks: Networks, store: ViewStore, shots: Shots) -> _Views:
    described = [networks.describe(picture) for picture in shots.pictures(store)]
    coloured = max(np.ptp(description.colours, axis=2).max() for description in described) > _GREY
    if not (coloured or store.real[shots.samples[0]]):
        described = [replace(d, colours=np.zeros_like(d.colours)) for d in described]
    return _Views(shots.specimen, shots.angles(store), described)


def _join(
    views: _Views, whole: bool, rings: list[_Views], networks: Networks, grid: ViewGrid
) -> bool:
    """Adds the views to the most similar ring, which so gets denser. A whole placement that
    differs from it rests on another face, and stays apart."""
    ring = max(
        rings, key=lambda ring: _similarity(views, np.array([d.descriptor for d in ring.described]))
    )
    library, chosen = ring.library(networks, grid), _spread_out(views.angles)
    sights = [Sight(library, views.described[view]) for view in chosen]
    match, differences = _match(library, np.array([0]), views.angles[chosen], sights)
    logits = np.sort(np.max(differences, axis=(1, 2)))
    if whole and logits[-2:].mean() > SETTINGS.other_face:
        return False
    turn = STEP * match.path[0, 1] - views.angles[chosen[0], 0]
    ring.extend(views, views.angles + np.array([turn, 0]))
    return True


def _similarity(views: _Views, descriptors: np.ndarray) -> float:
    own = np.array([description.descriptor for description in views.described])
    return float((descriptors @ own.T).max(axis=0).mean())


def _spread_out(angles: np.ndarray) -> list[int]:
    """Enough of the views to show everything that they show."""
    chosen: list[int] = []
    for view in np.lexsort((angles % (2 * np.pi)).round(3).T).tolist():
        if (angular_distance(angles[chosen], angles[view]) > _COMPARED_SPACING).all():
            chosen.append(view)
    return chosen


def _learn_variation(ring: _Views, others: list[Library]) -> None:
    """Where another good specimen differs in a small place, such as a date code, nothing counts."""
    others = sorted(others, key=lambda library: -_similarity(ring, library.descriptors))
    for library in others[:_SPECIMENS_COMPARED]:
        sights = [Sight(library, description) for description in ring.described]
        _, differences = _match(library, np.array([0]), ring.angles, sights)
        changed = [difference > SETTINGS.telling for difference in differences]
        if np.mean(changed) < SETTINGS.varying_share * np.mean([d.mask for d in ring.described]):
            for varies, cells in zip(ring.varies, changed, strict=True):
                varies |= cv2.dilate(cells.astype(np.uint8), np.ones((3, 3))) > 0


def _match(
    library: Library,
    rings: np.ndarray,
    angles: np.ndarray,
    sights: list[Sight],
    yaws: int = _YAWS_TRIED,
) -> tuple[Match, list[np.ndarray]]:
    """The ring and yaw at which views at exactly these angles fit best, and how each differs."""
    matcher = Matcher(library, rings, slip=np.inf)
    for sight, pose in zip(sights, library.poses.at(angles), strict=True):
        matcher.add(sight, pose)
    matcher.keep_likeliest(yaws)
    (match, *_), _ = matcher.search()
    return match, [found.difference for found in matcher.comparisons(match) if found]


def lookalikes(library: Library, number: int) -> list[str]:
    """The other parts that a ring could be taken for, the most similar first."""
    ring = library.rings[number]
    some = ring.descriptors[:: max(len(ring.descriptors) // _SAMPLED_VIEWS, 1)].astype(np.float32)
    similar = np.maximum.reduceat(some @ library.descriptors.T, library.first, axis=1).mean(axis=0)
    order = np.argsort(-similar, kind="stable")
    near = library.parts[order[similar[order] > 1 - SETTINGS.lookalike_gap]]
    labels = dict.fromkeys(library.labels[part] for part in near)
    return [label for label in labels if label != ring.label][: SETTINGS.lookalikes]


def with_telling_views(library: Library, number: int) -> Ring:
    """The ring, knowing how much each of its views differs from each look-alike."""
    ring, labels = library.rings[number], lookalikes(library, number)
    telling = {label: known for label, known in ring.telling.items() if label in labels}
    if len(telling) == len(labels):
        return replace(ring, telling=telling)
    apart = angular_distance(ring.angles[:, None], ring.angles)
    chosen = _spread_out(ring.angles)
    described = [library.description(library.first[number] + n) for n in range(len(ring.angles))]
    sights = [Sight(library, described[view]) for view in chosen]
    areas = np.array([description.mask.mean() + 1e-6 for description in described])
    centres = np.array([description.centre for description in described])
    for label in [label for label in labels if label not in telling]:
        rings = np.flatnonzero(library.parts == library.labels.index(label))
        for step in (max(len(chosen) // _FIRST_COMPARED, 1), 1):
            views = chosen[::step]
            _, differences = _match(library, rings, ring.angles[views], sights[::step], yaws=1)
            logits = np.max(differences, axis=(1, 2))
            cells = np.array(differences) > SETTINGS.telling
            if np.median(cells.mean(axis=(1, 2)) / areas[views]) > SETTINGS.all_over:
                cells[:] = False  # any view will do, and no place is special
                break
        nearest = apart[:, views].argsort(axis=1)[:, :2]
        moved = [
            _shifted(cells[near], centre - centres[views][near])
            for near, centre in zip(nearest, centres, strict=True)
        ]
        telling[label] = Telling(logits[nearest[:, 0]], np.array(moved))
    return replace(ring, telling=telling)


def _shifted(maps: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Packed bits of the cells that neighbouring views mark, and of those round them."""
    pairs = zip(maps, np.rint(shifts).astype(int), strict=True)
    cells = np.any([np.roll(cells, shift, (0, 1)) for cells, shift in pairs], axis=0)
    return np.packbits(cv2.dilate(cells.astype(np.uint8), np.ones((3, 3))))
