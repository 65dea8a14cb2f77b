"""Refuses a ROS that is too old, before an import fails. This uses only the standard library."""

import os

from activerec_ros.core.errors import InputError


def require_distribution() -> None:
    distribution = os.environ.get("ROS_DISTRO", "")
    if "" < distribution < "jazzy":  # their names go through the alphabet
        raise InputError(
            f"ROS 2 {distribution.capitalize()} is too old: Jazzy and Kilted work. Source one of "
            "those, or install the [ros] extra and use a shell in which no ROS is sourced"
        )
