"""Every view of some samples, encoded once, so that fusion and policy train without pictures."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from activerec_ros.core.faults import occlude
from activerec_ros.learn.recipes.default.encoder import Reading
from activerec_ros.learn.run import Run

_CHUNK = 144
Encode = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Pictures, their samples and their views -> features."""


@dataclass(frozen=True)
class FeatureTable:
    features: Tensor
    """(samples + occluded, views, F): all samples, then the first `occluded`, partly covered."""
    labels: Tensor
    classes: int
    occluded: int

    @classmethod
    def encode(cls, run: Run, encode: Encode, samples: np.ndarray, occluded: int) -> "FeatureTable":
        views = run.store.grid.views
        rows = np.concatenate([samples, samples[:occluded]])
        features = []
        for start in range(0, len(rows) * views, _CHUNK):
            row, view = np.divmod(np.arange(start, min(start + _CHUNK, len(rows) * views)), views)
            pictures, covered = run.store.pictures(rows[row], view), row >= len(samples)
            pictures[covered] = occlude(pictures[covered], run.rng)
            features.append(encode(pictures, rows[row], view))
            run.report("encoding views", start / (len(rows) * views))
        table = run.tensor(np.concatenate(features)).view(len(rows), views, -1)
        return cls(table, run.tensor(run.store.labels[samples]), len(run.store.classes), occluded)

    @classmethod
    def of_some(
        cls, run: Run, encode: Encode, samples: np.ndarray, rows: int, occlusions: bool
    ) -> "FeatureTable":
        """About `rows` rows, taking the classes in turn so that each has at least one."""
        samples, seen = run.rng.permutation(samples), Counter[int]()
        turns = []
        for label in run.store.labels[samples]:
            turns.append(seen[label])
            seen[label] += 1
        samples = samples[np.argsort(turns, kind="stable")][: max(rows * 3 // 4, len(seen))]
        return cls.encode(run, encode, samples, occluded=-(-len(samples) // 3) * occlusions)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def clear(self) -> Reading:
        """(samples, views, ...)"""
        return Reading.of(self.features[: len(self)], self.classes)

    def read(self, rows: Tensor, views: Tensor, covered: Tensor | None = None) -> Reading:
        """Only rows below `occluded` can be covered."""
        if covered is not None:
            rows = rows + len(self) * (covered & (rows < self.occluded))
        index = rows * self.features.shape[1] + views
        return Reading.of(
            torch.nn.functional.embedding(index, self.features.flatten(0, 1)), self.classes
        )
