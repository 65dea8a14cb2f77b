"""Motors behind ros2_control's topics, and cameras behind a ROS driver's."""

import array
import time

import numpy as np
import pytest
from commands import ACTIVEREC
from deployment import MARK_HIDDEN, MUGS
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image, JointState
from test_real_rig import Deployed
from trajectory_msgs.msg import JointTrajectory

from activerec_ros.core.pixels import encode_file
from activerec_ros.core.resources import share_folder
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.store import ViewStore
from activerec_ros.nodes.adapters.images import to_message
from activerec_ros.nodes.runtime.topics import RELIABLE

MOTION = {"driver": "ros2_control", "trajectory_topic": "table/joint_trajectory"}


class RosHardware:
    """The emulated table behind topics: wrapped angles, a stray joint, and wrong stamps."""

    def __init__(self, probe, workshop, topic, qos):
        self._steppers, self._workshop, self.silent = workshop.steppers, workshop, False
        self._compressed, self.speeds = topic.endswith("compressed"), []
        node = probe.node
        self._frames = node.create_publisher(
            CompressedImage if self._compressed else Image, topic, qos
        )
        self._states = node.create_publisher(JointState, "joint_states", RELIABLE)
        node.create_subscription(
            JointTrajectory, MOTION["trajectory_topic"], self._follow, RELIABLE
        )
        node.create_timer(0.04, self._publish)

    def _angle(self):
        return (self._steppers.actual[0] + 180) % 360 - 180

    def _follow(self, trajectory):
        (point,) = trajectory.points
        assert (trajectory.joint_names, list(point.velocities)) == (["turntable"], [0])
        change = np.degrees(point.positions[0]) - self._angle()
        assert abs(change) < 181
        self.speeds.append(
            abs(change) / (Duration.from_msg(point.time_from_start).nanoseconds / 1e9)
        )
        with self._workshop.board.lock:
            self._steppers.start(np.array([change, 0, 0]), self.speeds[-1] or 1, 1e5)

    def _publish(self):
        if not self.silent:
            positions = [time.monotonic(), np.radians(self._angle())]
            self._states.publish(JointState(name=["gripper", "turntable"], position=positions))
        frame = self._workshop.frame()
        frame = frame - (frame > 3) * self._workshop.rng.integers(
            3, size=frame.shape, dtype=np.uint8
        )
        jpeg = array.array("B", encode_file(frame, ".jpg"))
        self._frames.publish(
            CompressedImage(format="jpeg", data=jpeg) if self._compressed else to_message(frame)
        )


@pytest.mark.parametrize(
    ("topic", "qos"),
    [("usb/image_raw", qos_profile_sensor_data), ("usb/image_raw/compressed", RELIABLE)],
)
def test_parts_are_recognised_through_topics(probe, workshop, captured, topic, qos):
    hardware, rig = (
        RosHardware(probe, workshop, topic, qos),
        Deployed(probe, workshop, captured / "bundle"),
    )
    rig.start(camera={"topic": topic}, motion=MOTION)
    assert hardware.speeds == []
    workshop.place(MUGS[2], MARK_HIDDEN)
    answer = rig.recognize()
    assert (answer["top"][0][0], answer["status"] != "fault") == (MUGS[2], True)
    assert 1.5 * max(hardware.speeds) <= 360.01  # the peak of a cubic
    hardware.silent = True
    rig.reported("gives no positions of turntable")
    workshop.place(MUGS[2], MARK_HIDDEN)
    assert rig.recognize()["status"] == "fault"


def test_capture_works_through_topics(probe, workshop):
    RosHardware(probe, workshop, "camera/image_raw", RELIABLE)
    workshop.place(MUGS[0])
    rig = workshop.rig(
        views={"azimuths": 3, "elevations": [20]},
        camera={"topic": "camera/image_raw"},
        motion=MOTION,
    )
    (workshop.folder / "keys").write_text("\n")
    options = ["--rig", rig, "--out", workshop.folder / "store", "--namespace", probe.namespace]
    with (workshop.folder / "keys").open() as keys:
        process = probe.run(
            "capture", [*ACTIVEREC, "capture", "mug", "--seconds", "0", *options], stdin=keys
        )
    probe.until(lambda: process.poll() is not None)
    assert process.returncode == 0, process.stderr.read()
    assert len(ViewStore(workshop.folder / "store").samples) == 1
    assert workshop.steppers.actual[0] == pytest.approx(240, abs=0.5)


def test_an_arms_viewpoints_are_taught_from_its_joint_states(probe, tmp_path):
    text = (share_folder() / "config" / "rigs" / "arm.yaml").read_text()
    (tmp_path / "rig.yaml").write_text(text + "hardware: {motion: {driver: ros2_control}}")
    (tmp_path / "keys").write_text("0 20\n30 20\n5\n30 20\n1\n")
    names = [joint.name for joint in load_rig("arm").joints.arm]
    states = probe.node.create_publisher(JointState, "joint_states", RELIABLE)
    state = JointState(name=names[::-1], position=np.radians([6, 5, 4, 3, 2, 1]).tolist())
    probe.node.create_timer(0.02, lambda: states.publish(state))
    options = ["--rig", tmp_path / "rig.yaml", "--namespace", probe.namespace]
    with (tmp_path / "keys").open() as keys:
        process = probe.run("teach", [*ACTIVEREC, "viewpoints", "teach", *options], stdin=keys)
    probe.until(lambda: process.poll() is not None)
    first, second = load_rig(tmp_path / "rig.yaml").views.points
    assert (first.safe_to, second.safe_to, second.azimuth) == ((1,), (0,), 30)
    assert first.joints == (1, 2, 3, 4, 5, 6)
