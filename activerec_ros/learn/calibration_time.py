"""Decides how many validation samples the time allows for calibrating the stop rule."""

import time
import timeit

import numpy as np

from activerec_ros.core.networks import Networks
from activerec_ros.core.stopping import StopRule
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.calibration import units_needed
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.learn.budget import Budget
from activerec_ros.learn.model import Model

_EXPORT_SECONDS = 12
_LOOP_SECONDS_PER_EPISODE = 1e-4
_MOST_EPISODES = 2_000_000
_TIME_SHARES = 0.12, 0.25
"""Of the run's time: the usual share, and the most that certifying the error rate may take."""


def seconds_per_picture(model: Model, store: ViewStore) -> float:
    pictures = store.pictures(0, np.arange(72) % store.grid.views)
    model.eval().encode(pictures)  # the first call also prepares kernels
    return min(timeit.repeat(lambda: model.encode(pictures), number=1, repeat=3)) / len(pictures)


def plan_calibration(
    store: ViewStore, seconds: float | None, per_picture: float, error_rate: float
) -> tuple[np.ndarray, float]:
    """Before training: the samples, and the seconds to keep for them and for the export."""
    per_sample = store.grid.views * (1.3 * per_picture + _LOOP_SECONDS_PER_EPISODE)
    samples = np.random.default_rng(0).permutation(store.split("val"))
    if seconds is not None:
        affordable, most = (int(share * seconds / per_sample) for share in _TIME_SHARES)
        needed = _samples_to_certify(error_rate)
        affordable = max(affordable, needed) if needed <= most else affordable
        samples = samples[: max(affordable, 1)]
    samples = samples[: _MOST_EPISODES // store.grid.views]
    return np.sort(samples), _EXPORT_SECONDS + len(samples) * per_sample


def still_affordable(
    samples: np.ndarray, networks: Networks, store: ViewStore, budget: Budget, rule: StopRule
) -> np.ndarray:
    """After the export: the plan was made at torch's speed, which may have been a GPU's."""
    if budget.seconds is None or not len(samples):
        return samples
    started = time.monotonic()
    run_episodes(networks, store, samples[:1], rule.max_views)
    count = int((budget.seconds - budget.elapsed) / (time.monotonic() - started))
    count = max(count, _samples_to_certify(rule.error_rate))
    return np.sort(np.random.default_rng(0).permutation(samples)[:count])


def _samples_to_certify(error_rate: float) -> int:
    return int(1.1 * units_needed(error_rate))
