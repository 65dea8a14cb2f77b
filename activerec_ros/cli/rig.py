"""`activerec rig`: a real rig's nodes without the `ros2` tools, worked from the keyboard."""

import argparse
from pathlib import Path
from typing import Any

from activerec_ros.cli.options import COMMAND_DEFAULTS, add_graph_options, given_settings
from activerec_ros.nodes.bringup.graph import Graph


def register(commands: Any) -> None:
    parser = commands.add_parser("rig", help="recognise parts on a real rig")
    add_graph_options(parser, "rig")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    given = given_settings(arguments)
    if "params_file" not in given:
        given.setdefault("rig", "rig.yaml")
    graph = Graph(COMMAND_DEFAULTS | given, "rig")  # refuses a ROS that the imports would fail on
    from activerec_ros.core.bundle import Bundle
    from activerec_ros.core.rig_file import RigFile
    from activerec_ros.nodes.clients.console import Console
    from activerec_ros.nodes.runtime.running import run_graph

    if "bundle" in given and "rig" in given:  # one message, not one from each node
        file = RigFile.load(Path(given["rig"]).expanduser().absolute())
        Bundle(Path(given["bundle"]).expanduser()).require_rig(file.rig, file.path)
    run_graph(graph, arguments.processes, Console)
