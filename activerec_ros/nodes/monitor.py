"""The live view: an image topic, markers for RViz, and a web page. It can start no real motion."""

import os
from functools import partial
from pathlib import Path

from rcl_interfaces.srv import SetParameters
from rclpy.client import Client
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image, JointState
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from activerec_ros.core.bundle import BundleManifest
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.pixels import encode_file
from activerec_ros.core.resources import robot_model
from activerec_ros.monitor.drawing import draw
from activerec_ros.monitor.lettering import Drawing
from activerec_ros.monitor.server import Action, Picture, monitor_app
from activerec_ros.nodes.adapters.images import to_message
from activerec_ros.nodes.adapters.markers import markers_of
from activerec_ros.nodes.bringup.settings import LIVE_CONTROLS, Setting
from activerec_ros.nodes.clients.caller import trigger, wait_for_reply, wait_for_service
from activerec_ros.nodes.clients.following import Follower
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.topics import latched
from activerec_ros.station.web import LOOPBACK, WebServer

_REFRESH_SECONDS = 0.1
_DISCOVERY_SECONDS = 2.0
_NICENESS = 10


class Monitor(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("monitor", ros_arguments)
        setup = self.load_setup()
        bundle, self._grid = setup.bundle, ViewGrid(setup.rig)
        self._view_limit = self.setting("views") or (
            bundle.manifest.stop.max_views if bundle else 0
        )
        self._model = robot_model([joint.name for joint in setup.rig.joints.arm])
        self._follower = Follower(self, self._grid.views, not bundle or bundle.verifies)
        self._image = self.create_publisher(Image, "monitor/image", 1)
        self._markers = self.create_publisher(MarkerArray, "monitor/markers", latched())
        self._joints = self.create_publisher(JointState, "monitor/joint_states", 1)
        self._marked: object = None
        self.every(_REFRESH_SECONDS, self._publish)

        pictures: dict[str, Picture] = {"drawing": lambda: (self._draw().svg(), "image/svg+xml")}
        actions: dict[str, Action] = {
            "stop": partial(self._stop, self.create_client(Trigger, "stop"))
        }
        if self.simulated:
            pictures["outside"] = self._outside_view(setup.require_bundle().manifest)
            client = self.create_client(Trigger, "sim/next")
            actions["next"] = lambda _: trigger(client, _DISCOVERY_SECONDS)
            parameters = self.create_client(SetParameters, "sim/set_parameters")
            actions |= {s.name: partial(_set, parameters, s) for s in LIVE_CONTROLS}
        app = monitor_app(lambda: self._follower.snapshot, pictures, actions)
        # Drawing yields to the loop. Start-up must not, or it takes minutes on a busy computer.
        # This holds for this thread and later ones, and so spares those of DDS.
        os.nice(_NICENESS)
        self._server = WebServer(app, LOOPBACK, self.setting("port"))
        print(f"Live view: {self._server.address}", flush=True)

    def shut_down(self) -> None:
        self._server.close()

    def _draw(self) -> Drawing:
        return draw(self._follower.snapshot, self._grid, self._view_limit)

    def _outside_view(self, manifest: BundleManifest) -> Picture:
        from activerec_ros.sim.object_stream import mesh_finder
        from activerec_ros.sim.outside_view import OutsideView  # a real rig has no PyBullet

        folder, up = self.setting("objects"), self.setting("up")
        meshes = mesh_finder(Path(folder) if folder else None, up)
        view = OutsideView(manifest, meshes)

        def picture() -> tuple[bytes, str]:
            scene = self._follower.scene
            rgb = view.picture(scene.object, scene.placement, scene.pose)
            return encode_file(rgb, ".jpg"), "image/jpeg"

        return picture

    def _stop(self, client: Client, _: str) -> str:
        looking = self._follower.snapshot.looking
        trigger(client, _DISCOVERY_SECONDS)
        return "Stopped." if looking else "The rig stands still; no episode was running."

    def _publish(self) -> None:
        snapshot, stamp = self._follower.snapshot, self.get_clock().now().to_msg()
        if self._image.get_subscription_count():
            image = to_message(self._draw().pixels())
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


def _set(client: Client, setting: Setting, text: str) -> str:
    parameter = Parameter(setting.name, value=setting.parse(text)).to_parameter_msg()
    wait_for_service(client, _DISCOVERY_SECONDS)
    wait_for_reply(client, SetParameters.Request(parameters=[parameter]))
    return ""
