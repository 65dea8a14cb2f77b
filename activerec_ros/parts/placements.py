"""Chooses the pictures of a view store that teach each part."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from activerec_ros.core.grid import wrap
from activerec_ros.data.store import ViewStore

_RENDERED_SPACING = np.radians(7.5)
_MOST_RENDERS = 600
"""Of one object. Rigs with many views get fewer placements."""


@dataclass(frozen=True)
class Shots:
    """Pictures of one specimen that share a frame: a placement, or renders at known yaws."""

    specimen: str
    samples: tuple[int, ...]
    whole: bool = True
    """False for a glimpse, such as a logged episode."""

    def angles(self, store: ViewStore) -> np.ndarray:
        """(N, 2) in radians."""
        rows = []
        for sample in (store.samples[number] for number in self.samples):
            stops = store.grid.angles[list(sample.views or range(store.grid.views))]
            angles = np.concatenate([stops, np.radians(sample.between).reshape(-1, 2)])
            rows.append(angles - [sample.placement.yaw if sample.placement else 0, 0])
        return np.concatenate(rows)

    def pictures(self, store: ViewStore) -> list[np.ndarray]:
        pictures: list[np.ndarray] = []
        for number in self.samples:
            views = np.array(store.samples[number].views or range(store.grid.views))
            pictures += [*store.pictures(number, views), *store.between(number)]
        return pictures


def shots_by_label(store: ViewStore) -> dict[str, list[Shots]]:
    """A part that has been photographed is taught from its photographs alone."""
    training, glimpses = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for split, chosen in [(store.split("train"), training), (store.glimpses(), glimpses)]:
        for number in split.tolist():
            chosen[store.samples[number].label].append(number)
    shots: dict[str, list[Shots]] = {}
    for label, numbers in sorted(training.items()):
        numbers = [number for number in numbers if store.real[number]] or numbers
        renders, shots[label] = defaultdict(list), []
        for number in numbers:
            if (sample := store.samples[number]).placement:
                renders[sample.object].append(number)
            else:
                shots[label].append(Shots(sample.object, (number,)))
        shots[label] += [Shots(name, _spread(store, own)) for name, own in renders.items()]
        shots[label] += [Shots(store.samples[n].object, (n,), False) for n in glimpses[label]]
    return shots


def _spread(store: ViewStore, renders: list[int]) -> tuple[int, ...]:
    """Few placements whose yaws fall between each other's stops."""
    stops = store.grid.rig.views.azimuths or 1
    placements = [store.samples[number].placement for number in renders]
    phases, chosen = stops * np.array([p.yaw for p in placements if p]), [0]
    while (len(chosen) + 1) * store.grid.views <= _MOST_RENDERS:
        distances = np.abs(wrap(phases[:, None] - phases[chosen])).min(axis=1) / stops
        if (len(chosen) > 1 and distances.max() < _RENDERED_SPACING * 0.75) or not distances.any():
            break
        chosen.append(int(distances.argmax()))
    return tuple(renders[number] for number in chosen)


def fingerprint(store: ViewStore, shots: list[Shots]) -> str:
    """Changes with the pictures. One of each sample is enough, since stores never edit them."""
    digest = hashlib.sha256()
    specimens = [shot.specimen for shot in shots]
    for shot in shots:
        digest.update(bytes([specimens.index(shot.specimen) % 256]) + shot.angles(store).tobytes())
        for number in shot.samples:
            digest.update(store.blocks[number, 0])
    return digest.hexdigest()[:32]
