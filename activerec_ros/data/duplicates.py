"""Finds the samples that a store already has, by their pictures."""

import hashlib
from collections import defaultdict

import numpy as np

from activerec_ros.core.listing import Split
from activerec_ros.data.store import Sample, ViewStore


class SampleIndex:
    """Real pictures match under any name, and from any first stop.

    Two parts may look the same to a rig, so a render also needs its mesh's name and placement.
    """

    def __init__(self, store: ViewStore) -> None:
        self._store = store
        self._by_origin: dict[object, list[int]] = defaultdict(list)
        self._by_pictures: dict[object, dict[bytes, int]] = {}
        for number, sample in enumerate(store.samples):
            self._by_origin[_origin(sample)].append(number)

    def find(self, sample: Sample, block: np.ndarray) -> int | None:
        """`block` has a picture for each view. Only the store's candidates are ever read."""
        origin = _origin(sample)
        if origin not in self._by_pictures:
            numbers = self._by_origin[origin]
            self._by_pictures[origin] = {_digest(self._store.blocks[n]): n for n in numbers}
        return self._by_pictures[origin].get(_digest(block))


def placement_digest(store: ViewStore, number: int) -> str:
    """Names a sample's pictures in any store. Sensor noise makes some of their rows enough."""
    return _digest(np.ascontiguousarray(store.blocks[number, :, ::8])).hex()[:16]


def placement_digests(store: ViewStore, *splits: Split) -> list[str]:
    """Of the real samples that a bundle is made from, so that no acceptance test scores them."""
    numbers = np.concatenate([store.split(split) for split in splits])
    return [placement_digest(store, number) for number in numbers[store.real[numbers]]]


def _origin(sample: Sample) -> object:
    return (sample.object, sample.placement) if sample.source == "render" else "real"


def _digest(block: np.ndarray) -> bytes:
    pictures = sorted(hashlib.sha256(picture.data).digest() for picture in block)
    return hashlib.sha256(b"".join(pictures)).digest()
