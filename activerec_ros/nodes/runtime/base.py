"""What all nodes share: parameters, JSON topics, a steady clock and diagnostics."""

import json
import os
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.documents import Document
from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import demo_bundle
from activerec_ros.core.rig import Rig
from activerec_ros.core.rig_file import RigFile
from activerec_ros.core.wiring import SIMULATED, Hardware
from activerec_ros.nodes.bringup.graph import SIMULATED_TOPICS
from activerec_ros.nodes.bringup.settings import RIG_NODES, SETTINGS, SIMULATION, Setting
from activerec_ros.nodes.runtime.messages import Heartbeat
from activerec_ros.nodes.runtime.name_lock import lock_name

M = TypeVar("M", bound=Document)
RELIABLE = QoSProfile(depth=10)
HEARTBEAT_SECONDS = 0.2


class Setup(NamedTuple):
    bundle: Bundle
    rig: Rig
    hardware: Hardware


def latched(depth: int = 1) -> QoSProfile:
    """A late subscriber gets the last `depth` messages."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def nanoseconds(message: Any) -> int:
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def _check_limits(parameters: list[Parameter]) -> SetParametersResult:
    """rclpy checks a range only against values of the range's own type."""
    limited = {setting.name: setting for setting in SETTINGS if setting.limits or setting.choices}
    try:
        for parameter in parameters:
            if setting := limited.get(parameter.name):
                setting.parse(parameter.value if setting.choices else repr(parameter.value))
    except InputError as error:
        return SetParametersResult(successful=False, reason=str(error))
    return SetParametersResult(successful=True)


class LoopNode(Node):
    """A node whose parameters are the settings that name it.

    Attributes:
        simulated: it was declared to be part of a simulation.
        finished: set to end the process.
    """

    def __init__(self, name: str, ros_arguments: list[str] | None = None) -> None:
        super().__init__(name, cli_args=ros_arguments)
        self._stamp, self.finished = 0, False
        self.add_on_set_parameters_callback(_check_limits)
        about = "JSON of the settings from the command line, which win over a parameter file"
        descriptor = ParameterDescriptor(description=about, read_only=True)
        given = json.loads(self.declare_parameter("given", "{}", descriptor).value)
        for setting in (SIMULATION, *(s for s in SETTINGS if name in s.nodes)):
            self._declare(setting, given.get(setting.name))
        self.simulated: bool = self.setting(SIMULATION.name)
        if self.simulated and not all(map(self._is_under_sim, SIMULATED_TOPICS)):
            raise InputError(
                "a simulated node must keep off a real rig's topics: use `activerec sim`"
            )
        if name == "sim":  # the other nodes of a rig would give it away only one by one
            lock_name(self.get_namespace(), "real rig").close()
        self._name_locks = [lock_name(self.get_namespace(), name)]
        if name == "controller" and not self.simulated:
            self._name_locks.append(lock_name(self.get_namespace(), "real rig"))
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self.every(1.0, self._publish_diagnostics)
        if name in RIG_NODES:
            send, instance = self.sender("loop/heartbeat"), uuid.uuid4().hex[:8]
            self.every(
                HEARTBEAT_SECONDS,
                lambda: send(Heartbeat(node=name, instance=instance, busy=self.busy)),
            )

    @property
    def problem(self) -> str:
        """What `/diagnostics` reports; empty while all is well."""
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
        self._publish_diagnostics()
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
            bundle = Bundle(self.setting("bundle") or demo_bundle())
            return Setup(bundle, bundle.manifest.rig, SIMULATED)
        if not (self.setting("bundle") and self.setting("rig")):
            raise InputError("a real rig needs both a bundle and a rig file")
        bundle, file = Bundle(self.setting("bundle")), RigFile.load(self.setting("rig"))
        setup = Setup(bundle, file.rig, file.hardware)
        bundle.require_rig(setup.rig, file.path)
        return setup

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
    ) -> None:
        def receive(text: String) -> None:
            try:
                message = kind.model_validate_json(text.data)
            except ValueError:
                self.warn(
                    f"dropped a message on {topic} that is no {kind.__name__}: {text.data[:80]!r}"
                )
            else:
                handle(message)

        self.create_subscription(String, topic, receive, qos)

    def serve(self, service: str, action: Callable[[], tuple[bool, str]]) -> None:
        def answer(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
            response.success, response.message = action()
            return response

        self.create_service(Trigger, service, answer)

    def warn(self, text: str) -> None:
        self.get_logger().warning(text, throttle_duration_sec=2)

    def _is_under_sim(self, topic: str) -> bool:
        return self.resolve_topic_name(topic) == self.resolve_topic_name(
            f"sim/{topic}", only_expand=True
        )

    def _declare(self, setting: Setting, given: Any) -> None:
        descriptor = ParameterDescriptor(
            description=setting.description, read_only=not setting.changeable
        )
        if setting.choices:
            descriptor.additional_constraints = f"one of {', '.join(setting.choices)}"
        if setting.limits and isinstance(setting.default, float):
            low, high = map(float, setting.limits)
            descriptor.dynamic_typing = True  # people write 1 for 1.0
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        elif setting.limits:
            low, high = setting.limits
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        try:
            value = setting.default if given is None else given
            self.declare_parameter(
                setting.name, value, descriptor, ignore_override=given is not None
            )
        except ParameterException as error:
            raise InputError(f"{self.get_name()}: {error}") from None

    def _publish_diagnostics(self) -> None:
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if self.problem else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message=self.problem or "ok",
            hardware_id=f"process {os.getpid()}",
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
