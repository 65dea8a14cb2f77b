"""Divides a run's wall time, or a fixed amount of work, among its stages."""

import logging
import time
from dataclasses import dataclass

log = logging.getLogger(__name__)
_LEAST_SECONDS = 2.0
"""A stage gets this much even when the time is up, since it has to take at least one step."""


@dataclass
class Budget:
    """Either `seconds` or `episodes` is set. With `episodes`, nothing depends on the clock."""

    seconds: float | None
    episodes: int | None
    started: float
    """On the monotonic clock."""
    reserve: float = 0.0
    """Seconds kept for calibration and export."""

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    @property
    def seconds_left(self) -> float:
        """For training; infinite when the work is fixed, and a little even when time is up."""
        return max(self._seconds_to_deadline, _LEAST_SECONDS)

    @property
    def _seconds_to_deadline(self) -> float:
        return float("inf") if self.seconds is None else self.seconds - self.reserve - self.elapsed

    def stage(self, keep: float = 0.0) -> "Stage":
        """A stage that gets all but `keep` seconds of the time left, or else all the episodes."""
        left = self._seconds_for_a_stage()
        return Stage(self, max(left - keep, left / 2))

    def share(self, share: float, most_seconds: float = float("inf")) -> "Stage":
        """A stage that gets this share of the time left, or else all the episodes."""
        return Stage(self, min(share * self._seconds_for_a_stage(), most_seconds))

    def _seconds_for_a_stage(self) -> float:
        if self._seconds_to_deadline <= 0:
            log.warning("No time is left for a stage of the training: give it more --minutes.")
        return self.seconds_left


class Stage:
    def __init__(self, budget: Budget, seconds: float) -> None:
        self._episodes, self._seconds, self._started = budget.episodes, seconds, time.monotonic()
        self.resume(0.0)

    def resume(self, progress: float) -> None:
        self._resumed_at, self._done = progress, round(progress * (self._episodes or 0))

    def count(self, episodes: int) -> None:
        self._done += episodes

    @property
    def progress(self) -> float:
        """From 0 to 1, when the stage must end."""
        if self._episodes is not None:
            return min(self._done / self._episodes, 1.0)
        spent = (time.monotonic() - self._started) / max(self._seconds, 1e-9)
        return min(self._resumed_at + (1 - self._resumed_at) * spent, 1.0)
