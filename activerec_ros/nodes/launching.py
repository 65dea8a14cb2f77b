"""Builds the launch files' descriptions. This runs in the system's Python, beside `ros2`."""

from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from activerec_ros.nodes.graph import Graph, settings_of

_REFUSED = 1


def describe(kind: str) -> LaunchDescription:
    settings = settings_of(kind)

    def start_nodes(context: LaunchContext) -> list[Node]:
        texts = context.launch_configurations
        # What is left at its default is not passed on, so that a parameter file can still set it.
        given = {
            s.name: s.parse(texts[s.name]) for s in settings if texts[s.name] != str(s.default)
        }
        graph = Graph(given, kind)
        return [
            Node(
                package="activerec_ros",
                executable=name,
                ros_arguments=graph.ros_arguments(name),
                additional_env=graph.environment(),
                output="screen",
                on_exit=Shutdown() if name == "sim" else _end_if_refused,
            )
            for name in graph.nodes
        ]

    arguments = [
        DeclareLaunchArgument(s.name, default_value=str(s.default), description=s.description)
        for s in settings
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])


def _end_if_refused(event: Any, _: LaunchContext) -> Shutdown | None:
    """After a node has been killed the others stay, to report it and to go on once it is back."""
    return Shutdown() if event.returncode == _REFUSED else None
