"""Stands in for the hardware, and puts one object after another on the table."""

import os
import sys
import time
import uuid
from pathlib import Path

import numpy as np
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from activerec_ros.core.documents import MANIFEST
from activerec_ros.core.errors import InputError
from activerec_ros.core.faults import FaultRates
from activerec_ros.data.replay import replay
from activerec_ros.data.store import ViewStore
from activerec_ros.nodes.adapters.clock_topic import ClockTopic
from activerec_ros.nodes.adapters.images import camera_info, to_message
from activerec_ros.nodes.bringup.settings import LIVE_CONTROLS
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.messages import Belief, Outcome, Scene, Start, Truth
from activerec_ros.nodes.runtime.topics import RELIABLE, latched
from activerec_ros.sim.object_stream import ObjectStream, demo_objects, objects_in
from activerec_ros.sim.simulation import Simulation

_FRAME_SECONDS = 1 / 30
_FASTEST_TICK = 0.004
_REPEAT_SECONDS, _SCENE_SECONDS = 0.25, 0.07
_PAUSE_SECONDS = 1.5
"""Between objects, so that a viewer can read the answer."""
_ABANDON_SECONDS = 30.0
_NEWCOMER_SECONDS = 10.0
_FRAME_ID = "camera_optical_frame"


class Sim(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("sim", ros_arguments)
        if not self.simulated:
            raise InputError(
                "the sim node is only for a graph that is declared simulated: use `activerec sim`"
            )
        bundle = self.load_setup().require_bundle()
        manifest = bundle.manifest
        if self.setting("gui") and sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise InputError("gui needs a screen, and DISPLAY is not set")
        self._rig, self._speed = manifest.rig, self.setting("speed")
        self._classes = set(manifest.classes)
        self._names = [joint.name for joint in self._rig.joints.moving]
        self._rng = np.random.default_rng(self.setting("seed"))
        folder, up = self.setting("objects"), self.setting("up")
        self._objects: ObjectStream
        if not folder:
            self._objects = demo_objects(self._rng)
        elif (Path(folder) / MANIFEST).is_file():
            store = ViewStore(folder)
            bundle.require_rig(store.manifest.rig, "the store")
            self._objects = replay(store, self._rng)
        else:
            self._objects = objects_in(Path(folder), self._rng, up)
        self._simulation = Simulation(manifest, window=self.setting("gui"))
        self._joints = self.create_publisher(JointState, "joint_states", RELIABLE)
        self._frames = self.create_publisher(Image, "camera/image_raw", RELIABLE)
        self._camera_info = self.create_publisher(CameraInfo, "camera/camera_info", RELIABLE)
        self._send_start = self.sender("loop/start")
        self._send_truth = self.sender("sim/truth", latched())
        self._send_outcome = self.sender("sim/outcome", latched(1000))
        self.create_subscription(JointTrajectory, "joint_trajectory", self._on_trajectory, RELIABLE)
        self.listen("loop/belief", Belief, self._on_belief)
        self.listen("loop/start", Start, self._on_start)
        self.create_service(Trigger, "sim/next", self._on_next)
        self._scenes = self.create_publisher(String, "sim/scene", qos_profile_sensor_data)
        self._clock_topic = ClockTopic(self) if self.setting("use_sim_time") else None
        self._identity, self._started = uuid.uuid4().hex[:8], time.monotonic()
        self._count = self._placed = 0
        self._next_object_at: float | None = None
        self._ticked = time.monotonic()
        self._next_object()
        self.every(max(_FRAME_SECONDS / max(self._speed, 1), _FASTEST_TICK), self._tick)
        self.every(_REPEAT_SECONDS, self._watch)
        self.every(_SCENE_SECONDS, self._publish_scene)

    def shut_down(self) -> None:
        self._simulation.close()

    def _next_object(self) -> None:
        item, self._placed = next(self._objects), self._placed + 1
        self._read_rates()
        self._simulation.place(item.subject, np.random.default_rng(self._rng.integers(1 << 62)))
        self._truth = Truth(
            episode=f"{self._identity}-{self._placed}", label=item.label, object=item.name
        )
        self._next_object_at, self._heard = None, time.monotonic()
        self._send_truth(self._truth)
        self._send_start(Start(episode=self._truth.episode))

    def _read_rates(self) -> None:
        self._simulation.rates = FaultRates(
            **{name: self.setting(name) for name in FaultRates.model_fields}
        )

    def _on_trajectory(self, trajectory: JointTrajectory) -> None:
        point = trajectory.points[-1] if trajectory.points else None
        targets = dict(zip(trajectory.joint_names, point.positions if point else (), strict=False))
        positions = [targets.get(name, np.nan) for name in self._names]
        if point is None or not np.isfinite(positions).all():
            self.warn(
                f"dropped a trajectory without a position for each of {', '.join(self._names)}"
            )
        elif seconds := Duration.from_msg(point.time_from_start).nanoseconds / 1e9:
            self._read_rates()
            self._simulation.command(positions, seconds * self._speed)
        else:
            self._simulation.halt()

    def _on_start(self, start: Start) -> None:
        newcomer = time.monotonic() - self._started < _NEWCOMER_SECONDS
        if newcomer and not start.episode.startswith(self._identity):
            raise InputError("another simulator is running in this namespace: choose another one")

    def _on_next(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """An episode that is cut short by this is not scored."""
        response.success = not 0 < self.setting("episodes") == self._count
        if response.success:
            self._next_object()
        return response

    def _on_belief(self, belief: Belief) -> None:
        if belief.episode != self._truth.episode or self._next_object_at is not None:
            return
        self._heard = time.monotonic()
        if belief.status != "looking":
            self._end_episode(belief)

    def _end_episode(self, belief: Belief) -> None:
        self._count += 1
        outcome = Outcome(
            **self._truth.model_dump(),
            number=self._count,
            last=self._count == self.setting("episodes"),
            trained=self._truth.label in self._classes,
            status=belief.status,
            reason=belief.reason,
            guess=belief.guess,
            views=belief.step,
            faults=self._simulation.faults,
        )
        self._send_outcome(outcome)
        self._last_outcome = outcome
        self._next_object_at = time.monotonic() + _PAUSE_SECONDS / (
            1 if outcome.last else self._speed
        )
        self.get_logger().info(
            f"{outcome.label}: {outcome.status}, best guess {outcome.guess}, views {outcome.views}"
        )

    def _tick(self) -> None:
        now = time.monotonic()
        if self._next_object_at is not None and now >= self._next_object_at:
            self.finished = self._last_outcome.last
            if not (self.finished or self.setting("paused")):
                self._next_object()
        seconds, self._ticked = (now - self._ticked) * self._speed, now
        self._simulation.advance(seconds)
        if self._clock_topic:
            self._clock_topic.advance(seconds)
        joints = JointState(name=self._names, position=self._simulation.encoders().tolist())
        joints.header.stamp = self.get_clock().now().to_msg()
        # A slip that the encoders miss still shakes the rig, and frames must wait until it ends.
        joints.velocity = [float(self._simulation.moving)] * len(self._names)
        self._joints.publish(joints)
        if not self._simulation.moving or self._speed <= 1:  # nobody can watch a faster rig move
            self._publish_frame(joints)

    def _publish_frame(self, joints: JointState) -> None:
        frame = to_message(self._simulation.frame(), _FRAME_ID)
        frame.header.stamp = joints.header.stamp
        self._frames.publish(frame)
        if self._camera_info.get_subscription_count():
            self._camera_info.publish(camera_info(frame, self._rig.camera))

    def _publish_scene(self) -> None:
        if self._scenes.get_subscription_count():
            scene = Scene(
                **self._truth.model_dump(),
                placement=self._simulation.placement,
                pose=self._simulation.pose.tolist(),
                failed_moves=self._simulation.failed_moves,
                controls={control.name: self.setting(control.name) for control in LIVE_CONTROLS},
            )
            self._scenes.publish(String(data=scene.model_dump_json()))

    def _watch(self) -> None:
        if self.count_publishers("loop/move"):  # not remapped here: this is a real rig's topic
            raise InputError(
                "a real rig is running in this namespace: give the simulator another one"
            )
        if self._next_object_at is not None:
            return
        if self._count and time.monotonic() - self._heard > _ABANDON_SECONDS:
            self._end_episode(
                Belief(episode=self._truth.episode, step=0, status="fault", reason="node_lost")
            )
        else:
            self._send_start(Start(episode=self._truth.episode))
