"""A rig and its camera, for programs that take one step after another."""

import queue
from collections.abc import Callable

import numpy as np

from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.frames import Frame, FrameGate
from activerec_ros.hardware.pilot import Pilot

_POLL_SECONDS = 0.01


class Station:
    """Whatever interrupts a move, Ctrl-C included, halts the rig.

    Args:
        instruct: has a person do something, and returns when it is done.
    """

    def __init__(
        self,
        pilot: Pilot,
        gate: FrameGate,
        frames: "queue.Queue[Frame]",
        instruct: Callable[[str], object],
    ) -> None:
        self.pilot, self._gate, self._frames, self._instruct = pilot, gate, frames, instruct

    def look(self, view: int | None = None) -> tuple[int, np.ndarray]:
        """Makes one move, or none. Returns the view that it reached, and the picture."""
        if view is None:
            self._drop_frames()
            reached = self._until_settled(self.pilot.locate, watch_camera=False)
        else:
            self._gate.moving()
            reached = self._until_settled(lambda: self.pilot.go(view), watch_camera=True)
            if reached != view:
                raise RigFault("the rig stopped short of a view: check for a jam")
        self._gate.settled(self._gate.latest.stamp if self._gate.latest else 0)
        while (picture := self._watch()) is None:
            self.pilot.poll()
        return reached, picture

    def home(self) -> None:
        self._until_settled(self.pilot.home, watch_camera=False)

    def _until_settled(self, start: Callable[[], None], watch_camera: bool) -> int:
        pilot = self.pilot
        try:
            pilot.poll()
            start()
            while (view := pilot.poll()) is None:
                if instruction := pilot.driver.instruction:
                    self._instruct(instruction)
                    pilot.driver.confirm()
                    self._drop_frames()
                if not watch_camera:
                    self._gate.expect_frames()
                self._watch()
        finally:
            pilot.halt()
        return view

    def _watch(self) -> np.ndarray | None:
        try:
            picture = self._gate.offer(self._frames.get(timeout=_POLL_SECONDS))
        except queue.Empty:
            picture = None
        self._gate.check()
        return picture

    def _drop_frames(self) -> None:
        while not self._frames.empty():
            self._frames.get()
        self._gate.expect_frames()
