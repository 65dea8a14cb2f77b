"""The node that moves the joints, and serves `stop`, `home` and `done`."""

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.publisher import Publisher
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.core.agent import Prediction
from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.hardware.driver import Driver
from activerec_ros.hardware.drivers import open_driver
from activerec_ros.hardware.motion_controller import MotionController
from activerec_ros.nodes.adapters.joint_topics import JointTopics
from activerec_ros.nodes.logic.controlling import Controlling
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.liveness import Liveness
from activerec_ros.nodes.runtime.messages import Arrival, Belief, Fault, Move, prediction_text
from activerec_ros.nodes.runtime.topics import latched

_IDLE_POLL_SECONDS, _BUSY_POLL_SECONDS = 0.1, 0.015


class Controller(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("controller", ros_arguments)
        setup = self.load_setup()
        rig, hardware = setup.rig, setup.hardware
        speed, grid = self.setting("speed"), ViewGrid(rig)
        if speed > 1 and not self.simulated:
            raise InputError("speed above 1 is for the simulator: a rig keeps to its joint speeds")
        self._topics: JointTopics | None = None
        if hardware.motion.driver == "ros2_control":
            self._topics = JointTopics(grid, hardware.motion, self, self.simulated)
            self._topics.states.on_update = self._poll
        self._driver: Driver = self._topics or open_driver(grid, hardware.motion)
        self._controller = MotionController(self._driver, speed)
        senders = {Arrival: self.sender("loop/arrival"), Fault: self.sender("loop/fault")}
        self._logic = Controlling(
            self._controller,
            lambda message: senders[type(message)](message),
            lambda: self.get_clock().now().nanoseconds,
            self._topics.forget if self._topics else lambda: None,
            lambda: self._liveness.all_up,
        )
        self._instruction = self._told = ""
        self._instructions = self.create_publisher(String, "instruction", latched())
        self._last_words: Publisher = self.create_publisher(String, "prediction", latched())
        self._spoke = False
        self._stops: list[Future] = []
        self.listen("loop/move", Move, self._on_move)
        self.listen("loop/belief", Belief, self._on_belief)
        self.listen("loop/fault", Fault, self._logic.on_fault)
        self._liveness = Liveness(self, self._on_death)
        self.every(_IDLE_POLL_SECONDS, self._poll)
        self._quick_polls = self.every(_BUSY_POLL_SECONDS, self._poll)
        self.create_service(Trigger, "stop", self._on_stop, callback_group=ReentrantCallbackGroup())
        self.serve("home", self._logic.home)
        self.serve("done", self._logic.done)

    @property
    def problem(self) -> str:
        failure = self._controller.halt_failure
        causes = self._logic.problem, failure and f"the rig may still be moving: {failure}"
        return "; ".join(filter(None, causes))

    @property
    def busy(self) -> bool:
        return self._controller.moving

    def shut_down(self) -> None:
        self._logic.abort("the controller node was shut down", "stopped")
        self._driver.close()

    def _on_move(self, move: Move) -> None:
        if move.step or not (self.simulated and self._topics) or self._topics.connected:
            self._logic.on_move(move)

    def _on_belief(self, belief: Belief) -> None:
        self._logic.on_belief(belief)
        # A late subscriber must not get that old fault beside the new answer.
        if self._spoke and belief.status == "looking":
            self.destroy_publisher(self._last_words)
            self._last_words = self.create_publisher(String, "prediction", latched())
            self._spoke = False

    def _on_death(self, node: str, cause: str) -> None:
        if move := self._logic.move:
            self._logic.abort(cause, "node_lost")
            if node == "recognizer":
                prediction = Prediction(status="fault", views=move.step, reason="node_lost")
                now = self.get_clock().now().nanoseconds
                self._last_words.publish(
                    String(data=prediction_text(prediction, move.episode, now))
                )
                self._spoke = True

    def _poll(self) -> None:
        reported = self._logic.move is not None  # the recognizer logs an episode's faults
        before = self._logic.problem
        self._logic.poll()
        if not reported and self._logic.problem not in (before, ""):
            self.warn(self._logic.problem)
        if self._controller.halt_failure != self._told:
            self._told = self._controller.halt_failure
            if self._told:
                self.get_logger().error(f"the rig may still be moving: {self._told}")
        while self._stops and not self._controller.braking:
            self._stops.pop().set_result(self._controller.halt_failure)
        if self._topics or not self.busy:  # joint states trigger their own polls
            self._quick_polls.cancel()
        elif self._quick_polls.is_canceled():
            self._quick_polls.reset()
        if self._driver.instruction != self._instruction:
            self._instruction = self._driver.instruction
            self._instructions.publish(String(data=self._instruction))
            if self._instruction:
                self.get_logger().info(f"{self._instruction}, then call the done service.")

    async def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Halts at once, and replies when the joints have stopped, or have failed to."""
        self._logic.stop()
        self._stops.append(outcome := Future(executor=self.executor))
        failure = await outcome
        response.success = not failure
        response.message = f"the rig may still be moving: {failure}" if failure else "stopped"
        return response
