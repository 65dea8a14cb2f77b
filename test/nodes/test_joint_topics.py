"""Halting ros2_control, by its topic and by its action."""

import subprocess
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
from commands import ACTIVEREC
from rclpy.duration import Duration
from rigs import turntable
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import Motion
from activerec_ros.hardware.driver import RigFault
from activerec_ros.nodes.adapters.joint_topics import JointTopics
from activerec_ros.nodes.runtime.topics import RELIABLE

SPEED = 60
needs_control_msgs = pytest.mark.skipif(not find_spec("control_msgs"), reason="it has no wheel")


class Table:
    """A driver whose clock the test turns, and the topics of its controller."""

    def __init__(self, probe, monkeypatch):
        self.probe, self.now = probe, 0.0
        for module in ("joint_topics", "joint_states"):
            monkeypatch.setattr(f"activerec_ros.nodes.adapters.{module}.time", self)
        self._states = probe.node.create_publisher(JointState, "joint_states", RELIABLE)
        self.commands = probe.record("table/joint_trajectory", JointTrajectory)
        motion = Motion(driver="ros2_control", trajectory_topic="table/joint_trajectory")
        self.driver = JointTopics(ViewGrid(turntable(SPEED)), motion, probe.node, simulated=False)
        probe.until(self._states.get_subscription_count)
        self.report(0)
        probe.until(lambda: self.driver.connected)

    def monotonic(self):
        return self.now

    def report(self, degrees):
        self.now += 0.05
        state = JointState(name=["turntable"], position=[np.radians(degrees)])
        self._states.publish(state)
        self.probe.until(lambda: self.driver.states.received == self.now)

    def turn_half_way(self):
        self.driver.move(np.radians([90]), 90 / SPEED)
        for degrees in (36, 39, 42, 45):
            self.report(degrees)

    def braking_point(self):
        self.probe.until(lambda: len(self.commands) == 2)
        (point,) = self.commands[-1].points
        return np.degrees(point.positions[0]), Duration.from_msg(
            point.time_from_start
        ).nanoseconds / 1e9


@pytest.fixture
def table(probe, monkeypatch):
    return Table(probe, monkeypatch)


@pytest.mark.parametrize("age", [0, 0.25])
def test_a_halt_goes_neither_back_nor_too_fast(table, age):
    table.turn_half_way()
    table.now += age
    table.driver.halt()
    degrees, seconds = table.braking_point()
    assert 45 + SPEED * age < degrees <= 45 + SPEED * (age + 0.1) + 1e-6
    assert 1.5 * (degrees - 45) / seconds <= SPEED  # even if it stands where it was last heard


def test_without_fresh_positions_a_halt_fails_and_is_made_when_they_return(table):
    table.turn_half_way()
    table.now += 1
    with pytest.raises(RigFault, match="could jerk"):
        table.driver.halt()
    table.report(80)
    table.driver.read()
    assert 80 <= table.braking_point()[0] <= 86


def test_a_joint_that_leaves_its_move_is_a_fault(table):
    table.turn_half_way()
    table.report(-20)
    with pytest.raises(RigFault, match="turntable left its planned move"):
        table.driver.read()


def serve_goals(probe, accept):
    """A controller that is paused: its goals never end. Returns the list of cancelled ones."""
    from control_msgs.action import FollowJointTrajectory
    from rclpy.action import ActionServer, CancelResponse, GoalResponse

    cancelled = []
    server = ActionServer(
        probe.node,
        FollowJointTrajectory,
        "table/follow_joint_trajectory",
        lambda goal: FollowJointTrajectory.Result(),
        goal_callback=lambda _: GoalResponse.ACCEPT if accept else GoalResponse.REJECT,
        handle_accepted_callback=lambda goal: None,
        cancel_callback=lambda goal: cancelled.append(goal) or CancelResponse.ACCEPT,
    )
    return server, cancelled


@needs_control_msgs
@pytest.mark.parametrize("at_once", [True, False])
def test_a_halt_cancels_the_goal_even_without_joint_states(table, at_once):
    _, cancelled = serve_goals(table.probe, accept=True)
    table.probe.until(lambda: not table.driver.advice())
    table.driver.move(np.radians([90]), 1.5) if at_once else table.turn_half_way()
    table.now += 1
    table.driver.halt()
    (goal,) = table.probe.until(lambda: cancelled)
    assert np.degrees(goal.request.trajectory.points[0].positions) == pytest.approx(90)
    assert table.commands == []


@needs_control_msgs
def test_a_rejected_goal_is_a_fault(table):
    serve_goals(table.probe, accept=False)
    table.probe.until(lambda: not table.driver.advice())
    table.driver.move(np.radians([90]), 1.5)
    with pytest.raises(RigFault, match="rejected the move"):
        table.probe.until(lambda: not table.driver.read())


@needs_control_msgs
def test_doctor_names_the_active_controller(probe, workshop):
    from control_msgs.msg import JointTrajectoryControllerState as State

    serve_goals(probe, accept=False)
    probe.node.create_publisher(State, "table/controller_state", RELIABLE)
    for topic, message in {
        "scaled/controller_state": State(joint_names=["turntable"]),
        "gripper/controller_state": State(joint_names=["finger"]),
        "joint_states": JointState(name=["turntable"], position=[0.0]),
    }.items():
        publisher = probe.node.create_publisher(type(message), topic, RELIABLE)
        probe.node.create_timer(0.02, partial(publisher.publish, message))
    rig = workshop.rig(
        motion={"driver": "ros2_control", "trajectory_topic": "table/joint_trajectory"}
    )
    options = (
        "--rig",
        rig,
        "--namespace",
        probe.namespace,
        "--picture",
        workshop.folder / "seen.png",
    )
    doctor = probe.run("doctor", [*ACTIVEREC, "doctor", *options], stdout=subprocess.PIPE)
    probe.until(lambda: doctor.poll() is not None)
    assert f"trajectory_topic to /{probe.namespace}/scaled/joint_trajectory" in doctor.stdout.read()
