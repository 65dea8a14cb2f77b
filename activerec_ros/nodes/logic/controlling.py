"""Makes the policy's moves, halts the rig when anything fails, and reports where it ended up."""

import time
from collections.abc import Callable

from activerec_ros.hardware.driver import FaultReason, RigFault
from activerec_ros.hardware.motion_controller import MotionController
from activerec_ros.nodes.runtime.messages import Arrival, Belief, Fault, Move

Answer = tuple[bool, str]
"""Whether a request was granted, and what to tell whoever asked."""
STOPPED = "stopped on request"


class Controlling:
    """Args:
        now: nanoseconds on the ROS clock.
        on_episode: called before an episode's first reading of the joints.
        all_up: whether every node is running, so that an episode's first step may move the rig.

    Attributes:
        move: the latest of the episode under way.
        problem: the latest fault; empty while all is well.
    """

    def __init__(
        self,
        controller: MotionController,
        send: Callable[[Arrival | Fault], None],
        now: Callable[[], int],
        on_episode: Callable[[], None] = lambda: None,
        all_up: Callable[[], bool] = lambda: True,
    ) -> None:
        self._controller, self._send, self._now = controller, send, now
        self._on_episode, self._all_up = on_episode, all_up
        self.move: Move | None = None
        self.problem = ""
        self._ended: Fault | None = None
        self._located = ""
        """The episode whose first request has been taken up."""
        self._announced = ""
        """The latest episode that is known to have begun after the latest stop."""
        self._stopped = 0

    def on_move(self, move: Move) -> None:
        last = self.move if self.move and self.move.episode == move.episode else None
        if self._ended and move.episode == self._ended.episode:
            self._send(self._ended)
        elif self._controller.moving:
            return
        elif move.step == 0 and not (last and last.step):
            if move.episode != self._located:  # a repeat would unsettle it
                self._on_episode()
            self._located = move.episode
            self.move, self.problem = move, ""
            self._guarded(lambda: self._controller.locate(self._may_move))
        elif last and move.step == last.step + 1 and (view := move.view) is not None:
            self.move, turn, rig = move, move.turn, self._controller
            self._guarded(lambda: rig.go(view) if turn is None else rig.go_past(view, turn))

    def on_belief(self, belief: Belief) -> None:
        if belief.status != "looking":
            self.on_fault(Fault(episode=belief.episode, cause="the episode is over"))
            return
        known = [message.episode for message in (self.move, self._ended) if message]
        if belief.step == 0 and belief.episode not in known:  # from now on `stop` ends it
            if self.move:
                self.abort("another episode began", "stopped")
            self.move = Move(episode=belief.episode, step=0, view=None)
        if self.move and self.move.episode == belief.episode and 0 < belief.began < self._stopped:
            self.stop()  # the stop overtook the news of this episode
        else:
            self._announced = belief.episode

    def on_fault(self, fault: Fault) -> None:
        if self.move and self.move.episode == fault.episode:
            self._controller.halt()
            self.move, self._ended = None, fault

    def poll(self) -> None:
        self._guarded(self._report_arrival)

    def stop(self) -> None:
        self._stopped = time.time_ns()
        self._controller.retry_halt()
        self.abort(STOPPED, "stopped")

    def home(self) -> Answer:
        if self.move or self._controller.moving:
            return False, self._instruction() or "busy: call stop first"
        self.problem = ""
        self._guarded(self._controller.home)
        return not self.problem, self.problem or self._instruction() or "moving to the home view"

    def done(self) -> Answer:
        if not self._controller.driver.instruction:
            return False, "nothing was asked for"
        self.problem = ""
        self._guarded(self._controller.driver.confirm)
        return not self.problem, self.problem or "going on"

    def abort(self, cause: str, reason: FaultReason) -> None:
        self._controller.halt()
        if self.move:
            self.problem = cause
            fault = Fault(episode=self.move.episode, cause=cause, reason=reason)
            self._send(fault)
            self.on_fault(fault)

    def _may_move(self) -> bool:
        return bool(self.move and self.move.episode == self._announced) and self._all_up()

    def _instruction(self) -> str:
        instruction = self._controller.driver.instruction
        return instruction and f"{instruction}, then call the done service"

    def _report_arrival(self) -> None:
        view, move = self._controller.poll(), self.move
        if view is not None and move:
            now = self._now()
            self._send(Arrival(episode=move.episode, step=move.step, view=view, nanoseconds=now))

    def _guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except RigFault as fault:
            self.problem = str(fault)
            self.abort(str(fault), fault.reason)
