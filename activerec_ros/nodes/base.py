"""What all nodes share: parameters, JSON topics, a steady clock and diagnostics."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from std_msgs.msg import String

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.documents import Document
from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import demo_bundle
from activerec_ros.nodes.graph import SETTINGS, Setting

M = TypeVar("M", bound=Document)
RELIABLE = QoSProfile(depth=10)


def latched(depth: int = 1) -> QoSProfile:
    """A late subscriber gets the last `depth` messages."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def nanoseconds(message: Any) -> int:
    return int(Time.from_msg(message.header.stamp).nanoseconds)


def _check_limits(parameters: list[Parameter]) -> SetParametersResult:
    """rclpy checks a range only against values of the range's own type."""
    numeric = {setting.name: setting for setting in SETTINGS if setting.limits}
    try:
        for parameter in parameters:
            if parameter.name in numeric:
                numeric[parameter.name].parse(repr(parameter.value))
    except InputError as error:
        return SetParametersResult(successful=False, reason=str(error))
    return SetParametersResult(successful=True)


class LoopNode(Node):
    """A node whose parameters are the settings that name it.

    Attributes:
        problem: what `/diagnostics` reports; empty while all is well.
        finished: set to end the process.
    """

    def __init__(self, name: str, ros_arguments: list[str] | None = None) -> None:
        super().__init__(name, cli_args=ros_arguments)
        self.problem = ""
        self.finished = False
        self.add_on_set_parameters_callback(_check_limits)
        for setting in SETTINGS:
            if name in setting.nodes:
                self._declare(setting)
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self.every(1.0, self._publish_diagnostics)

    def setting(self, name: str) -> Any:
        return self.get_parameter(name).value

    def load_bundle(self) -> Bundle:
        return Bundle(self.setting("bundle") or demo_bundle())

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

    def warn(self, text: str) -> None:
        self.get_logger().warning(text, throttle_duration_sec=2)

    def _declare(self, setting: Setting) -> None:
        descriptor = ParameterDescriptor(
            description=setting.description, read_only=not setting.changeable
        )
        if setting.limits and isinstance(setting.default, float):
            low, high = map(float, setting.limits)
            descriptor.dynamic_typing = True  # people write 1 for 1.0
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        elif setting.limits:
            low, high = setting.limits
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        try:
            self.declare_parameter(setting.name, setting.default, descriptor)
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
