"""Pairs each arrival with a picture that was taken after it, and watches the camera."""

from collections.abc import Callable

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.frames import Frame, FrameGate
from activerec_ros.nodes.runtime.messages import Arrival, Fault, LoopMessage, Move


class Viewing:
    """Args:
        preview: gets the frames that come while no view is awaited.

    Attributes:
        problem: what is wrong with the camera; mostly empty.
    """

    def __init__(
        self,
        gate: FrameGate,
        hand_on: Callable[[Arrival, np.ndarray, Frame], None],
        send_fault: Callable[[Fault], None],
        preview: Callable[[Frame], None] = lambda frame: None,
    ) -> None:
        self._gate, self._hand_on, self._send_fault = gate, hand_on, send_fault
        self._preview, self.problem = preview, ""
        self._step: LoopMessage | None = None
        self._waiting: Arrival | None = None

    def on_move(self, move: Move) -> None:
        if self._advance(move) and move.step:
            self._guarded(self._gate.moving)

    def on_arrival(self, arrival: Arrival) -> None:
        self._advance(arrival)
        if self._step and arrival.step == self._step.step and not self._waiting:
            self._waiting = arrival
            self._gate.settled(arrival.nanoseconds)

    def on_frame(self, frame: Frame) -> None:
        self._guarded(lambda: self._offer(frame))

    def watch(self) -> None:
        self.problem = ""
        self._guarded(self._gate.check)

    def _advance(self, message: LoopMessage) -> bool:
        """Whether this begins a step. A move and its arrival may come in either order."""
        last = self._step
        if last and last.episode == message.episode and message.step <= last.step:
            return False
        if not (last and last.episode == message.episode):
            self._gate.expect_frames()
        self._step, self._waiting = message, None
        return True

    def _offer(self, frame: Frame) -> None:
        picture, arrival = self._gate.offer(frame), self._waiting
        if arrival is None:
            self._preview(frame)
        elif picture is not None:
            self._waiting = None
            self._hand_on(arrival, picture, frame)

    def _guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except InputError as error:
            self.problem = str(error)
            if step := self._step:
                self._step = self._waiting = None
                self._gate.forget_view()
                reason = error.reason if isinstance(error, RigFault) else "bad_image"
                self._send_fault(Fault(episode=step.episode, cause=self.problem, reason=reason))
