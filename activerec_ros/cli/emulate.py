"""`activerec emulate`: a turntable and a webcam to try the real drivers on."""

import argparse
import errno
import re
import signal
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from activerec_ros.cli.options import add_setting
from activerec_ros.nodes.bringup.settings import SEED, Setting


def register(commands: Any) -> None:
    parser = commands.add_parser("emulate", help="stand in for a serial turntable and a webcam")
    parser.add_argument("--objects", metavar="DIR", type=Path, help="meshes; else the demo parts")
    parser.add_argument(
        "--out", metavar="FILE", type=Path, default=Path("rig.yaml"), help="default rig.yaml"
    )
    add_setting(
        parser, Setting("rig", "turntable", "a shipped rig, or a file"), metavar="NAME|FILE"
    )
    add_setting(parser, Setting("driver", "grbl", "the firmware", choices=("grbl", "marlin")))
    add_setting(parser, SEED)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from activerec_ros.core.errors import InputError
    from activerec_ros.core.placement import Placement, framed_radius_mm
    from activerec_ros.core.rig_file import load_rig
    from activerec_ros.sim.catalog import find_meshes
    from activerec_ros.sim.demo_parts import write_demo_parts
    from activerec_ros.sim.emulator.bench import FIRST_LINE, Bench
    from activerec_ros.sim.meshes import load_mesh

    earlier = arguments.out.read_bytes() if arguments.out.exists() else FIRST_LINE.encode()
    if not earlier.startswith(FIRST_LINE.encode()):
        raise InputError(
            f"{arguments.out} already exists and is never replaced: choose another --out"
        )
    rig, rng = load_rig(arguments.rig), np.random.default_rng(arguments.seed)
    with tempfile.TemporaryDirectory() as demo:
        if not arguments.objects:
            write_demo_parts(Path(demo))
        files = {file.label: file for file in find_meshes(arguments.objects or Path(demo))}
        meshes = {label: load_mesh(file.path, file.up) for label, file in files.items()}
    radius = framed_radius_mm(rig.camera) or max(mesh.radius for mesh in meshes.values())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Both addresses outlast a restart, so that a rig that is running finds its devices again.
    address = re.search(rb"http://127\.0\.0\.1:(\d{1,5})/", earlier)
    link, port = arguments.out.absolute().with_suffix(".tty"), int(address[1]) if address else 0
    try:
        bench = Bench(rig, arguments.driver, radius, link=link, port=port)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise InputError(
            f"the camera's port in {arguments.out} is in use: end the other emulator, or choose "
            "another --out"
        ) from None
    with closing(bench):
        arguments.out.write_text(bench.rig_file(), encoding="utf-8")
        print(f"{arguments.out} describes this rig. Watch it at {bench.webcam.address}")
        print(f"Type a name to put that part down anew: {', '.join(meshes)}", flush=True)
        for line in sys.stdin:
            mesh = meshes.get(line.strip())
            bench.put_down(mesh, Placement.random(rng))
            print(f"On the table: {line.strip() if mesh else 'nothing'}", flush=True)
        signal.pause()
