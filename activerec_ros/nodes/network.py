"""Keeps ROS on this machine, unless told otherwise. This uses only the standard library."""

import os

from activerec_ros.core.resources import share_folder


def network_environment(network: str) -> dict[str, str]:
    """What a node's process needs set before it starts ROS."""
    environment = {"ACTIVEREC_NETWORK": network, "ORT_DISABLE_TELEMETRY": "1"}
    if network == "lan":
        return environment | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    profile = str(share_folder() / "config" / "fastdds.xml")
    if os.environ.get("ROS_DISTRO", "") < "kilted":  # later ones warn of this name
        environment["FASTRTPS_DEFAULT_PROFILES_FILE"] = profile
    return environment | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
    }


def use_network_of_parent() -> None:
    """A node that nobody told otherwise, such as one from `ros2 run`, stays on this machine."""
    os.environ.update(network_environment(os.environ.get("ACTIVEREC_NETWORK", "local")))
