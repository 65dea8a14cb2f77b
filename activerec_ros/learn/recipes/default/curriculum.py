"""Which pictures the encoder trains on, and what it should say of them.

Look-alike parts differ in perhaps one view of ten. In the other views the label is only
noise. Where classes share a placement, comparing their pictures shows which views tell them
apart: those are drawn more often, and the others get a soft target over the look-alikes.
"""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from activerec_ros.data.store import ViewStore
from activerec_ros.learn.components.trunks import fine_detail
from activerec_ros.learn.tensors import to_channels

_SOFTNESS = 0.04
"""A view with this share of the clearest view's squared difference makes a rival e times rarer."""
_DISCRIMINATIVE = 0.9
"""A view shows its class if its target gives that class this belief."""
_SIMILAR = 5.0
"""A look-alike differs at most this many times as much as the nearest other class."""
_DETAIL_PREFERENCE = 3.0
"""The log-odds of drawing a view, for each standard deviation of its fine detail."""
_MOST_TARGETS = 100_000_000


class Curriculum:
    """Args:
    parts: each class is one fixed shape, so samples can be compared picture by picture.
    uniform: the share of views that are drawn at random even then.
    """

    def __init__(self, store: ViewStore, samples: np.ndarray, parts: bool, uniform: float) -> None:
        self._store, self.samples = store, samples
        self._labels = store.labels[samples]
        # Square-root rebalancing, since class frequencies on a rig may differ from the store's.
        chances = np.bincount(self._labels)[self._labels] ** -0.5
        self._sample_bounds = np.cumsum(chances / chances.sum())[:-1]
        self._targets: np.ndarray | None = None
        self._view_bounds: np.ndarray | None = None
        self._look_alikes = [np.array([row]) for row in range(len(samples))]
        if parts and len(samples) * store.grid.views * len(store.classes) <= _MOST_TARGETS:
            self._compare(uniform)

    def random_rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Indices into `samples`."""
        return np.searchsorted(self._sample_bounds, rng.random(count))

    def rows_of_each_class(self, count: int, rng: np.random.Generator) -> np.ndarray:
        members = (np.flatnonzero(self._labels == label) for label in np.unique(self._labels))
        return np.concatenate([rng.choice(rows, count) for rows in members])

    def draw_views(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self._view_bounds is None:
            return rng.integers(self._store.grid.views, size=len(rows))
        return np.asarray((self._view_bounds[rows] < rng.random((len(rows), 1))).sum(axis=1))

    def targets(self, rows: np.ndarray, views: np.ndarray) -> np.ndarray:
        """(rows, classes) beliefs."""
        if self._targets is None:
            return np.eye(len(self._store.classes), dtype=np.float32)[self._labels[rows]]
        return self._targets[rows, views].astype(np.float32)

    def look_alikes(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        """For each row, a sample of a similar class in the same placement, or else its own."""
        if self._targets is None:
            return None
        return self.samples[[rng.choice(self._look_alikes[row]) for row in rows]]

    def discriminative_views(
        self, count: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows and views of up to `count` different pictures of each class."""
        chosen, views = [], np.arange(self._store.grid.views)
        for label in np.unique(self._labels):
            rows = rng.permutation(np.flatnonzero(self._labels == label))[:count]
            pairs = np.stack(np.meshgrid(rows, views), axis=-1).reshape(-1, 2)
            beliefs = self.targets(*pairs.T)[:, label]
            chosen.append(
                rng.permutation(pairs[beliefs >= _DISCRIMINATIVE * beliefs.max()])[:count]
            )
        rows, views = np.concatenate(chosen).T
        return rows, views

    def _compare(self, uniform: float) -> None:
        store = self._store
        shape = len(self.samples), store.grid.views
        targets, interest = np.zeros((*shape, len(store.classes)), np.float16), np.zeros(shape)
        groups = defaultdict(list)
        for row, sample in enumerate(self.samples):
            groups[store.samples[sample].placement or row].append(row)
        distinct, spread = store.distinct_views()
        one_hot = torch.eye(len(store.classes))
        for rows in groups.values():
            labels = torch.as_tensor(self._labels[rows])
            differences = _differences(store, self.samples[rows], distinct)
            beliefs = (-differences / _SOFTNESS).softmax(dim=2) @ one_hot[labels]
            similar = (differences.amax(dim=0) < _SIMILAR) & (labels != labels[:, None])
            for row, look_alikes in zip(rows, similar.numpy(), strict=True):
                self._look_alikes[row] = (
                    np.array(rows)[look_alikes] if look_alikes.any() else self._look_alikes[row]
                )
            discriminative = (
                beliefs.take_along_dim(labels.view(1, -1, 1), dim=2)[..., 0] > _DISCRIMINATIVE
            )
            # Without a look-alike to compare with, prefer the views that show most detail.
            unpaired = (discriminative.all(dim=0) | ~discriminative.any(dim=0)).nonzero()[:, 0]
            wanted = discriminative.float()
            for column in unpaired:
                pictures = store.pictures(self.samples[rows[column]], distinct)
                wanted[:, column] = _detail_preference(torch.as_tensor(pictures))
            targets[rows], interest[rows] = beliefs[spread].transpose(0, 1), wanted[spread].T
        chances = uniform / shape[1] + (1 - uniform) * interest / interest.sum(1, keepdims=True)
        self._targets, self._view_bounds = targets, chances.cumsum(axis=1)[:, :-1]


def _differences(store: ViewStore, samples: np.ndarray, views: np.ndarray) -> Tensor:
    """(views, n, n): squared, where 1 is the most that a sample's nearest rival differs from it in
    any view."""
    differences = torch.empty(len(views), len(samples), len(samples))
    for row, view in enumerate(views):
        pixels = torch.as_tensor(store.pictures(samples, view)).flatten(1).float()
        pixels -= pixels.mean(dim=0)  # keeps the differences of large sums exact enough
        differences[row] = torch.cdist(pixels, pixels).square()
    clearest = differences.amax(dim=0)
    visible = clearest > store.blocks[0, 0].size / 10
    nearest_rival = torch.where(visible, clearest, torch.inf).amin(dim=1, keepdim=True)
    return differences / nearest_rival


def _detail_preference(pictures: Tensor) -> Tensor:
    detail = fine_detail(to_channels(pictures)).abs().mean(dim=(1, 2, 3))
    standard = (detail - detail.mean()) / (detail.std(correction=0) + 1e-6)
    return (_DETAIL_PREFERENCE * standard.clamp(-3, 2)).exp()
