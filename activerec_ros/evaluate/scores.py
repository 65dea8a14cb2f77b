"""Scores a bundle on a view store's test split."""

from collections import Counter
from typing import Any

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.faults import NO_FAULTS, FaultRates
from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate import movers
from activerec_ros.evaluate.episodes import Episodes, run_episodes

_SAMPLES_TO_CHOOSE_A_SWEEP = 60
_VERIFIER_TRIALS = 12, 3
"""Samples, and start views of each: its episodes cost far more."""


def evaluate(
    bundle: Bundle,
    store: ViewStore,
    moves: str = "learned",
    views: int | None = None,
    faults: FaultRates = NO_FAULTS,
    seed: int = 0,
    quick: bool = False,
) -> dict[str, Any]:
    """A verifier's own moves are scored beside the best fixed sweep."""
    samples, rule = samples_to_score(bundle, store), bundle.manifest.stop
    views, labels = views or rule.max_views, class_numbers(bundle, store)
    ways = [moves, "sweep"] if bundle.verifies and moves == "learned" else [moves]
    chosen = [
        best_sweep(bundle, store, views, quick) if w == "sweep" else getattr(movers, w)
        for w in ways
    ]
    results = run_episodes(
        bundle, store, samples, views, chosen, [faults], seed, labels, quick=quick
    )
    scores, *beside = (summarize(episodes, labels[episodes.samples], rule) for episodes in results)
    return scores | {
        "sweep": beside[0]["stop"] if beside else None,
        "split_by": store.split_by("test"),
        "untrained_classes": sorted(set(store.classes) - set(bundle.manifest.classes)),
    }


def summarize(episodes: Episodes, truth: np.ndarray, rule: StopRule) -> dict[str, Any]:
    ends = episodes.stopped(rule)
    right, answered = ends.guesses == truth, ends.status == "confident"
    stop = {
        "accuracy": float((right & (ends.status != "unknown")).mean()),
        "mean_views": float(ends.views.mean()),
        "answered": float(answered.mean()),
        "confident_error": float((answered & ~right).sum() / max(answered.sum(), 1)),
        "statuses": dict(Counter(sorted(ends.status.tolist()))),
    }
    if episodes.verdicts is not None:
        stop["reasons"] = dict(Counter(sorted(episodes.verdicts[~answered, -1, 1].tolist())))
    accuracy = (episodes.guesses == truth[:, None]).mean(axis=0).tolist()
    return {"accuracy": accuracy, "episodes": len(truth), "stop": stop}


def class_numbers(bundle: Bundle, store: ViewStore) -> np.ndarray:
    """The bundle's number for each sample's class; -1 where it was not trained on that class."""
    numbers = {label: number for number, label in enumerate(bundle.manifest.classes)}
    return np.array([numbers.get(sample.label, -1) for sample in store.samples])


def best_sweep(bundle: Bundle, store: ViewStore, views: int, quick: bool = False) -> movers.Sweep:
    """The most accurate after the last view; for a verifier, the one that is right soonest. It is
    chosen on the test split only if the store has no other."""
    samples = next(
        s for s in (store.split("val"), store.split("train"), store.split("test")) if len(s)
    )
    count, starts = _VERIFIER_TRIALS if bundle.verifies else (_SAMPLES_TO_CHOOSE_A_SWEEP, None)
    samples = np.random.default_rng(0).permutation(samples)[:count]
    sweeps, truth = movers.all_sweeps(store.grid), class_numbers(bundle, store)
    results = run_episodes(
        bundle, store, samples, views, sweeps, labels=truth, starts=starts, quick=quick
    )

    def merit(episodes: Episodes) -> tuple[float, float]:
        if not bundle.verifies:
            return (episodes.guesses[:, -1] == truth[episodes.samples]).mean(), 0
        stop = summarize(episodes, truth[episodes.samples], bundle.manifest.stop)["stop"]
        return stop["answered"] * (1 - stop["confident_error"]), -stop["mean_views"]

    return max(zip(sweeps, results, strict=True), key=lambda pair: merit(pair[1]))[0]


def require_fit(bundle: Bundle, store: ViewStore) -> None:
    trained, stored = bundle.manifest.size, store.manifest.size
    if trained != stored:
        raise InputError(
            f"the bundle was trained with picture size {trained}, but the store has {stored}: "
            "make it with the same --size"
        )
    bundle.require_rig(store.manifest.rig, "the store")


def samples_to_score(bundle: Bundle, store: ViewStore) -> np.ndarray:
    require_fit(bundle, store)
    return held_out_samples(store)


def held_out_samples(store: ViewStore) -> np.ndarray:
    samples = store.split("test")
    if not len(samples):
        raise InputError(
            f"{store.folder} has no test samples: give it more placements or objects, or use "
            "`activerec accept`"
        )
    return samples
