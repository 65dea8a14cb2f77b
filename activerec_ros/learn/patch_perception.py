"""Learns to see from patches: for parts that were captured, or put down only a few times.

No placement can be spared. So two more readers train on half of the pictures each, and what they
make of the other half sets the thresholds and trains the policy.
"""

import copy
from collections import Counter

import numpy as np
import torch
from torch import Tensor

from activerec_ros.core.errors import InputError
from activerec_ros.data.store import ViewStore
from activerec_ros.learn.augment import put_down_anew
from activerec_ros.learn.backdrop import Backdrop, has_pattern
from activerec_ros.learn.feature_table import FeatureTable
from activerec_ros.learn.patch_reader import PatchReader
from activerec_ros.learn.patch_training import PatchLessons, Pictures
from activerec_ros.learn.perception import DefaultModel, Perception, Settings
from activerec_ros.learn.pool_fitting import fit_thresholds, inseparable_pairs
from activerec_ros.learn.run import Run
from activerec_ros.learn.tensors import to_channels
from activerec_ros.learn.view_encoder import ViewEncoder

NAME = "patches"
_MOST_PICTURES, _ENOUGH_PICTURES = 3000, 1000
"""Renders only fill up to the second number."""
_MOST_BYTES, _BYTES_PER_PICTURE, _BYTES_PER_PIXEL = 2.8e9, 400_000, 9
_TABLE_VIEWS, _TABLE_SHARE = 3000, 0.1
_WITNESS_SHARE = 0.5
_LEAST_WITNESS = 0.75
"""Looking round makes any faint lean certain in the end, so one view must show the class itself."""
_MAX_VIEWS = 12
_BACKDROP_PICTURES = 120
_NEITHER = -1


def fits_in_memory(store: ViewStore) -> bool:
    return len(_choose_pictures(store, np.random.default_rng(0))[0]) <= _capacity(store)


def learn_with_patches(run: Run, settings: Settings) -> Perception:
    store, budget = run.store, run.budget
    classes = len(store.classes)
    if not fits_in_memory(store):
        raise InputError(
            f"two placements of {classes} classes from {store.grid.views} views are more than the "
            f"{_capacity(store):,} pictures that `{NAME}` holds: use fewer classes or views, or "
            "ten training placements of each part with `encoder: auto`"
        )
    encoder = ViewEncoder(PatchReader(classes), store.manifest.size, classes, checks_detail=True)
    model = DefaultModel(run, encoder, None).eval()
    per_picture = run.reserve_time(model)
    samples, views = _choose_pictures(store, run.rng)
    pixels, labels = run.tensor(store.pictures(samples, views)), run.tensor(store.labels[samples])
    pictures = Pictures(_cleaned(encoder, pixels, labels), labels, run.tensor(samples))
    halves = _halves(store)

    lessons = PatchLessons(run, encoder, pictures, budget.share(0.25))
    testers = [copy.deepcopy(encoder), copy.deepcopy(encoder)]
    everything = run.tensor(np.ones(len(samples), bool))
    lookalikes = lessons.lookalikes(lessons.teach(encoder, everything, budget.share(0.2)))
    for half, tester in enumerate(testers):
        lessons.teach(tester, run.tensor(halves[samples, views] != half), budget.share(0.15))
        tester.context = encoder.context

    @torch.no_grad()
    def encode(pixels: np.ndarray, samples: np.ndarray, views: np.ndarray) -> np.ndarray:
        images = put_down_anew(encoder.clean(to_channels(run.tensor(pixels))), strength=0.5)
        half = run.tensor(halves[samples, views])
        parts = [t.read(images[half == n]) for n, t in enumerate(testers) if (half == n).any()]
        return torch.cat(parts)[half.argsort(stable=True).argsort()].cpu().numpy()

    affordable = budget.episodes or _TABLE_SHARE * budget.seconds_left / per_picture
    rows = int(min(affordable, _TABLE_VIEWS)) // store.grid.views
    tested = np.flatnonzero(halves[:, 0] != _NEITHER)
    repeated = tested.repeat(1 + rows // len(tested))
    table = FeatureTable.of_some(run, encode, repeated, rows, settings.disturbance != "none")
    pooling = model.fusion.pooling
    pooling.look_round_first()
    unknown = fit_thresholds(pooling, table, _WITNESS_SHARE, settings.familiar_share)
    pooling.telling.clamp_(min=_LEAST_WITNESS)
    # With half of the pictures, a reader may also miss what is plain to the whole one.
    pairs = inseparable_pairs(table, store.classes, among=lookalikes)
    return Perception(model, NAME, table, unknown, pairs, _MAX_VIEWS, few_placements=True)


def _cleaned(encoder: ViewEncoder, pixels: Tensor, labels: Tensor) -> Tensor:
    """Without the backdrop's pattern, if it has one; the encoder then removes it too."""
    some = torch.randperm(len(pixels), device=pixels.device)[:_BACKDROP_PICTURES]
    if not has_pattern(images := to_channels(pixels[some])):
        return pixels
    encoder.clean = Backdrop(images, labels[some])
    chunks = (encoder.clean(to_channels(chunk)) for chunk in pixels.split(_BACKDROP_PICTURES))
    return torch.cat([(255 * c).round().clamp(0, 255).byte().permute(0, 2, 3, 1) for c in chunks])


def _capacity(store: ViewStore) -> int:
    return int(_MOST_BYTES / (_BYTES_PER_PICTURE + _BYTES_PER_PIXEL * store.manifest.size**2))


def _choose_pictures(store: ViewStore, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Samples and views. Whole samples are taken, photographs first, so that no side is missed."""
    training, chosen = rng.permutation([*store.split("train"), *store.glimpses()]), []
    capacity = _capacity(store)
    for label in range(len(store.classes)):
        own: list[tuple[int, int]] = []
        for sample in sorted(
            training[store.labels[training] == label], key=lambda i: not store.real[i]
        ):
            # Half leaves room for each class's last sample.
            most = min(_MOST_PICTURES if store.real[sample] else _ENOUGH_PICTURES, capacity / 2)
            if len(own) < max(most / len(store.classes), store.grid.views + 1):
                own += [(sample, v) for v in store.samples[sample].views or range(store.grid.views)]
        chosen += own
    samples, views = np.array(chosen).T
    return samples, views


def _halves(store: ViewStore) -> np.ndarray:
    """(samples, views): 0, 1 or neither. Photographs are what counts, where a class has any."""
    halves = np.full((len(store.samples), store.grid.views), _NEITHER)
    training = store.split("train")
    photographed = np.isin(store.labels[training], store.labels[training[store.real[training]]])
    tested = training[store.real[training] | ~photographed]
    counts, seen = Counter(store.labels[tested]), Counter[int]()
    for sample in tested:
        label = store.labels[sample]
        halves[sample] = seen[label] % 2 if counts[label] > 1 else np.arange(store.grid.views) % 2
        seen[label] += 1
    return halves
