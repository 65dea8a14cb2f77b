"""`activerec identify`: one call to a running rig, and one answer."""

import argparse
import signal
import sys
from typing import TYPE_CHECKING, Any

from activerec_ros.cli.options import add_json, add_ros_options, class_name

if TYPE_CHECKING:
    from activerec_ros.station.messages import Result

_NO_ANSWER = 2
_DISCOVERY_SECONDS = 6


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "identify",
        help="ask a running rig what is on its table",
        description="Exits 0 for a label (the expected one, if given), 1 for any other answer, "
        "and 2 if it got none.",
    )
    parser.add_argument("--expect", metavar="LABEL", type=class_name, help="the label to verify")
    parser.add_argument("--serial", metavar="TEXT", help="is returned, and logged")
    parser.add_argument("--quick", action="store_true", help="answer at the first proof")
    add_ros_options(parser)
    add_json(parser)
    parser.set_defaults(run=run, failure_status=_NO_ANSWER, hurried=True)


def run(arguments: argparse.Namespace) -> "Result":
    from activerec_ros.nodes.clients.client import Client

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # each cancels the episode
        signal.signal(number, signal.default_int_handler)
    with Client(arguments.namespace, arguments.network, _DISCOVERY_SECONDS) as client:
        from activerec_ros.station.messages import Refused, no_result

        try:
            result = client.identify(arguments.expect, arguments.serial, arguments.quick)
        except Refused as refusal:
            print(f"activerec: {refusal}", file=sys.stderr)
            arguments.exit_status = _NO_ANSWER
            return no_result(refusal, arguments.serial)
    good = result["label"] and result["verdict"] != "fail"
    arguments.exit_status = 0 if good else _NO_ANSWER if result["status"] == "fault" else 1
    if not arguments.json:
        print(summary(result))
    return result


def summary(result: "Result") -> str:
    answer = result["label"] or f"{result['status'].upper()}: {result['reason']}"
    verdict, views = f"{result['verdict']}  " if result["verdict"] else "", result["views"]
    return f"{verdict}{answer}  ({views} view{'s' * (views != 1)}, {result['episode']})"
