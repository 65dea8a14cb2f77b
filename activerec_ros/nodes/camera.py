"""Hands on one frame per view: the first that was taken after the rig had settled."""

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from activerec_ros.nodes.base import RELIABLE, LoopNode, nanoseconds
from activerec_ros.nodes.messages import Arrival, View

# A best-effort subscriber hears both kinds of camera.
_NEWEST_FRAME = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class Camera(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("camera", ros_arguments)
        self._waiting: Arrival | None = None
        self._send_view = self.sender("loop/view")
        self._images = self.create_publisher(Image, "loop/image", RELIABLE)
        self.listen("loop/arrival", Arrival, self._on_arrival)
        self.create_subscription(Image, "camera/image_raw", self._on_frame, _NEWEST_FRAME)

    def _on_arrival(self, arrival: Arrival) -> None:
        self._waiting = arrival

    def _on_frame(self, frame: Image) -> None:
        arrival, taken = self._waiting, nanoseconds(frame)
        if arrival is None or arrival.view is None or taken <= arrival.nanoseconds:
            return
        self._waiting = None
        self._images.publish(frame)
        self._send_view(
            View(episode=arrival.episode, step=arrival.step, view=arrival.view, nanoseconds=taken)
        )
