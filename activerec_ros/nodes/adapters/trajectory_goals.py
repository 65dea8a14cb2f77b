"""Trajectories as `FollowJointTrajectory` goals, which can be cancelled. Needs `control_msgs`."""

import threading
import time
from functools import partial

from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTrajectoryControllerState
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from trajectory_msgs.msg import JointTrajectory

from activerec_ros.hardware.driver import RigFault

_LISTENING_SECONDS = 1.5
_STATE_TYPE = "control_msgs/msg/JointTrajectoryControllerState"


class TrajectoryGoals:
    """Args:
    controller: its full name, such as `/joint_trajectory_controller`.
    """

    def __init__(self, node: Node, controller: str) -> None:
        self._node, self._controller = node, controller
        self._client = ActionClient(
            node, FollowJointTrajectory, f"{controller}/follow_joint_trajectory"
        )
        self._goal: Future | None = None
        self._failure = ""
        self._cancelled = threading.Event()
        self._cancelled.set()

    @property
    def ready(self) -> bool:
        return self._client.server_is_ready()

    def send(self, trajectory: JointTrajectory) -> None:
        self._failure = ""
        self._goal = self._client.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory))
        self._goal.add_done_callback(self._on_answer)

    def cancel(self) -> bool:
        """Returns whether there was a goal."""
        goal = self._goal
        if goal and not self.ready:
            raise RigFault(f"{self._controller} is gone, so its goal cannot be cancelled")
        self._goal = None
        if goal:
            self._cancelled.clear()
            if goal.done():  # at once, since the node may never spin again
                self._cancel(goal)
            else:
                goal.add_done_callback(self._cancel)
        return goal is not None

    def check(self) -> None:
        """Raises once, if the controller has refused or given up the latest goal."""
        if self._failure:
            failure, self._failure = self._failure, ""
            raise RigFault(f"{self._controller} {failure}")

    def close(self) -> None:
        self._cancelled.wait(0.5)

    def active_controllers(self, joints: list[str]) -> list[str] | None:
        """Those that drive these joints; None if no controller says. An inactive one keeps its
        topics and its action, but publishes no state. Blocks, so another thread has to spin."""
        active: set[str] = set()

        def on_state(controller: str, state: JointTrajectoryControllerState) -> None:
            if set(joints) <= set(state.joint_names):
                active.add(controller)

        subscriptions = [
            self._node.create_subscription(
                JointTrajectoryControllerState,
                topic,
                partial(on_state, topic.rpartition("/")[0]),
                qos_profile_sensor_data,
            )
            for topic, types in self._node.get_topic_names_and_types()
            if _STATE_TYPE in types
        ]
        end = time.monotonic() + _LISTENING_SECONDS
        while subscriptions and self._controller not in active and time.monotonic() < end:
            time.sleep(0.02)
        return sorted(active.copy()) if subscriptions else None

    def _cancel(self, goal: Future) -> None:
        if goal.result().accepted:
            goal.result().cancel_goal_async().add_done_callback(lambda _: self._cancelled.set())

    def _on_answer(self, goal: Future) -> None:
        if goal.result().accepted:
            goal.result().get_result_async().add_done_callback(partial(self._on_result, goal))
        elif goal is self._goal:
            self._failure = "rejected the move: `activerec doctor` finds the active controller"

    def _on_result(self, goal: Future, outcome: Future) -> None:
        result = outcome.result().result
        if goal is self._goal and result.error_code != result.SUCCESSFUL:
            self._failure = f"gave up the move: {result.error_string or result.error_code}"
