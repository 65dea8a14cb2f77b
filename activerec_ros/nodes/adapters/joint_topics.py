"""The driver for ros2_control, and for the simulator: trajectories out, joint states in."""

import time
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import Motion
from activerec_ros.hardware.driver import Driver, Reading, RigFault
from activerec_ros.nodes.adapters.joint_states import JointStates
from activerec_ros.nodes.runtime.topics import RELIABLE

_PEAK_OVER_MEAN_SPEED = 1.5
"""Of the cubic that joint_trajectory_controller fits between two points of rest."""
_BRAKING_SECONDS = 0.2
_STALE_SECONDS, _SILENCE_SECONDS = 0.3, 1.5
_ARRIVED, _ASTRAY = np.radians([1.0, 5.0])


class _Plan(NamedTuple):
    start: np.ndarray
    goal: np.ndarray
    peak_speed: float


class JointTopics(Driver):
    """Where `control_msgs` is installed and the controller has its action, moves are goals."""

    def __init__(self, grid: ViewGrid, settings: Motion, node: Node, simulated: bool) -> None:
        super().__init__(grid, settings)
        self._node, self._simulated = node, simulated
        names = [joint.name for joint in grid.rig.joints.moving]
        self.states = JointStates(node, settings.states_topic, names)
        self._trajectories = node.create_publisher(
            JointTrajectory, settings.trajectory_topic, RELIABLE
        )
        self._controller = self._trajectories.topic_name.rpartition("/")[0]
        self._goals = None
        if not simulated and find_spec("control_msgs"):
            from activerec_ros.nodes.adapters.trajectory_goals import TrajectoryGoals

            self._goals = TrajectoryGoals(node, self._controller)
        self._stale_until = -1
        self._plan: _Plan | None = None
        """Of a real rig's move, until that has arrived or has been halted."""
        self._halt_due = False

    @property
    def connected(self) -> bool:
        return self.states.positions is not None and self._heard

    def await_connection(self, seconds: float) -> None:
        """Blocks, so another thread has to spin the node."""
        end = time.monotonic() + seconds
        while not self.connected and time.monotonic() < end:
            self.states.fresh_positions(seconds)
        active = self._goals.active_controllers(self.states.names) if self._goals else None
        if active and self._controller not in active:
            raise RigFault(
                f"the active controller of these joints is {active[0]}: set "
                f"hardware.motion.trajectory_topic to {active[0]}/joint_trajectory"
            )
        self._require_listener()
        if active == [] and self._goals and self._goals.ready:
            raise RigFault(f"{self._controller} is not active: see `ros2 control list_controllers`")

    def advice(self) -> list[str]:
        if self._goals and self._goals.ready:
            return []
        missing = (
            "the controller's follow_joint_trajectory action" if self._goals else "control_msgs"
        )
        return [
            f"Without {missing}, moves cannot be cancelled, and a halt needs fresh joint states."
        ]

    def forget(self) -> None:
        """A simulator jumps, so what it has said until now no longer counts."""
        if self._simulated:
            self._stale_until = self._node.get_clock().now().nanoseconds

    def read(self) -> Reading:
        states, age = self.states, self._age
        if age > _SILENCE_SECONDS:
            raise states.silence()
        if self._goals:
            self._goals.check()
        if self._plan and states.positions is not None:
            self._follow(self._plan, states.positions)
        stale = age > _STALE_SECONDS or states.stamp <= self._stale_until
        return Reading(states.positions, states.moving or stale)

    def move(self, positions: np.ndarray, seconds: float) -> float:
        self._require_listener()
        self.forget()
        if not self._simulated and (start := self.states.positions) is not None:
            speed = float(np.linalg.norm(positions - start)) / seconds
            self._plan, self._halt_due = _Plan(start, positions, speed), False
            seconds *= _PEAK_OVER_MEAN_SPEED
        goals = self._goals if self._goals and self._goals.ready else None
        (goals.send if goals else self._trajectories.publish)(self._trajectory(positions, seconds))
        return seconds

    def halt(self) -> None:
        positions = self.states.positions
        if self._goals and self._goals.cancel():
            self._plan = None
        elif self._simulated and positions is not None:
            self._trajectories.publish(self._trajectory(positions, 0))
        elif self._plan and positions is not None:
            self._halt_due = True
            self._require_listener()
            if not self._brake(self._plan, positions):
                raise RigFault(
                    f"{self.states.topic} does not say where the joints are, and a halt at a guess "
                    "could jerk them"
                )

    def close(self) -> None:
        if self._goals:
            self._goals.close()
        self._trajectories.wait_for_all_acked(Duration(seconds=0.5))

    @property
    def _age(self) -> float:
        return 0.0 if self._simulated else time.monotonic() - self.states.received

    @property
    def _heard(self) -> bool:
        ready = self._goals is not None and self._goals.ready
        return ready or self._trajectories.get_subscription_count() > 0

    def _follow(self, plan: _Plan, positions: np.ndarray) -> None:
        offsets = np.abs(self.grid.shortest(positions - (plan.start + plan.goal) / 2))
        astray = offsets > np.abs(plan.goal - plan.start) / 2 + _ASTRAY
        if np.abs(self.grid.shortest(plan.goal - positions)).max() < _ARRIVED:
            self._plan = None
        elif self._halt_due:
            self._brake(plan, positions)
        elif astray.any():
            raise RigFault(
                f"{self.states.names[astray.argmax()]} left its planned move: check that its "
                "angles do not wrap, and that nothing else commands it"
            )

    def _brake(self, plan: _Plan, positions: np.ndarray) -> bool:
        """The topic cannot cancel, so this replaces the move by one to a point just ahead on it.
        Returns false if the positions are old or have wrapped, and so may be far from the joints.
        """
        age, remaining = self._age, plan.goal - positions
        if age > _STALE_SECONDS or np.abs(positions - (plan.start + plan.goal) / 2).max() > np.pi:
            return False
        ahead = min(self.states.speed, plan.peak_speed) * (age + _BRAKING_SECONDS / 2)
        share = min(ahead / max(float(np.linalg.norm(remaining)), 1e-9), 1)
        seconds = _BRAKING_SECONDS + _PEAK_OVER_MEAN_SPEED * age
        self._trajectories.publish(self._trajectory(positions + share * remaining, seconds))
        self._plan = None
        return True

    def _require_listener(self) -> None:
        if not self._heard:
            ours = self._trajectories.topic_name
            others = [
                topic
                for topic, types in self._node.get_topic_names_and_types()
                if "trajectory_msgs/msg/JointTrajectory" in types and topic != ours
            ]
            advice = f"; there is {', '.join(others)}" if others else ""
            raise RigFault(f"nothing listens on {ours}: check the rig file{advice}")

    def _trajectory(self, positions: np.ndarray, seconds: float) -> JointTrajectory:
        point = JointTrajectoryPoint(
            positions=positions.tolist(),
            velocities=[0.0] * len(positions),
            time_from_start=Duration(seconds=seconds).to_msg(),
        )
        return JointTrajectory(joint_names=self.states.names, points=[point])
