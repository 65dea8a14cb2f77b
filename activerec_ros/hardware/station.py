"""A rig and its camera, for programs that take one step after another."""

import logging
import queue
from collections.abc import Callable

import numpy as np

from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.frames import Frame, FrameGate
from activerec_ros.hardware.motion_controller import MotionController

log = logging.getLogger(__name__)
_POLL_SECONDS = 0.01


class Station:
    """Whatever interrupts a move, Ctrl-C included, halts the rig.

    Args:
        instruct: has a person do something, and returns when it is done.
    """

    def __init__(
        self,
        controller: MotionController,
        gate: FrameGate,
        frames: "queue.Queue[Frame]",
        instruct: Callable[[str], object],
    ) -> None:
        self.controller, self.gate, self._frames, self._instruct = (
            controller,
            gate,
            frames,
            instruct,
        )

    def look(self, view: int | None = None) -> tuple[int, np.ndarray]:
        """Makes one move, or none. Returns the view that it reached, and the picture."""
        if view is not None:
            return view, self._look_after(lambda: self.controller.go(view), view)
        self._drop_frames()
        return self._until_settled(self.controller.locate, watch_camera=False), self._picture()

    def look_past(self, view: int, turn: float) -> np.ndarray:
        """As `MotionController.go_past`."""
        return self._look_after(lambda: self.controller.go_past(view, turn), view)

    def park(self) -> None:
        """Turns a table to the nearest view."""
        assert self.controller.reading.positions is not None
        view = self.controller.driver.grid.nearest_view(self.controller.reading.positions)
        self._until_settled(lambda: self.controller.go_past(view, 0), watch_camera=False)

    def home(self) -> None:
        self._until_settled(self.controller.home, watch_camera=False)

    def _look_after(self, move: Callable[[], None], view: int) -> np.ndarray:
        self.gate.moving()
        if self._until_settled(move, watch_camera=True) != view:
            raise RigFault("the rig stopped short of a view: check for a jam")
        return self._picture()

    def _picture(self) -> np.ndarray:
        self.gate.settled(self.gate.latest.stamp if self.gate.latest else 0)
        while (picture := self._watch()) is None:
            self.controller.poll()
        return picture

    def _until_settled(self, start: Callable[[], None], watch_camera: bool) -> int:
        controller = self.controller
        try:
            controller.poll()
            start()
            while (view := controller.poll()) is None:
                if instruction := controller.driver.instruction:
                    self._instruct(instruction)
                    controller.driver.confirm()
                    self._drop_frames()
                if not watch_camera:
                    self.gate.expect_frames()
                self._watch()
        finally:
            controller.halt()
            if controller.halt_failure:
                log.error("The rig may still be moving: %s.", controller.halt_failure)
        return view

    def _watch(self) -> np.ndarray | None:
        try:
            picture = self.gate.offer(self._frames.get(timeout=_POLL_SECONDS))
        except queue.Empty:
            picture = None
        self.gate.check()
        return picture

    def _drop_frames(self) -> None:
        while not self._frames.empty():
            self._frames.get()
        self.gate.skip_frames()
