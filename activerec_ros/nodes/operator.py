"""The node that serves the operator's page and the HTTP interface."""

import time

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from activerec_ros.nodes.adapters.images import to_array
from activerec_ros.nodes.clients.caller import Caller
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.station.access import host_and_port, station_token
from activerec_ros.station.http import station_app
from activerec_ros.station.web import LOOPBACK, WebServer

_DISCOVERY_SECONDS = 5.0
_STALE_FRAME_SECONDS = 6.0


class Operator(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("operator", ros_arguments)
        self._image: Image | None = None
        self.create_subscription(Image, "loop/preview", self._on_image, qos_profile_sensor_data)
        app = station_app(Caller(self, _DISCOVERY_SECONDS), self._frame)
        host, port = host_and_port(self.setting("listen"))
        if port is None:
            port = 0 if self.setting("monitor") else self.setting("port")
        self._server = WebServer(app, host or LOOPBACK, port, station_token())
        print(f"Operator's page: {self._server.address}", flush=True)

    def shut_down(self) -> None:
        self._server.close()

    def _on_image(self, image: Image) -> None:
        self._received, self._image = time.monotonic(), image

    def _frame(self) -> np.ndarray | None:
        if self._image is None or time.monotonic() - self._received > _STALE_FRAME_SECONDS:
            return None
        return to_array(self._image)
