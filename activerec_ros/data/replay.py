"""Puts a store's samples in front of the simulator's camera."""

import numpy as np

from activerec_ros.data.store import ViewStore
from activerec_ros.sim.object_stream import Item, ObjectStream


def replay(store: ViewStore, rng: np.random.Generator) -> ObjectStream:
    """The test samples, or failing those the training ones: each once, shuffled, then again."""
    samples = store.split("test") if len(store.split("test")) else store.split("train")
    while True:
        for number in rng.permutation(samples):
            sample, views = store.samples[number], np.arange(store.grid.views)
            yield Item(sample.label, sample.object, store.pictures(number, views))
