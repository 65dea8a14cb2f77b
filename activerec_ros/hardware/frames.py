"""Picks the frame for a view: one that was taken after the rig had settled."""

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
from activerec_ros.hardware.lag import CameraLag

_THUMBNAIL = 32
_VISIBLE_LEVELS, _VISIBLE_CELLS = 8, 3
_KEY_FRAME_SECONDS = 10.0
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
    frame_id: str = ""

    @cached_property
    def rgb(self) -> np.ndarray:
        return self.decode()


class FrameGate:
    def __init__(self, hardware: Hardware, crop: Crop, size: int) -> None:
        self._source, self._crop, self._size = hardware.camera, crop, size
        self.lag = CameraLag(hardware)
        self.latest: Frame | None = None
        self._shrunk: tuple[Frame, np.ndarray] | None = None
        self._previous: np.ndarray | None = None
        self.expect_frames()

    def expect_frames(self) -> None:
        """Forgives any silence so far, and starts afresh."""
        self._heard = self._changed = time.monotonic()
        self.forget_view()

    def forget_view(self) -> None:
        """Gives up the view that is awaited, and the move to it."""
        self._before: np.ndarray | None = None
        """What the camera showed when the move was commanded, until that changes."""
        self._settled: tuple[float, int] | None = None
        self.lag.forget_moves()

    def skip_frames(self) -> None:
        """Some have not been offered, which is no stall of the camera."""
        self.latest = None
        self.expect_frames()

    def moving(self) -> None:
        """Call it no later than the move is commanded."""
        self._settled = None
        if self.latest and not self._source.simulated:
            self._before = self._thumbnail(self.latest)
            self.lag.move_commanded(time.monotonic())

    def settled(self, stamp: int = 0) -> None:
        self._settled, self._previous = (time.monotonic(), stamp), None

    def offer(self, frame: Frame) -> np.ndarray | None:
        """The view's picture, if this is its frame."""
        last, self.latest, self._heard = self.latest, frame, frame.received
        if self._source.simulated:
            self._changed = frame.received
            return self._take(frame) if self._settled and frame.stamp > self._settled[1] else None
        if last is None:
            return None
        self.lag.frame_came(frame.received - last.received)
        # No sensor gives the same bytes twice, unless it sees nothing at all.
        if _same_bytes(frame, last) and np.ptp(self._thumbnail(frame)) > 0:
            return None
        self._changed = frame.received
        if self._before is not None and _differ(self._thumbnail(frame), self._before):
            self._before = None
            self.lag.move_showed(frame.received)
        if self._settled is None:
            return None
        previous, self._previous = self._previous, self._thumbnail(frame)
        at_rest = frame.received - self._settled[0]
        still = previous is not None and not _differ(self._previous, previous)
        if previous is not None and not still:
            self.lag.picture_moved(at_rest)
        due = at_rest > self.lag.seconds + (0 if still else _RESTLESS_SECONDS)
        return self._take(frame) if due else None

    def check(self) -> None:
        """Raises if the camera has failed."""
        now, source = time.monotonic(), self._source
        if now - self._heard > source.timeout:
            raise RigFault(
                f"the camera is silent ({source.name}): check its cable and its driver",
                "camera_silent",
            )
        if now - self._changed > max(source.timeout, _KEY_FRAME_SECONDS * source.is_video):
            raise RigFault(
                f"the camera is frozen ({source.name}): restart it, or if it is a simulator's, set "
                "hardware.camera.simulated",
                "camera_frozen",
            )

    def _take(self, frame: Frame) -> np.ndarray:
        self._before = self._settled = None
        self.lag.view_taken()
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
