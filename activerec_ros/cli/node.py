"""`activerec node`: runs one node; the ROS executables call this."""

import argparse
from typing import Any

from activerec_ros.nodes.bringup.distribution import require_distribution
from activerec_ros.nodes.bringup.network import use_network_of_parent
from activerec_ros.nodes.bringup.settings import ALL_NODES


def register(commands: Any) -> None:
    parser = commands.add_parser("node", help="run a single node")
    parser.add_argument("name", choices=ALL_NODES)
    parser.add_argument(
        "ros_arguments", nargs=argparse.REMAINDER, help="--ros-args and what follows it"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    require_distribution()
    use_network_of_parent()
    from activerec_ros.nodes.runtime.running import ros_session

    with ros_session(arguments.ros_arguments) as runner:
        runner.add(arguments.name)
        runner.spin()
