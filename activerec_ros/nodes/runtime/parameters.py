"""Declares a node's settings as ROS parameters, with their descriptions and ranges."""

import json
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from activerec_ros.core.errors import InputError
from activerec_ros.nodes.bringup.settings import SETTINGS, SIMULATION, Setting


def declare_settings(node: Node, name: str) -> None:
    """`name` is the node's name before any remapping."""
    node.add_on_set_parameters_callback(_check_limits)
    about = "JSON of the settings from the command line, which win over a parameter file"
    descriptor = ParameterDescriptor(description=about, read_only=True)
    given = json.loads(node.declare_parameter("given", "{}", descriptor).value)
    for setting in (SIMULATION, *(s for s in SETTINGS if name in s.nodes)):
        _declare(node, setting, given.get(setting.name))


def _declare(node: Node, setting: Setting, given: Any) -> None:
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
        node.declare_parameter(setting.name, value, descriptor, ignore_override=given is not None)
    except ParameterException as error:
        raise InputError(f"{node.get_name()}: {error}") from None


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
