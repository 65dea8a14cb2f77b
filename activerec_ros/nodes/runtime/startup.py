"""Starts ROS in this process."""

import os
import re
import tempfile
from itertools import pairwise
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions

from activerec_ros.core.errors import InputError
from activerec_ros.nodes.bringup.network import require_middleware, use_network_of_parent
from activerec_ros.nodes.bringup.parameter_file import check_parameter_file


def start_ros(arguments: list[str], context: rclpy.Context | None = None) -> None:
    use_network_of_parent()
    require_middleware(os.environ["ACTIVEREC_NETWORK"], rclpy.get_rmw_implementation_identifier())
    if not (os.environ.get("ROS_LOG_DIR") or _can_log_at_home()):
        os.environ["ROS_LOG_DIR"] = tempfile.gettempdir()
    try:
        rclpy.init(args=arguments, context=context, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # as for a malformed parameter file
        cause = re.sub(r"\s*, at \S+:\d+", "", str(error))  # places in ROS's own source
        raise InputError(f"ROS cannot start: {' '.join(cause.split())}") from None
    for option, value in pairwise(arguments):
        if option == "--params-file":
            check_parameter_file(Path(value))


def _can_log_at_home() -> bool:
    """ROS does not start without a log file, and a service's account may have no home."""
    try:
        folder = Path(
            os.environ.get("ROS_HOME") or f"{os.environ['HOME']}/.ros", "log"
        ).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
    except (KeyError, OSError):
        return False
    return os.access(folder, os.W_OK)
