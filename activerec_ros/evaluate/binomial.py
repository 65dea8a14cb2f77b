"""Exact (Clopper-Pearson) bounds on the rate of an event."""

from itertools import count

import numpy as np

RISK = 0.05
"""The chance that a bound is wrong."""


def at_most(events: int, trials: int) -> float:
    low, high = 0.0, 1.0
    for _ in range(40 * (events < trials)):
        middle = (low + high) / 2
        low, high = (middle, high) if _chance(events, trials, middle) > RISK else (low, middle)
    return high


def at_least(events: int, trials: int) -> float:
    return 1 - at_most(trials - events, trials)


def trials_needed(events: int, rate: float) -> int:
    """The fewest in which so many events show a rate below this one."""
    return next(n for n in count(max(int(events / rate), 1)) if _chance(events, n, rate) < RISK)


def _chance(events: int, trials: int, rate: float) -> float:
    """Of so many events, or fewer."""
    k = np.arange(events + 1)
    ways = np.concatenate([[0], np.log((trials - k[:-1]) / k[1:]).cumsum()])
    return float(np.exp(ways + k * np.log(rate) + (trials - k) * np.log1p(-rate)).sum())
