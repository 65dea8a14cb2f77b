"""The live view: an image topic, markers for RViz, and a web page. It can start no real motion."""

import os
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.client import Client
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image, JointState
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from activerec_ros.core.bundle import BundleManifest
from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import robot_model
from activerec_ros.monitor.drawing import draw
from activerec_ros.monitor.server import Action, PageServer
from activerec_ros.nodes.adapters.images import to_message
from activerec_ros.nodes.adapters.markers import markers_of
from activerec_ros.nodes.bringup.settings import LIVE_CONTROLS, Setting
from activerec_ros.nodes.clients.following import Follower
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.topics import latched

_REFRESH_SECONDS = 0.1
_REPLY_SECONDS = 3.0
_NICENESS = 15


class Monitor(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        os.nice(_NICENESS)  # before any thread starts
        super().__init__("monitor", ros_arguments)
        bundle = self.load_setup().bundle
        self._grid, self._manifest = bundle.grid, bundle.manifest
        self._model = robot_model([joint.name for joint in bundle.manifest.rig.joints.arm])
        self._follower = Follower(self, bundle.grid.views)
        self._image = self.create_publisher(Image, "monitor/image", 1)
        self._markers = self.create_publisher(MarkerArray, "monitor/markers", latched())
        self._joints = self.create_publisher(JointState, "monitor/joint_states", 1)
        self._marked: object = None
        self.every(_REFRESH_SECONDS, self._publish)

        pictures: dict[str, Callable[[], np.ndarray]] = {"drawing": self._draw}
        actions = {"stop": self._button("stop")}
        if self.simulated:
            pictures["outside"] = self._outside_view(bundle.manifest)
            actions["next"] = self._button("sim/next")
            parameters = self.create_client(SetParameters, "sim/set_parameters")
            actions |= {s.name: partial(_set, parameters, s) for s in LIVE_CONTROLS}
        self._server = PageServer(
            self.setting("port"), lambda: self._follower.snapshot, pictures, actions
        )
        print(f"Live view: {self._server.address}", flush=True)

    def shut_down(self) -> None:
        self._server.shutdown()

    def _draw(self) -> np.ndarray:
        limit = self.setting("views") or self._manifest.stop.max_views
        return draw(self._follower.snapshot, self._grid, limit)

    def _outside_view(self, manifest: BundleManifest) -> Callable[[], np.ndarray]:
        from activerec_ros.sim.object_stream import mesh_finder
        from activerec_ros.sim.outside_view import OutsideView  # a real rig has no PyBullet

        folder, up = self.setting("objects"), self.setting("up")
        meshes = mesh_finder(Path(folder) if folder else None, up)
        view = OutsideView(manifest, meshes)

        def picture() -> np.ndarray:
            scene = self._follower.scene
            return view.picture(scene.object, scene.placement, scene.pose)

        return picture

    def _button(self, service: str) -> Action:
        client = self.create_client(Trigger, service)
        return lambda _: _call(client, Trigger.Request())

    def _publish(self) -> None:
        snapshot, stamp = self._follower.snapshot, self.get_clock().now().to_msg()
        if self._image.get_subscription_count():
            image = to_message(self._draw())
            image.header.stamp = stamp
            self._image.publish(image)
        if self._markers.get_subscription_count() and snapshot.looks != self._marked:
            self._marked = snapshot.looks
            self._markers.publish(markers_of(snapshot, self._grid))
        if self._joints.get_subscription_count():
            view = snapshot.looks[-1].view if snapshot.looks else self._grid.home
            poses = self._grid.positions if self._model.arm else self._grid.angles
            pose = self._follower.scene.pose or poses[view].tolist()
            joints = JointState(name=self._model.joints, position=pose)
            joints.header.stamp = stamp
            self._joints.publish(joints)


def _set(client: Client, setting: Setting, text: str) -> None:
    parameter = Parameter(setting.name, value=setting.parse(text)).to_parameter_msg()
    _call(client, SetParameters.Request(parameters=[parameter]))


def _call(client: Client, request: Any) -> None:
    """From one of the server's threads, while the main one spins."""
    answered, future = threading.Event(), client.call_async(request)
    future.add_done_callback(lambda _: answered.set())
    if not answered.wait(_REPLY_SECONDS):
        client.remove_pending_request(future)
        raise InputError(f"{client.srv_name} does not answer: is that node running?")
