"""How long a camera's frames take to arrive.

A real camera's stamps cannot be trusted, and its frames may wait in buffers. But a move cannot
show before it has begun, so the time from the command until the picture changes is at least the
lag. It can then grow only while frames stay away.
"""

from collections import deque

from activerec_ros.core.wiring import Hardware
from activerec_ros.hardware.driver import RigFault

_USB_SECONDS, _NETWORK_SECONDS = 1.0, 4.0
"""The lag that is assumed until a move has shown it."""
_FIRST_VIEW_SECONDS = 1.0
_LONGEST_DOUBT_SECONDS = 8.0
_JITTER_SECONDS = 0.25
_VIDEO_MEMORY = 5
"""A flicker or a key frame can pass for a move, so one short measure is not believed."""


class CameraLag:
    """Times are seconds on the steady clock."""

    def __init__(self, hardware: Hardware) -> None:
        source = hardware.camera
        self._stated = source.latency
        default = _USB_SECONDS if source.is_usb else _NETWORK_SECONDS
        self._assumed = default if source.latency is None else source.latency
        self._by_hand = hardware.motion.driver == "hand"
        self._measures = deque[float](maxlen=_VIDEO_MEMORY if source.is_video else 1)
        """By the latest moves that showed and led to a view."""
        if source.is_video:
            self._measures.append(self._assumed)
        self._period, self._stalled = 0.1, 0.0
        self.forget_moves()

    def forget_moves(self) -> None:
        self._commanded: float | None = None
        self._shown: float | None = None
        """The lag, by the move under way."""
        self._unseen: float | None = None
        """When the first move was commanded that did not show, while none has."""

    def move_commanded(self, now: float) -> None:
        self._commanded, self._shown = now, None

    def move_showed(self, now: float) -> None:
        assert self._commanded is not None
        self._shown = max(now - self._commanded, 0)
        if self._by_hand:  # a person's delay would pass for lag
            self._shown = min(self._shown, self._assumed)

    def frame_came(self, gap: float) -> None:
        if gap > 2 * self._period + _JITTER_SECONDS:
            self._stalled = min(self._stalled + gap, _NETWORK_SECONDS)
            if self._shown is not None:
                self._shown += gap
        self._period += 0.1 * (min(gap, 1) - self._period)

    def picture_moved(self, seconds_at_rest: float) -> None:
        """Raises if that shows an earlier view to have been taken too soon."""
        if self._unseen is not None and seconds_at_rest > self._assumed + _JITTER_SECONDS:
            raise RigFault(
                f"the camera lags by more than {self._assumed:g} s: shorten its buffers, or raise "
                "hardware.camera.latency",
                "camera_late",
            )

    def view_taken(self) -> None:
        if self._shown is not None:
            self._measures.append(self._shown)
            self._stalled, self._unseen = 0.0, None
        elif self.measured is None and self._unseen is None and not self._by_hand:
            self._unseen = self._commanded
        self._commanded = self._shown = None

    @property
    def measured(self) -> float | None:
        return max(self._measures, default=None)

    @property
    def seconds(self) -> float:
        """A frame that arrives this long after the rig settled was taken at rest."""
        if self._shown is not None and self._commanded is not None:
            # What showed may have been an earlier move.
            earlier = 0 if self._unseen is None else self._commanded - self._unseen
            doubt = min(self._shown + earlier, _LONGEST_DOUBT_SECONDS)
            return max(self._shown, doubt, self.measured or 0)
        if self.measured is None:
            return self._assumed
        least = _FIRST_VIEW_SECONDS if self._commanded is None else 0
        return max(self.measured + self._stalled, least if self._stated is None else self._stated)
