"""Keeps ROS on this machine, unless told otherwise. This uses only the standard library."""

import filecmp
import logging
import os
from pathlib import Path

from activerec_ros.core.errors import InputError
from activerec_ros.core.resources import share_folder

log = logging.getLogger(__name__)
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def network_environment(network: str) -> dict[str, str]:
    """What a node's process needs set before it starts ROS."""
    environment = {"ACTIVEREC_NETWORK": network, "ORT_DISABLE_TELEMETRY": "1"}
    require_middleware(network, os.environ.get("RMW_IMPLEMENTATION", ""))
    if network == "custom":
        return environment
    if network == "lan":
        return environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    profile = str(share_folder() / "config" / "fastdds.xml")
    for own in {os.environ.get(variable, "") for variable in _PROFILE_VARIABLES}:
        if Path(own).is_file() and not filecmp.cmp(own, profile, shallow=False):
            log.warning("network local sets aside your DDS profile %s; custom keeps it.", own)
    # Later ones warn of this name, but still read it.
    if os.environ.get("ROS_DISTRO", "") < "kilted" or os.environ.get(_PROFILE_VARIABLES[0]):
        environment["FASTRTPS_DEFAULT_PROFILES_FILE"] = profile
    return environment | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
    }


def require_middleware(network: str, middleware: str) -> None:
    """Only Fast DDS is held to loopback. Zenoh, for one, ignores the discovery range."""
    if network == "local" and middleware and not middleware.startswith("rmw_fastrtps"):
        raise InputError(
            f"network local cannot keep {middleware} on this machine: set RMW_IMPLEMENTATION="
            "rmw_fastrtps_cpp, or confine it yourself and choose network custom"
        )


def use_network_of_parent() -> None:
    """A node that nobody told otherwise, such as one from `ros2 run`, stays on this machine."""
    os.environ.update(network_environment(os.environ.get("ACTIVEREC_NETWORK", "local")))
