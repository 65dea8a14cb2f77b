"""Teaches every part of a view store, and writes the files of a verifier's bundle."""

import os
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.data.store import ViewStore
from activerec_ros.parts.evidence import inseparable_from
from activerec_ros.parts.library import FEATURES_FILE, INDEX, Library, Ring, write_index
from activerec_ros.parts.networks import FILES, SHIPPED, Networks
from activerec_ros.parts.placements import fingerprint, shots_by_label
from activerec_ros.parts.recognizer import Verifier
from activerec_ros.parts.teaching import teach_part, with_telling_views

Report = Callable[[str, float], None]


@dataclass(frozen=True)
class Taught:
    fingerprints: dict[str, str]
    """Of each part's pictures."""
    reused: list[str]
    inseparable: list[list[str]]


def write_parts(store: ViewStore, folder: Path, earlier: Bundle | None, report: Report) -> Taught:
    """Parts whose pictures are as they were for the `earlier` bundle are copied from it."""
    for name in FILES:  # its features would mean nothing to other networks
        (folder / name).write_bytes(
            earlier.read(name) if earlier else (SHIPPED / name).read_bytes()
        )
    networks, shots = Networks(lambda name: (folder / name).read_bytes()), shots_by_label(store)
    fingerprints = {label: fingerprint(store, own) for label, own in shots.items()}
    before = earlier.manifest.training["fingerprints"] if earlier else {}
    reused = {label for label in shots if before.get(label) == fingerprints[label]}
    old = Verifier(earlier).library if earlier else None

    def rings_of(label: str) -> list[tuple[Ring, bytes]]:
        if old and label in reused:
            return [_copied(old, ring, reused) for ring in old.rings if ring.label == label]
        return teach_part(networks, store, label, shots[label])

    pool, rings = ThreadPoolExecutor(len(os.sched_getaffinity(0))), []
    try:
        with (folder / FEATURES_FILE).open("wb") as file:
            for done, taught in enumerate(pool.map(rings_of, shots), 1):
                for ring, packed in taught:
                    rings.append(replace(ring, spans=ring.spans + file.tell()))
                    file.write(packed)
                report("describing", done / len(shots))
        library = Library(
            rings, np.memmap(folder / FEATURES_FILE, np.uint8, "r"), networks, store.grid
        )
        library.rings = _compared(library, pool, report)
    finally:
        pool.shutdown(cancel_futures=True)
    (folder / INDEX).write_bytes(write_index(library.rings))
    pairs = {
        tuple(sorted((ring.label, label)))
        for number, ring in enumerate(library.rings)
        for label in inseparable_from(library, number)
    }
    return Taught(fingerprints, sorted(reused), sorted(map(list, pairs)))


def _copied(old: Library, ring: Ring, unchanged: set[str]) -> tuple[Ring, bytes]:
    start, end = ring.spans.min(), ring.spans.max()
    telling = {label: known for label, known in ring.telling.items() if label in unchanged}
    return replace(ring, spans=ring.spans - start, telling=telling), old.packed[start:end]


def _compared(library: Library, pool: Executor, report: Report) -> list[Ring]:
    rings, numbers = [], range(len(library.rings))
    for ring in pool.map(lambda number: with_telling_views(library, number), numbers):
        rings.append(ring)
        report("comparing look-alikes", len(rings) / len(numbers))
    return rings
