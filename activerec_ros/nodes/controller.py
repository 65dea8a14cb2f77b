"""Turns moves into joint trajectories within the rig's limits, and reports where it ended up."""

import time
from dataclasses import dataclass

import numpy as np
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from activerec_ros.core.errors import InputError
from activerec_ros.nodes.base import RELIABLE, LoopNode, nanoseconds
from activerec_ros.nodes.messages import Arrival, Belief, Move

_TOLERANCE = np.radians(1.0)
_STILL = np.radians(0.02)
_STALL_SECONDS = 0.5
"""How long past its time a move may stand still short of its target."""
_SHORTEST_MOVE_SECONDS = 0.1


@dataclass
class Motion:
    move: Move | None
    """None while homing."""
    target: int | None
    """None only reads the position."""
    sent: int
    """Nanoseconds on the ROS clock; older joint states say nothing of this move."""
    due: float
    still_since: float | None = None


class Controller(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("controller", ros_arguments)
        self._grid = self.load_bundle().grid
        self._names = [joint.name for joint in self._grid.rig.moving_joints]
        self._speed = self.setting("speed")
        self._trajectories = self.create_publisher(JointTrajectory, "joint_trajectory", RELIABLE)
        if self._speed > 1 and not self._trajectories.topic_name.endswith("/sim/joint_trajectory"):
            raise InputError(
                "speed above 1 is for the simulator only: a rig keeps to its joint speeds"
            )
        self._positions: np.ndarray | None = None
        self._motion: Motion | None = None
        self._last_move: Move | None = None
        self._ended: str | None = None
        self._send_arrival = self.sender("loop/arrival")
        self.listen("loop/move", Move, self._on_move)
        self.listen("loop/belief", Belief, self._on_belief)
        self.create_subscription(
            JointState, "joint_states", self._on_joints, qos_profile_sensor_data
        )
        self.create_service(Trigger, "stop", self._on_stop)
        self.create_service(Trigger, "home", self._on_home)

    def _on_move(self, move: Move) -> None:
        last = self._last_move
        same_episode = last is not None and last.episode == move.episode
        if move.episode == self._ended or (self._motion and self._motion.target is not None):
            return
        if move.step == 0:
            if (
                not (same_episode and last and last.step)
                and self._trajectories.get_subscription_count()
            ):
                self._last_move, self.problem = move, ""
                self._motion = Motion(
                    move, None, self.get_clock().now().nanoseconds, time.monotonic()
                )
        elif same_episode and last and move.step == last.step + 1 and self._positions is not None:
            self._last_move = move
            here = self._grid.nearest_view(self._positions)
            if move.view is None or self._grid.move_between(here, move.view) is None:
                self._abort(
                    f"the policy asked for view {move.view}, which is not one move from view {here}"
                )
            else:
                self._drive(move, move.view)

    def _on_belief(self, belief: Belief) -> None:
        if (
            belief.status != "looking"
            and self._last_move
            and self._last_move.episode == belief.episode
        ):
            if self._motion and self._motion.move:
                self._halt()
            self._last_move, self._ended = None, belief.episode

    def _on_joints(self, state: JointState) -> None:
        readings = dict(zip(state.name, state.position, strict=False))
        positions = np.array([readings.get(name, np.nan) for name in self._names])
        if not np.isfinite(positions).all():
            return
        previous, self._positions = self._positions, positions
        motion, now = self._motion, time.monotonic()
        if motion is None or nanoseconds(state) <= motion.sent:
            return
        if (
            previous is None
            or np.abs(positions - previous).max() > _STILL
            or any(np.abs(state.velocity) > _STILL)
        ):
            motion.still_since = None
            return
        motion.still_since = motion.still_since or now
        if (
            now < motion.due
            or now - motion.still_since < self._grid.rig.settle_seconds / self._speed
        ):
            return
        view = self._grid.nearest_view(positions)
        on_a_view = np.abs(self._grid.joint_change(positions, view)).max() <= _TOLERANCE
        if on_a_view and motion.target in (view, None):
            self._arrive(motion, view)
        elif now - max(motion.due, motion.still_since) > max(_STALL_SECONDS / self._speed, 0.1):
            if on_a_view:
                self._arrive(motion, view)
            else:
                self._abort("the rig stands between two views: call the home service")

    def _on_stop(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._abort("stopped on request")
        response.success, response.message = True, "stopped"
        return response

    def _on_home(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._last_move or self._motion:
            response.message = "busy: call stop first"
        elif self._positions is None:
            response.message = f"no joint states for {', '.join(self._names)} yet"
        else:
            self._drive(None, self._grid.home)
            response.success, response.message = True, "moving to the home view"
        return response

    def _drive(self, move: Move | None, target: int) -> None:
        assert self._positions is not None
        change = self._grid.joint_change(self._positions, target)
        seconds = (
            max(float(self._grid.travel_seconds(change)), _SHORTEST_MOVE_SECONDS) / self._speed
        )
        self._motion = Motion(
            move, target, self.get_clock().now().nanoseconds, time.monotonic() + seconds
        )
        point = JointTrajectoryPoint(
            positions=(self._positions + change).tolist(),
            velocities=[0.0] * len(change),
            time_from_start=Duration(seconds=seconds).to_msg(),
        )
        self._trajectories.publish(JointTrajectory(joint_names=self._names, points=[point]))

    def _arrive(self, motion: Motion, view: int) -> None:
        self._motion = None
        if move := motion.move:
            settled = self.get_clock().now().nanoseconds
            self._send_arrival(
                Arrival(episode=move.episode, step=move.step, view=view, nanoseconds=settled)
            )

    def _abort(self, cause: str) -> None:
        self._halt()
        if move := self._last_move:
            self.problem, self._last_move, self._ended = cause, None, move.episode
            self._send_arrival(Arrival(episode=move.episode, step=move.step, fault=cause))

    def _halt(self) -> None:
        """Replaces the move under way by one to where the joints are now."""
        if self._motion and self._motion.target is not None and self._positions is not None:
            hold = JointTrajectoryPoint(
                positions=self._positions.tolist(), velocities=[0.0] * len(self._names)
            )
            self._trajectories.publish(JointTrajectory(joint_names=self._names, points=[hold]))
        self._motion = None
