"""Marlin.

`M400` waits for arrival, and holds up all later commands but the stops `M410` and `M112`.
It is sent once the move should be over, since a board may say nothing until then.
"""

import time

import numpy as np

from activerec_ros.hardware.replies import Reply, parse_marlin
from activerec_ros.hardware.serial_driver import SILENCE_SECONDS, SerialDriver, Steps

_IDLE_POLL_SECONDS = 0.5
_BUSY_SECONDS = 30.0
"""Firmware built without `busy` messages is silent for all of a slow move."""
_OPTIONAL = ("M84 S0", "M17", "M211 S0")


class Marlin(SerialDriver):
    halt_seconds = 4.0  # it stops at once, but takes 2 s to say so
    _due: float | None = None
    """When the move under way should be over."""
    _arriving = False
    _asked = 0.0
    _stops = 0
    """Those that have yet to be acknowledged."""

    def _parse(self, line: str) -> Reply:
        return parse_marlin(line)

    def _knock(self, attempt: int) -> None:
        self._write(b"\nM114\n")

    def _introduce(self) -> Steps:
        self._due, self._arriving, self._prepared, self._stops = None, False, False, 0
        self._send("M400", "M114")
        return iter(())

    def _handle(self, reply: Reply) -> None:
        if reply.kind == "alarm":
            raise self._fault(f"{reply.text!r}: restart the controller, then home the rig")
        if not self._connected:
            return
        if reply.kind == "ok" and self._awaited is None:
            self._stops = max(self._stops - 1, 0)
        elif reply.kind == "ok":
            self._awaited = None
            self._arriving &= self._due is not None or bool(self._commands)
        elif reply.kind == "busy":
            self._expect_within(4 * SILENCE_SECONDS)
        elif reply.kind == "error" and self._awaited not in _OPTIONAL:  # an `ok` follows
            raise self._fault(f"{self._awaited} gave {reply.text!r}; home the rig")

    def _poll(self) -> None:
        now = time.monotonic()
        if self._busy or self._stops:
            return
        if self._due is not None and now >= self._due:
            self._due = None
            self._send("M400", "M114")
            self._expect_within(_BUSY_SECONDS)
        elif self._due is None and now - self._asked > _IDLE_POLL_SECONDS:
            self._asked = now
            self._send("M114")

    def _moving(self) -> bool:
        return self._arriving or self._stops > 0

    def _start_move(self, words: str, change: np.ndarray, seconds: float) -> float:
        self._due, self._arriving = time.monotonic() + seconds, True
        self._send(*self._prepare(), "G91", f"G1 {words}")
        return seconds

    def _start_homing(self) -> None:
        self._due, self._arriving = time.monotonic(), True
        self._send(*self._prepare())
        if self.settings.homing == "switches":
            self._send("G28 " + " ".join(axis.letter for axis in self.axes))

    def _stop(self) -> bool:
        """It does not slow down first, so steps may be lost."""
        if self._awaited and self._awaited.startswith("G28"):
            self._write(b"M112\n")  # after M410, homing would go on with its next move
            self.close()
            return False
        self._write(b"M410\n")
        self._due, self._arriving, self._stops = None, False, self._stops + 1
        return False

    def _prepare(self) -> list[str]:
        """Motors on for good. An endless turntable would soon pass the software end stops."""
        prepared, self._prepared = self._prepared, True
        return (
            [] if prepared else ["M84 S0", "M17", *["M211 S0"] * self.grid.continuous.any().item()]
        )
