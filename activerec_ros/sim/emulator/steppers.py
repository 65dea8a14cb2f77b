"""Stepper motors that move in real time, in a controller's units."""

import time

import numpy as np


class Steppers:
    """Attributes:
    counted: where the controller believes that the axes are.
    actual: where they are. The two part ways in a jam or a reset.
    jammed: set it to hold the axes fast.
    """

    def __init__(self, axes: int) -> None:
        self.counted, self.actual = np.zeros(axes), np.zeros(axes)
        self.jammed = False
        self._heading, self._remaining, self._speed = np.zeros(axes), 0.0, 0.0
        self._top_speed, self._acceleration = 0.0, 1.0
        self._advanced = time.monotonic()

    @property
    def moving(self) -> bool:
        return self._remaining > 0

    def start(self, change: np.ndarray, speed: float, acceleration: float) -> None:
        self._remaining = float(np.linalg.norm(change))
        self._heading = change / (self._remaining or 1)
        self._speed, self._top_speed, self._acceleration = 0.0, speed, acceleration

    def brake(self) -> None:
        self._remaining = min(self._remaining, self._speed**2 / (2 * self._acceleration))

    def stop_dead(self) -> None:
        self._remaining = 0.0

    def advance(self) -> None:
        now = time.monotonic()
        seconds, self._advanced = now - self._advanced, now
        braking = (2 * self._acceleration * self._remaining) ** 0.5
        self._speed = min(self._speed + self._acceleration * seconds, self._top_speed, braking)
        step = min(self._speed * seconds, self._remaining)
        self._remaining -= step
        self.counted = self.counted + step * self._heading
        self.actual = self.actual + step * self._heading * (not self.jammed)
