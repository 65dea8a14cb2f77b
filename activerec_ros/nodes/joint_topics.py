"""The driver for ros2_control, and for the simulator: trajectories out, joint states in."""

import threading
import time
from collections.abc import Callable

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import Motion
from activerec_ros.hardware.driver import Driver, Reading, RigFault
from activerec_ros.nodes.base import RELIABLE, nanoseconds

_PEAK_OVER_MEAN_SPEED = 1.5
"""Of the cubic that joint_trajectory_controller fits between two points of rest."""
_BRAKING_SECONDS = 0.2
_STALE_SECONDS, _SILENCE_SECONDS = 0.3, 1.5
_STILL_SPEED = np.radians(2.0)


class JointStates:
    """The latest positions of some joints, matched by name."""

    def __init__(self, node: Node, topic: str, names: list[str]) -> None:
        self.names, self.topic = names, topic
        self.positions: np.ndarray | None = None
        self.moving, self.stamp, self.received = False, 0, time.monotonic()
        self._updated = threading.Event()
        self.on_update: Callable[[], None] = lambda: None
        node.create_subscription(JointState, topic, self._on_state, qos_profile_sensor_data)

    def fresh_positions(self, seconds: float = 5.0) -> np.ndarray:
        """Blocks, so another thread has to spin the node."""
        self._updated.clear()
        if not self._updated.wait(seconds) or self.positions is None:
            raise self.silence()
        return self.positions

    def silence(self) -> RigFault:
        return RigFault(
            f"{self.topic} gives no positions of {', '.join(self.names)}: check the joints' names, "
            "and that joint_state_broadcaster is running"
        )

    def _on_state(self, state: JointState) -> None:
        positions, speeds = (
            np.array(
                [dict(zip(state.name, values, strict=False)).get(n, np.nan) for n in self.names]
            )
            for values in (state.position, state.velocity)
        )
        if np.isfinite(positions).all():
            self.positions, self.moving = positions, bool((np.abs(speeds) > _STILL_SPEED).any())
            self.stamp, self.received = nanoseconds(state), time.monotonic()
            self._updated.set()
            self.on_update()


class JointTopics(Driver):
    def __init__(self, grid: ViewGrid, settings: Motion, node: Node, simulated: bool) -> None:
        super().__init__(grid, settings)
        self._node, self._simulated = node, simulated
        names = [joint.name for joint in grid.rig.joints.moving]
        self.states = JointStates(node, settings.states_topic, names)
        self._trajectories = node.create_publisher(
            JointTrajectory, settings.trajectory_topic, RELIABLE
        )
        self._stale_until = -1

    @property
    def connected(self) -> bool:
        return self.states.positions is not None and self._trajectories.get_subscription_count() > 0

    def await_connection(self, seconds: float) -> None:
        """Blocks, so another thread has to spin the node."""
        end = time.monotonic() + seconds
        while not self.connected and time.monotonic() < end:
            self.states.fresh_positions(seconds)
        self._require_listener()

    def forget(self) -> None:
        """A simulator jumps, so what it has said until now no longer counts."""
        if self._simulated:
            self._stale_until = self._node.get_clock().now().nanoseconds

    def read(self) -> Reading:
        states = self.states
        age = 0.0 if self._simulated else time.monotonic() - states.received
        if age > _SILENCE_SECONDS:
            raise states.silence()
        stale = age > _STALE_SECONDS or states.stamp <= self._stale_until
        return Reading(states.positions, states.moving or stale)

    def move(self, positions: np.ndarray, seconds: float) -> float:
        self._require_listener()
        seconds *= 1 if self._simulated else _PEAK_OVER_MEAN_SPEED
        self.forget()
        self._send(positions, seconds)
        return seconds

    def halt(self) -> None:
        """Replaces the move under way by one to where the joints are now."""
        if self.states.positions is not None:
            self._send(self.states.positions, 0 if self._simulated else _BRAKING_SECONDS)

    def close(self) -> None:
        self._trajectories.wait_for_all_acked(Duration(seconds=0.5))

    def _require_listener(self) -> None:
        if not self._trajectories.get_subscription_count():
            raise RigFault(
                f"nothing listens on {self._trajectories.topic_name}: check the rig file"
            )

    def _send(self, positions: np.ndarray, seconds: float) -> None:
        point = JointTrajectoryPoint(
            positions=positions.tolist(),
            velocities=[0.0] * len(positions),
            time_from_start=Duration(seconds=seconds).to_msg(),
        )
        self._trajectories.publish(JointTrajectory(joint_names=self.states.names, points=[point]))
