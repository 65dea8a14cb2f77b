"""`activerec dataset`: makes view stores."""

import argparse
import logging
from pathlib import Path
from typing import Any

from activerec_ros.cli.options import add_setting
from activerec_ros.nodes.graph import SEED, Setting

log = logging.getLogger(__name__)


def register(commands: Any) -> None:
    parser = commands.add_parser("dataset", help="make a view store")
    kinds = parser.add_subparsers(title="sources", metavar="SOURCE", required=True)
    meshes = kinds.add_parser("meshes", help="render a folder of meshes")
    meshes.add_argument("source", metavar="SRC", type=Path, help="has a folder of meshes per class")
    meshes.add_argument("--out", metavar="STORE", type=Path, required=True, help="a new folder")
    add_setting(
        meshes, Setting("rig", "sphere", "a shipped rig, or a YAML file"), metavar="NAME|FILE"
    )
    add_setting(meshes, Setting("size", 64, "side of the pictures", limits=(16, 512)), metavar="PX")
    placements = Setting(
        "placements", 1, "of each object (default: 80 per class)", limits=(1, 10_000)
    )
    add_setting(meshes, placements, metavar="N", default=None)
    for setting in (
        Setting("yaw", "random", "of each placement", choices=("random", "aligned")),
        Setting(
            "scale",
            "auto",
            "keep relative sizes, or fill each picture",
            choices=("auto", "keep", "normalize"),
        ),
        Setting("up", "auto", "the meshes' up axis", choices=("auto", "y", "z")),
        SEED,
    ):
        add_setting(meshes, setting)
    meshes.set_defaults(run=render_meshes)

    demo = kinds.add_parser(
        "demo-parts", help="write the demo's meshes, ready for `dataset meshes`"
    )
    demo.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    demo.set_defaults(run=write_parts)


def render_meshes(arguments: argparse.Namespace) -> None:
    from activerec_ros.cli.progress import progress_bar
    from activerec_ros.core.rig import Rig
    from activerec_ros.data.mesh_import import RenderSettings, import_meshes
    from activerec_ros.data.store import ViewStore

    settings = RenderSettings(
        rig=Rig.load(arguments.rig),
        size=arguments.size,
        placements=arguments.placements,
        aligned=arguments.yaw == "aligned",
        scale=arguments.scale,
        up=None if arguments.up == "auto" else arguments.up,
        seed=arguments.seed,
    )
    with progress_bar() as report:
        skipped = import_meshes(
            arguments.source,
            arguments.out,
            settings,
            lambda done, total: report("rendering", done / total),
        )
    for message in skipped:
        log.warning("Skipped: %s", message)
    store = ViewStore(arguments.out)
    train, val, test = len(store.split("train")), len(store.split("val")), len(store.split("test"))
    print(
        f"{arguments.out}: {len(store.classes)} classes and {store.grid.views} views; "
        f"{train} training, {val} validation and {test} test samples, "
        f"split by {store.split_by('test') or 'nothing'}. Meshes skipped: {len(skipped)}."
    )


def write_parts(arguments: argparse.Namespace) -> None:
    from activerec_ros.core.documents import require_unused
    from activerec_ros.sim.demo_parts import write_demo_parts

    require_unused(arguments.out)
    write_demo_parts(arguments.out)
