"""`activerec doctor`: finds what stands between a rig and its first prediction."""

import argparse
from pathlib import Path
from typing import Any

from activerec_ros.cli.options import add_rig_options


def register(commands: Any) -> None:
    parser = commands.add_parser("doctor", help="check the camera, the motors and the bundle")
    add_rig_options(parser, required=False)
    parser.add_argument("--bundle", type=Path, help="check that it fits the rig, and for drift")
    parser.add_argument("--store", type=Path, help="as for `activerec rig`, if it has taught parts")
    parser.add_argument("--move", action="store_true", help="also move one stop, and back")
    parser.add_argument(
        "--picture",
        metavar="PNG",
        type=Path,
        default=Path("activerec-doctor.png"),
        help="where to save what the recognizer will see (default activerec-doctor.png)",
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from activerec_ros.cli.checkup import Checkup
    from activerec_ros.core.errors import InputError

    if problems := Checkup(arguments).run():
        raise InputError(f"problems to fix: {problems}")
