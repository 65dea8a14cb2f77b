"""Frames from any ROS camera driver."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image

from activerec_ros.core.wiring import CameraSource
from activerec_ros.hardware.frames import Frame
from activerec_ros.nodes.adapters.images import CameraDecoder


class TopicCamera:
    """Only a best-effort subscriber hears a best-effort camera, but it loses large frames. So it
    follows the publisher."""

    def __init__(self, node: Node, source: CameraSource, deliver: Callable[[Frame], None]) -> None:
        self._node, self._topic, self._deliver = node, source.topic, deliver
        self._decoder = CameraDecoder(source.bits)
        self._subscription: Subscription | None = None
        self._follow_publisher()
        node.create_timer(
            0.25, self._follow_publisher, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def _follow_publisher(self) -> None:
        node, current = self._node, self._subscription
        publishers = node.get_publishers_info_by_topic(current.topic_name) if current else []
        offered = {publisher.qos_profile.reliability for publisher in publishers}
        reliable = offered <= {ReliabilityPolicy.RELIABLE}
        wanted = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        if current and current.qos_profile.reliability == wanted:
            return
        if current:
            node.destroy_subscription(current)
        self._subscription = node.create_subscription(
            CompressedImage if self._topic.endswith("/compressed") else Image,
            self._topic,
            lambda image: self._deliver(self._decoder.frame(image)),
            QoSProfile(depth=1, reliability=wanted),
        )
