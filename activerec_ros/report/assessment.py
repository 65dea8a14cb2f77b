"""Everything that a report says of one bundle, measured on a store's test split."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.faults import FaultRates
from activerec_ros.core.history import History
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate import movers
from activerec_ros.evaluate.episodes import Episodes, run_episodes
from activerec_ros.evaluate.scores import class_numbers, samples_to_score, summarize

FAULT_LEVELS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)
_RESAMPLINGS = 1000
_FAULTY_EPISODES, _FAULTY_SAMPLES = 6000, 1000
_FAULTY_INSPECTIONS = 36
"""Episodes of a verifier, which cost far more."""


@dataclass(frozen=True)
class Curve:
    """Means, with 95% intervals."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def bootstrap(values: np.ndarray, units: np.ndarray) -> Curve:
    """Of (episodes, T) shares. Episodes of one unit are alike, so whole units are resampled.

    Resampling cannot show what no unit did. So the interval also allows for the share of units that
    could have been missed, which is the exact binomial bound when all are right or all wrong.
    """
    sizes = np.bincount(units)
    sums = np.stack([np.bincount(units, column) for column in values.T], axis=1)
    chances = np.full(len(sizes), 1 / len(sizes))
    draws = np.random.default_rng(0).multinomial(len(sizes), chances, _RESAMPLINGS)
    low, high = np.quantile(draws @ sums / (draws @ sizes)[:, None], [0.025, 0.975], axis=0)
    mean, met = values.mean(axis=0), 0.025 ** (1 / len(sizes))
    return Curve(mean, np.minimum(low, mean * met), np.maximum(high, 1 - (1 - mean) * met))


class UnderFault(NamedTuple):
    """At each rate of the fault."""

    accuracy: Curve
    """After the last view."""
    answered: Curve
    wrong: Curve
    """With the stop rule: shares of all episodes."""


def visit_ratio(visits: np.ndarray) -> np.ndarray:
    """Of the most to the least visited view, along the last axis; no visit counts as one."""
    return visits.max(axis=-1) / visits.min(axis=-1).clip(min=1)


class Assessment:
    """All bundles that are assessed on a store meet the same start views and faults."""

    def __init__(self, bundle: Bundle, store: ViewStore, views: int | None = None) -> None:
        self.bundle, self.store, self.history = bundle, store, History.of(bundle.folder)
        self.views = views or bundle.manifest.stop.max_views
        self._faulty_episodes = _FAULTY_INSPECTIONS if bundle.verifies else _FAULTY_EPISODES
        self._samples, self._labels = samples_to_score(bundle, store), class_numbers(bundle, store)
        self.episodes, self.with_random_moves = run_episodes(
            bundle,
            store,
            self._samples,
            self.views,
            [movers.learned, movers.random],
            labels=self._labels,
        )
        self.truth = self._labels[self.episodes.samples]
        self.ends = self.episodes.stopped(bundle.manifest.stop)
        self.stop = summarize(self.episodes, self.truth, bundle.manifest.stop)["stop"]

    def accuracy(self, episodes: Episodes | None = None) -> Curve:
        episodes = episodes or self.episodes
        right = episodes.guesses == self._labels[episodes.samples, None]
        return bootstrap(right, self._units(episodes))

    def true_score(self) -> Curve:
        return bootstrap(self.episodes.true_belief, self._units(self.episodes))

    def confusion(self) -> np.ndarray:
        """(the store's classes, the bundle's): counts of the best guess when an episode ends."""
        counts = np.zeros((len(self.store.classes), len(self.bundle.manifest.classes)), int)
        np.add.at(counts, (self.store.labels[self.episodes.samples], self.ends.guesses), 1)
        return counts

    def first_view_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """(the bundle's classes, views in the object's frame): right guesses, and all."""
        right, seen = np.zeros((2, len(self.bundle.manifest.classes), self.store.grid.views))
        known = self.truth >= 0
        cells = self.truth[known], self.store.object_views(self._samples).ravel()[known]
        np.add.at(right, cells, (self.episodes.guesses[:, 0] == self.truth)[known])
        np.add.at(seen, cells, 1)
        return right, seen

    @cached_property
    def faulty_samples(self) -> np.ndarray:
        """Occluded views have to be encoded anew. Samples differ more than start views do, so
        start views are thinned first."""
        count = min(len(self._samples), _FAULTY_SAMPLES, self._faulty_episodes)
        return self._samples[np.linspace(0, len(self._samples) - 1, count).round().astype(int)]

    def under_fault(self, kind: str, levels: tuple[float, ...] = FAULT_LEVELS) -> UnderFault:
        """`kind` is `motor_failure` or `occlusion`."""
        faults = [FaultRates(**{kind: level}) for level in levels]
        trials = run_episodes(
            self.bundle,
            self.store,
            self.faulty_samples,
            self.views,
            faults=faults,
            labels=self._labels,
            starts=self._faulty_episodes // len(self.faulty_samples),
        )
        truth, units = self._labels[trials[0].samples], self._units(trials[0])
        ends = [trial.stopped(self.bundle.manifest.stop) for trial in trials]
        shares = (
            [trial.guesses[:, -1] == truth for trial in trials],
            [end.status == "confident" for end in ends],
            [(end.status == "confident") & (end.guesses != truth) for end in ends],
        )
        return UnderFault(*(bootstrap(np.stack(share, axis=1), units) for share in shares))

    def _units(self, episodes: Episodes) -> np.ndarray:
        samples, spread = np.unique(episodes.samples, return_inverse=True)
        return self.store.units(samples)[spread]
