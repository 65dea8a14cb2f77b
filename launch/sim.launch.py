"""The simulated rig, with each node in a process of its own."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from activerec_ros.nodes.graph import NODES, SETTINGS, Graph


def start_nodes(context: LaunchContext) -> list[Node]:
    texts = context.launch_configurations
    # What is left at its default is not passed on, so that a parameter file can still set it.
    given = {s.name: s.parse(texts[s.name]) for s in SETTINGS if texts[s.name] != str(s.default)}
    graph = Graph(given)
    return [
        Node(
            package="activerec_ros",
            executable=name,
            ros_arguments=graph.ros_arguments(name),
            additional_env=graph.environment(),
            output="screen",
            on_exit=Shutdown() if name == "sim" else None,
        )
        for name in NODES
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(s.name, default_value=str(s.default), description=s.description)
        for s in SETTINGS
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
