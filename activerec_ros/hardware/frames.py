"""Picks the frame for a view: one that was taken after the rig had settled.

A real camera's stamps cannot be trusted, and its frames may wait in buffers. But a move cannot
show before it has begun, so the time from the command until the picture changes is at least the
camera's lag. A frame that arrives this long after the rig settled was taken at rest.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from activerec_ros.core.preprocess import CENTRAL_SQUARE, preprocess
from activerec_ros.core.rig import Crop
from activerec_ros.core.wiring import Hardware
from activerec_ros.hardware.driver import RigFault

_THUMBNAIL = 32
_VISIBLE_LEVELS, _VISIBLE_CELLS = 8, 3
_RESTLESS_SECONDS = 1.0
"""After this, what still moves is taken to be the background."""


@dataclass
class Frame:
    data: memoryview
    """As it came, to tell a repeated frame."""
    decode: Callable[[], np.ndarray]
    stamp: int = 0
    """Nanoseconds on the camera's clock."""
    received: float = field(default_factory=time.monotonic)

    @cached_property
    def rgb(self) -> np.ndarray:
        return self.decode()


class FrameGate:
    def __init__(self, hardware: Hardware, crop: Crop, size: int) -> None:
        source = hardware.camera
        self._source, self._crop, self._size = source, crop, size
        # A person's delay would pass for lag.
        self._longest_lag = source.latency if hardware.motion.driver == "hand" else np.inf
        self._lag = source.latency
        self.latest: Frame | None = None
        self._shrunk: tuple[Frame, np.ndarray] | None = None
        self._heard = self._changed = time.monotonic()
        self._before: tuple[float, np.ndarray] | None = None
        """When the move was commanded and what the camera showed, until that changes."""
        self._settled: tuple[float, int] | None = None
        self._previous: np.ndarray | None = None

    def expect_frames(self) -> None:
        """Forgives any silence so far, and forgets the last view."""
        self._heard = self._changed = time.monotonic()
        self._before = self._settled = None

    def moving(self) -> None:
        """Call it no later than the move is commanded."""
        self._settled, self._lag = None, self._source.latency
        if self.latest and not self._source.simulated:
            self._before = time.monotonic(), self._thumbnail(self.latest)

    def settled(self, stamp: int = 0) -> None:
        self._settled, self._previous = (time.monotonic(), stamp), None

    def offer(self, frame: Frame) -> np.ndarray | None:
        """The view's picture, if this is its frame."""
        last, self.latest, self._heard = self.latest, frame, frame.received
        if self._source.simulated:
            self._changed = frame.received
            return self._take(frame) if self._settled and frame.stamp > self._settled[1] else None
        # No sensor gives the same bytes twice, unless it sees nothing at all.
        if last is None or (_same_bytes(frame, last) and np.ptp(self._thumbnail(frame)) > 0):
            return None
        self._changed = frame.received
        if self._before and _differ(self._thumbnail(frame), self._before[1]):
            self._lag = min(max(frame.received - self._before[0], 0), self._longest_lag)
            self._before = None
        if self._settled is None:
            return None
        previous, self._previous = self._previous, self._thumbnail(frame)
        waited = frame.received - self._settled[0] - self._lag
        still = previous is not None and not _differ(self._previous, previous)
        return self._take(frame) if waited > (0 if still else _RESTLESS_SECONDS) else None

    def check(self) -> None:
        """Raises if the camera has failed."""
        now, source = time.monotonic(), self._source
        name = source.topic if source.device is None else f"device {source.device}"
        if now - self._heard > source.timeout:
            raise RigFault(
                f"the camera is silent ({name}): check its cable and its driver", "camera_silent"
            )
        if now - self._changed > source.timeout:
            raise RigFault(
                f"the camera is frozen ({name}): restart it, or if it is a simulator's, set "
                "hardware.camera.simulated",
                "camera_frozen",
            )

    def _take(self, frame: Frame) -> np.ndarray:
        self._before = self._settled = None
        return preprocess(frame.rgb, self._size, self._crop)

    def _thumbnail(self, frame: Frame) -> np.ndarray:
        if not (self._shrunk and self._shrunk[0] is frame):
            self._shrunk = frame, _thumbnail(frame.rgb, self._crop)
        return self._shrunk[1]


def _same_bytes(one: Frame, other: Frame) -> bool:
    return np.array_equal(np.frombuffer(one.data, np.uint8), np.frombuffer(other.data, np.uint8))


def pictures_differ(one: np.ndarray, other: np.ndarray) -> bool:
    return _differ(_thumbnail(one), _thumbnail(other))


def _thumbnail(frame: np.ndarray, crop: Crop = CENTRAL_SQUARE) -> np.ndarray:
    return cv2.cvtColor(preprocess(frame, _THUMBNAIL, crop), cv2.COLOR_RGB2GRAY)


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    """A change of exposure moves all cells alike, and is no motion."""
    change = one.astype(float) - other * (one.mean() / max(other.mean(), 1))
    return bool((np.abs(change) > _VISIBLE_LEVELS).sum() >= _VISIBLE_CELLS)
