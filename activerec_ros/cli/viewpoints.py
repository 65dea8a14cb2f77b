"""`activerec viewpoints`: fills an arm's table."""

import argparse
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from activerec_ros.cli.options import add_rig_options, add_setting
from activerec_ros.core.errors import InputError
from activerec_ros.nodes.bringup.settings import Setting

if TYPE_CHECKING:
    from activerec_ros.core.rig_file import RigFile


def register(commands: Any) -> None:
    parser = commands.add_parser("viewpoints", help="fill an arm's table of viewpoints")
    ways = parser.add_subparsers(title="ways", metavar="WAY", required=True)
    teaching = ways.add_parser("teach", help="record poses that you jog the arm to")
    add_rig_options(teaching)
    teaching.set_defaults(run=teach)

    solving = ways.add_parser("solve", help="compute poses and safe moves from a URDF")
    solving.add_argument("--rig", metavar="FILE", default="rig.yaml", help="default rig.yaml")
    solving.add_argument("--urdf", metavar="FILE", type=Path, required=True)
    solving.add_argument(
        "--part",
        nargs=3,
        type=float,
        default=(0, 0, 0),
        metavar="M",
        help="its centre's x, y and z",
    )
    solving.add_argument(
        "--elevations", nargs="+", type=float, default=(15, 45, 75), help="default 15 45 75"
    )
    for setting in (
        Setting("azimuths", 12, "evenly spaced", limits=(1, 72)),
        Setting("distance", 0.4, "metres from the camera to the part", limits=(0.01, 10)),
        Setting("radius", 0.1, "metres round the part to keep out of", limits=(0.001, 10)),
        Setting("camera_link", "camera_optical_frame", "the camera's optical frame"),
    ):
        add_setting(solving, setting)
    solving.set_defaults(run=solve)


def solve(arguments: argparse.Namespace) -> None:
    from activerec_ros.core.documents import validate
    from activerec_ros.core.files import require_new_file
    from activerec_ros.core.rig import Views
    from activerec_ros.core.viewpoint_table import write_viewpoints
    from activerec_ros.sim.arm_planning import ArmPlanner, Cell

    file, table = _arm_file(arguments.rig)
    require_new_file(table)
    grid = {"azimuths": arguments.azimuths, "elevations": sorted(arguments.elevations)}
    wanted = validate(Views, grid, "--elevations").angles
    cell = Cell(
        arguments.urdf, arguments.camera_link, arguments.part, arguments.radius, arguments.distance
    )
    with closing(ArmPlanner(cell, file.joints.arm)) as planner:
        points = planner.plan(wanted)
    write_viewpoints(table, file.joints, points)
    print(
        f"{table}: {len(points)} of {len(wanted)} viewpoints, and "
        f"{sum(len(point.safe_to or ()) for point in points)} moves. They were checked against "
        "only the part, the table and the arm itself: try them slowly first."
    )


def teach(arguments: argparse.Namespace) -> None:
    import numpy as np

    from activerec_ros.cli.devices import Devices
    from activerec_ros.core.viewpoint_table import read_viewpoints, write_viewpoints
    from activerec_ros.hardware.teaching import add_viewpoint

    file, table = _arm_file(arguments.rig)
    points = read_viewpoints(table, file.joints) if table.exists() else []
    names = [joint.name for joint in file.joints.arm]
    with Devices(file, arguments) as devices, suppress(EOFError):
        node = devices.node
        from activerec_ros.nodes.adapters.joint_states import JointStates

        states = JointStates(node, file.hardware.motion.states_topic, names)
        while text := input("Jog the arm, then type the azimuth and elevation (Enter ends): "):
            question = "Numbers of the viewpoints to which a straight joint move is safe: "
            neighbours = input(question) if points else ""
            try:
                positions = np.degrees(states.fresh_positions())
                points = add_viewpoint(points, file.joints, text, neighbours, positions)
            except InputError as error:
                print(f"Not recorded: {error}.")
            else:
                write_viewpoints(table, file.joints, points)
                print(f"Recorded viewpoint {len(points)} in {table}.")


def _arm_file(name: str) -> tuple["RigFile", Path]:
    from activerec_ros.core.rig_file import RigFile

    file = RigFile.load(name)
    if not (file.joints.arm and file.table):
        raise InputError(f"{file.path} needs joints.arm, and a file name under views.table")
    return file, file.table
