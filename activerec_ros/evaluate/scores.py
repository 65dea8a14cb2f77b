"""Scores a bundle on a view store's test split."""

from typing import Any

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.faults import FaultRates
from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate import movers
from activerec_ros.evaluate.episodes import NO_FAULTS, Episodes, run_episodes

_SAMPLES_TO_CHOOSE_A_SWEEP = 60


def evaluate(
    bundle: Bundle,
    store: ViewStore,
    moves: str = "learned",
    views: int | None = None,
    faults: FaultRates = NO_FAULTS,
    seed: int = 0,
) -> dict[str, Any]:
    samples = samples_to_score(bundle, store)
    views = views or bundle.manifest.stop.max_views
    mover = best_sweep(bundle, store, views) if moves == "sweep" else getattr(movers, moves)
    labels = class_numbers(bundle, store)
    (episodes,) = run_episodes(bundle, store, samples, views, [mover], [faults], seed, labels)
    return summarize(episodes, labels[episodes.samples], bundle.manifest.stop) | {
        "split_by": store.split_by("test"),
        "untrained_classes": sorted(set(store.classes) - set(bundle.manifest.classes)),
    }


def summarize(episodes: Episodes, truth: np.ndarray, rule: StopRule) -> dict[str, Any]:
    ends = episodes.stopped(rule)
    right, answered = ends.guesses == truth, ends.status == "confident"
    statuses, counts = np.unique(ends.status, return_counts=True)
    return {
        "accuracy": (episodes.guesses == truth[:, None]).mean(axis=0).tolist(),
        "episodes": len(truth),
        "stop": {
            "accuracy": float((right & (ends.status != "unknown")).mean()),
            "mean_views": float(ends.views.mean()),
            "answered": float(answered.mean()),
            "confident_error": float((answered & ~right).sum() / max(answered.sum(), 1)),
            "statuses": dict(zip(statuses.tolist(), counts.tolist(), strict=True)),
        },
    }


def class_numbers(bundle: Bundle, store: ViewStore) -> np.ndarray:
    """The bundle's number for each sample's class; -1 where it was not trained on that class."""
    numbers = {label: number for number, label in enumerate(bundle.manifest.classes)}
    return np.array([numbers.get(sample.label, -1) for sample in store.samples])


def best_sweep(bundle: Bundle, store: ViewStore, views: int) -> movers.Sweep:
    """The sweep that is most accurate after the last view, chosen without the test split."""
    samples = store.split("val") if len(store.split("val")) else store.split("train")
    if not len(samples):
        raise InputError(f"{store.folder} has only test samples, and a sweep is chosen on others")
    samples = np.random.default_rng(0).permutation(samples)[:_SAMPLES_TO_CHOOSE_A_SWEEP]
    sweeps, truth = movers.all_sweeps(store.grid), class_numbers(bundle, store)
    results = run_episodes(bundle, store, samples, views, sweeps, labels=truth)
    return sweeps[int(np.argmax([(e.guesses[:, -1] == truth[e.samples]).mean() for e in results]))]


def samples_to_score(bundle: Bundle, store: ViewStore) -> np.ndarray:
    trained, stored = bundle.manifest.size, store.manifest.size
    if trained != stored:
        raise InputError(
            f"the bundle was trained with picture size {trained}, but the store has {stored}: "
            "make it with the same --size"
        )
    bundle.require_rig(store.manifest.rig, "the store")
    samples = store.split("test")
    if not len(samples):
        raise InputError(f"{store.folder} has no test samples: give it more placements or objects")
    return samples
