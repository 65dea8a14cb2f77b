"""Makes the policy's moves, halts the rig when anything fails, and reports where it ended up."""

from collections.abc import Callable

from rclpy.publisher import Publisher
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.core.agent import Prediction
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.hardware.driver import Driver, FaultReason, RigFault
from activerec_ros.hardware.drivers import open_driver
from activerec_ros.hardware.pilot import Pilot
from activerec_ros.nodes.base import LoopNode, latched
from activerec_ros.nodes.joint_topics import JointTopics
from activerec_ros.nodes.liveness import Liveness
from activerec_ros.nodes.messages import Arrival, Belief, Fault, Move, prediction_text

_IDLE_POLL_SECONDS, _BUSY_POLL_SECONDS = 0.1, 0.015


class Controller(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("controller", ros_arguments)
        _, rig, hardware = self.load_setup()
        speed, grid = self.setting("speed"), ViewGrid(rig)
        if speed > 1 and not self.simulated:
            raise InputError("speed above 1 is for the simulator: a rig keeps to its joint speeds")
        self._topics: JointTopics | None = None
        if hardware.motion.driver == "ros2_control":
            self._topics = JointTopics(grid, hardware.motion, self, self.simulated)
            self._topics.states.on_update = self._poll
        self._driver: Driver = self._topics or open_driver(grid, hardware.motion)
        self._pilot = Pilot(self._driver, speed)
        self._move: Move | None = None
        """The latest of the episode under way."""
        self._ended: Fault | None = None
        self._located = ""
        """The episode whose first request has been taken up."""
        self._instruction = ""
        self._send_arrival = self.sender("loop/arrival")
        self._send_fault = self.sender("loop/fault")
        self._instructions = self.create_publisher(String, "instruction", latched())
        self._last_words: Publisher = self.create_publisher(String, "prediction", latched())
        self._spoke = False
        self.listen("loop/move", Move, self._on_move)
        self.listen("loop/belief", Belief, self._on_belief)
        self.listen("loop/fault", Fault, self._on_fault)
        Liveness(self, self._on_death)
        self.every(_IDLE_POLL_SECONDS, self._poll)
        self._quick_polls = self.every(_BUSY_POLL_SECONDS, self._poll)
        self.create_service(Trigger, "stop", self._on_stop)
        self.create_service(Trigger, "home", self._on_home)
        self.create_service(Trigger, "done", self._on_done)

    def shut_down(self) -> None:
        self._abort("the controller node was shut down", "stopped")
        self._driver.close()

    def _on_move(self, move: Move) -> None:
        last = self._move if self._move and self._move.episode == move.episode else None
        if self._ended and move.episode == self._ended.episode:
            self._send_fault(self._ended)
        elif self._pilot.moving:
            return
        elif move.step == 0 and not (last and last.step):
            if self._topics and self.simulated and not self._topics.connected:
                return
            if self._topics and move.episode != self._located:  # a repeat would unsettle it
                self._topics.forget()
            self._located = move.episode
            self._move, self.problem = move, ""
            self._guarded(self._pilot.locate)
        elif last and move.step == last.step + 1 and (view := move.view) is not None:
            self._move = move
            self._guarded(lambda: self._pilot.go(view))

    def _on_belief(self, belief: Belief) -> None:
        if belief.status != "looking":
            self._on_fault(Fault(episode=belief.episode, cause="the episode is over"))
            return
        known = [message.episode for message in (self._move, self._ended) if message]
        if belief.step == 0 and belief.episode not in known:  # from now on `stop` ends it
            if self._move:
                self._abort("another episode began", "stopped")
            self._move = Move(episode=belief.episode, step=0, view=None)
        if self._spoke:  # a late subscriber must not get that old fault beside the new answer
            self.destroy_publisher(self._last_words)
            self._last_words = self.create_publisher(String, "prediction", latched())
            self._spoke = False

    def _on_fault(self, fault: Fault) -> None:
        if self._move and self._move.episode == fault.episode:
            self._pilot.halt()
            self._move, self._ended = None, fault

    def _on_death(self, node: str, cause: str) -> None:
        if move := self._move:
            self._abort(cause, "node_lost")
            if node == "recognizer":
                prediction = Prediction(status="fault", views=move.step, reason="node_lost")
                now = self.get_clock().now().nanoseconds
                self._last_words.publish(
                    String(data=prediction_text(prediction, move.episode, now))
                )
                self._spoke = True

    def _poll(self) -> None:
        self._guarded(self._report_arrival)
        self.busy = self._pilot.moving
        if self._topics or not self.busy:  # joint states trigger their own polls
            self._quick_polls.cancel()
        elif self._quick_polls.is_canceled():
            self._quick_polls.reset()
        if self._driver.instruction != self._instruction:
            self._instruction = self._driver.instruction
            self._instructions.publish(String(data=self._instruction))
            if self._instruction:
                self.get_logger().info(f"{self._instruction}, then call the done service.")

    def _report_arrival(self) -> None:
        view, move = self._pilot.poll(), self._move
        if view is not None and move:
            now = self.get_clock().now().nanoseconds
            self._send_arrival(
                Arrival(episode=move.episode, step=move.step, view=view, nanoseconds=now)
            )

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._abort("stopped on request", "stopped")
        response.success, response.message = True, "stopped"
        return response

    def _on_home(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._move or self._pilot.moving:
            response.message = "busy: call stop first"
        else:
            self.problem = ""
            self._guarded(self._pilot.home)
            response.success = not self.problem
            response.message = self.problem or "moving to the home view"
        return response

    def _on_done(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success = bool(self._driver.instruction)
        response.message = "looking" if response.success else "nothing was asked for"
        self._guarded(self._driver.confirm)
        return response

    def _guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except RigFault as fault:
            if not self._move and str(fault) != self.problem:
                self.warn(str(fault))
            self.problem = str(fault)
            self._abort(str(fault), fault.reason)

    def _abort(self, cause: str, reason: FaultReason) -> None:
        self._pilot.halt()
        if self._move:
            self.problem = cause
            fault = Fault(episode=self._move.episode, cause=cause, reason=reason)
            self._send_fault(fault)
            self._on_fault(fault)
