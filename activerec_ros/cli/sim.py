"""`activerec sim`: the launch file's nodes and topics without the `ros2` tools."""

import argparse
from typing import TYPE_CHECKING, Any

from activerec_ros.cli.options import COMMAND_DEFAULTS, add_graph_options, add_json, given_settings
from activerec_ros.core.resources import find_bundle
from activerec_ros.nodes.bringup.graph import Graph

if TYPE_CHECKING:
    from activerec_ros.nodes.runtime.messages import Outcome

_BATCH_SPEED = 100.0


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "sim",
        help="recognise objects on a simulated rig",
        description=f"With --episodes and nothing to watch, --speed defaults to {_BATCH_SPEED:g}.",
    )
    add_graph_options(parser, "sim")
    add_json(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    given = given_settings(arguments)
    if given.get("episodes") and not (given.get("gui") or given.get("monitor")):
        given.setdefault("speed", _BATCH_SPEED)
    graph = Graph(COMMAND_DEFAULTS | given)  # refuses a ROS that the imports would fail on
    from activerec_ros.core.bundle import Bundle
    from activerec_ros.nodes.clients.scoreboard import Scoreboard
    from activerec_ros.nodes.runtime.running import run_graph

    if given.get("bundle"):
        Bundle(find_bundle(given["bundle"]))  # one message for a bad one, not one from each node
    summary = run_graph(graph, arguments.processes, lambda: Scoreboard([], _show)).summary()
    print(
        f"\n{summary['episodes']} episodes of {summary['mean_views']:.2f} views, "
        f"{summary['faults_injected']} faults injected: "
        + ", ".join(f"{count} {status}" for status, count in summary["statuses"].items())
    )
    print("trained classes: {answered:.1%} got a label, {wrong:.1%} a wrong one".format(**summary))
    if summary["untrained_named"] is not None:
        print(f"untrained classes: {summary['untrained_named']:.1%} got a label")
    return summary


def _show(outcome: "Outcome") -> None:
    if outcome.number == 1:
        print(f"{'#':>5}  {'object':<22} {'best guess':<22} {'status':<10} views  faults  result")
    if outcome.answered:
        result = "right" if outcome.right else "WRONG"
    else:
        result = f"no label: {outcome.reason}" if outcome.reason else "no label"
    result += "" if outcome.trained else " (untrained)"
    print(
        f"{outcome.number:>5}  {outcome.label:<22} {outcome.guess or '-':<22} {outcome.status:<10} "
        f"{outcome.views:>5}  {outcome.faults:>6}  {result}",
        flush=True,
    )
