"""`activerec sim`: the launch file's nodes and topics without the `ros2` tools."""

import argparse
import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from activerec_ros.cli.options import add_json, add_setting
from activerec_ros.nodes.graph import NODES, SETTINGS, Graph

if TYPE_CHECKING:
    from activerec_ros.nodes.messages import Outcome

_BATCH_SPEED = 100.0


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "sim",
        help="recognise objects on a simulated rig",
        description=f"With --episodes and no window, --speed defaults to {_BATCH_SPEED:g}.",
    )
    for setting in SETTINGS:
        add_setting(parser, setting, default=argparse.SUPPRESS)
    parser.add_argument("--processes", action="store_true", help="run each node in its own process")
    add_json(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    from activerec_ros.core.bundle import Bundle
    from activerec_ros.nodes.processes import node_processes
    from activerec_ros.nodes.running import ros_session
    from activerec_ros.nodes.scoreboard import Scoreboard

    given = {s.name: getattr(arguments, s.name) for s in SETTINGS if hasattr(arguments, s.name)}
    if given.get("episodes") and not given.get("gui"):
        given.setdefault("speed", _BATCH_SPEED)
    graph = Graph({"log_level": "warn"} | given)
    if given.get("bundle"):
        Bundle(given["bundle"])  # one message for a bad bundle, not one from each node
    os.environ.update(graph.environment())
    with ExitStack() as stack:
        check = stack.enter_context(node_processes(graph)) if arguments.processes else lambda: None
        runner = stack.enter_context(
            ros_session(["--ros-args", *graph.ros_arguments("scoreboard")])
        )
        scoreboard = Scoreboard([], _show)
        runner.nodes.append(scoreboard)
        for name in () if arguments.processes else NODES:
            runner.add(name, ["--ros-args", *graph.ros_arguments(name)])
        runner.spin(check)
    summary = scoreboard.summary()
    print(
        f"\n{summary['episodes']} episodes: {summary['accuracy']:.1%} right in "
        f"{summary['mean_views']:.2f} views, {summary['faults_injected']} faults injected; "
        + ", ".join(f"{count} {status}" for status, count in summary["statuses"].items())
    )
    return summary


def _show(outcome: "Outcome") -> None:
    if outcome.number == 1:
        print(f"{'#':>5}  {'object':<22} {'best guess':<22} {'status':<10} views  faults")
    print(
        f"{outcome.number:>5}  {outcome.label:<22} {outcome.guess or '-':<22} {outcome.status:<10} "
        f"{outcome.views:>5}  {outcome.faults:>6}  {'right' if outcome.right else 'WRONG'}",
        flush=True,
    )
