"""The simulated rig, with each node in a process of its own."""

from launch import LaunchDescription

from activerec_ros.nodes.bringup.launching import describe


def generate_launch_description() -> LaunchDescription:
    return describe("sim")
