"""The base class of the nodes: JSON topics, trigger services and timers on a steady clock."""

from collections.abc import Callable
from typing import Any, TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.core.documents import Document
from activerec_ros.nodes.bringup.settings import SIMULATION
from activerec_ros.nodes.runtime.health import HealthReporter
from activerec_ros.nodes.runtime.name_lock import lock_node
from activerec_ros.nodes.runtime.parameters import declare_settings
from activerec_ros.nodes.runtime.setup import (
    Setup,
    real_setup,
    require_simulated_topics,
    simulated_setup,
)
from activerec_ros.nodes.runtime.topics import RELIABLE

M = TypeVar("M", bound=Document)


class LoopNode(Node):
    """A node whose parameters are the settings that name it.

    Attributes:
        simulated: it was declared to be part of a simulation.
        finished: set to end the process.
    """

    def __init__(self, name: str, ros_arguments: list[str] | None = None) -> None:
        super().__init__(name, cli_args=ros_arguments)
        self._stamp, self.finished = 0, False
        declare_settings(self, name)
        self.simulated: bool = self.setting(SIMULATION.name)
        if self.simulated:
            require_simulated_topics(self)
        self._name_locks = lock_node(self.get_namespace(), name, self.simulated)
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._health = HealthReporter(self, name)

    @property
    def problem(self) -> str:
        """What `/diagnostics` reports; empty while all is well."""
        return ""

    @property
    def warning(self) -> str:
        """What `/diagnostics` reports beside that, at a lower level."""
        return ""

    @property
    def busy(self) -> bool:
        """What its heartbeat says."""
        return False

    def create_publisher(self, *arguments: Any) -> Any:
        """Without handlers of QoS events, which the executor would poll before each message."""
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return super().create_publisher(*arguments, event_callbacks=quiet)

    def create_subscription(self, *arguments: Any) -> Any:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return super().create_subscription(*arguments, event_callbacks=quiet)

    def shut_down(self) -> None:
        """Called while all nodes of the process can still publish."""

    def destroy_node(self) -> None:
        self._health.publish_diagnostics()
        for publisher in self.publishers:
            if publisher.msg_type is String:
                publisher.wait_for_all_acked(Duration(seconds=0.05))
        for holder in self._name_locks:
            holder.close()
        super().destroy_node()

    def setting(self, name: str) -> Any:
        return self.get_parameter(name).value

    def load_setup(self) -> Setup:
        if self.simulated:
            return simulated_setup(self.setting("bundle"))
        return real_setup(self.setting("bundle"), self.setting("rig"), self.setting("store"))

    def new_stamp(self) -> int:
        """Nanoseconds on the ROS clock; never the same twice, even while that stands still."""
        self._stamp = max(self.get_clock().now().nanoseconds, self._stamp + 1)
        return self._stamp

    def every(self, seconds: float, action: Callable[[], None]) -> Any:
        return self.create_timer(seconds, action, clock=self._steady_clock)

    def sender(self, topic: str, qos: QoSProfile = RELIABLE) -> Callable[[Document], None]:
        publisher = self.create_publisher(String, topic, qos)
        return lambda message: publisher.publish(String(data=message.model_dump_json()))

    def listen(
        self, topic: str, kind: type[M], handle: Callable[[M], None], qos: QoSProfile = RELIABLE
    ) -> Subscription:
        def receive(text: String) -> None:
            try:
                message = kind.model_validate_json(text.data)
            except ValueError:
                self.warn(
                    f"dropped a message on {topic} that is no {kind.__name__}: {text.data[:80]!r}"
                )
            else:
                handle(message)

        return self.create_subscription(String, topic, receive, qos)

    def serve(self, service: str, action: Callable[[], tuple[bool, str]]) -> None:
        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            response.success, response.message = action()
            return response

        self.create_service(Trigger, service, answer)

    def warn(self, text: str) -> None:
        self.get_logger().warning(text, throttle_duration_sec=2)
