"""Builds the launch files' descriptions. This runs in the system's Python, beside `ros2`."""

from functools import partial
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from activerec_ros.core.resources import share_folder
from activerec_ros.nodes.bringup.graph import REFUSED, Graph
from activerec_ros.nodes.bringup.settings import Setting, settings_of

_RVIZ = Setting("rviz", False, "start RViz, with the monitor and robot_state_publisher")


def describe(kind: str) -> LaunchDescription:
    settings = [*settings_of(kind), _RVIZ]

    def start_nodes(context: LaunchContext) -> list[Node]:
        texts = context.launch_configurations
        given = {s.name: s.parse(texts[s.name]) for s in settings if s.name in texts}
        rviz = given.pop("rviz", False)
        graph = Graph(given | {"monitor": True} if rviz else given, kind)
        nodes = [
            Node(
                package="activerec_ros",
                executable=name,
                ros_arguments=graph.ros_arguments(name),
                additional_env=graph.environment(),
                output="screen",
                on_exit=None if name == "monitor" else partial(_end_unless_killed, name),
            )
            for name in (*graph.nodes, *graph.onlookers)
        ]
        # RViz first: if it is not installed, nothing has been started yet.
        return _rviz_nodes(graph) + nodes if rviz else nodes

    arguments = [
        DeclareLaunchArgument(s.name, default_value=str(s.default), description=s.description)
        for s in settings
    ]
    # Declared last, so that only what was given is passed on. A parameter file may set the rest.
    return LaunchDescription([OpaqueFunction(function=start_nodes), *arguments])


def _rviz_nodes(graph: Graph) -> list[Node]:
    shared = {
        "ros_arguments": graph.ros_arguments("rviz"),
        "additional_env": graph.environment(),
        "remappings": [
            ("/tf", "tf"),
            ("/tf_static", "tf_static"),
            ("joint_states", "monitor/joint_states"),
        ],
    }
    description = ParameterValue(graph.robot_description(), value_type=str)
    configuration = share_folder() / "config" / "activerec.rviz"
    return [
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            parameters=[{"robot_description": description}],
            **shared,
        ),
        Node(package="rviz2", executable="rviz2", arguments=["-d", str(configuration)], **shared),
    ]


def _end_unless_killed(name: str, event: Any, _: LaunchContext) -> Shutdown | None:
    """After a node has been killed the others stay, to report it and to go on once it is back."""
    finished = name == "sim" and event.returncode == 0
    return Shutdown() if finished or event.returncode == REFUSED else None
