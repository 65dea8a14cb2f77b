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
    from activerec_ros.core.rig_file import RigFile
    from activerec_ros.nodes.clients.console import Console
    from activerec_ros.nodes.runtime.running import run_graph
    from activerec_ros.station.versions import Versions

    if "params_file" not in given:  # one message, not one from each node
        paths = {n: Path(given[n]).expanduser() for n in ("rig", "bundle", "store") if given.get(n)}
        Versions.of(RigFile.load(paths["rig"].absolute()), paths.get("bundle"), paths.get("store"))
    run_graph(graph, arguments.processes, Console)
