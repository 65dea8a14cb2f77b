"""`activerec dataset`: makes view stores."""

import argparse
import logging
from functools import partial
from pathlib import Path
from typing import Any

from activerec_ros.cli.options import add_setting
from activerec_ros.nodes.graph import SEED, Setting

log = logging.getLogger(__name__)
_PATTERN = "{label}/{object}/{_}-{polar}-{azimuth}.jpg"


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
        Setting(
            "unit", "mm", "of the meshes, if the rig gives a distance", choices=("mm", "m", "in")
        ),
        SEED,
    ):
        add_setting(meshes, setting)
    meshes.set_defaults(run=render_meshes)

    photos = kinds.add_parser("photos", help="import photographs")
    photos.add_argument("source", metavar="SRC", type=Path)
    photos.add_argument("--out", metavar="STORE", type=Path, required=True, help="a new folder")
    naming = photos.add_mutually_exclusive_group()
    naming.add_argument("--pattern", default=_PATTERN, help=f"of the paths (default {_PATTERN})")
    naming.add_argument("--csv", metavar="FILE", type=Path, help="has a row for each photograph")
    photos.add_argument("--rig", metavar="NAME|FILE", help="that took them; else it is inferred")
    add_setting(
        photos, Setting("size", 128, "side of the pictures", limits=(16, 512)), metavar="PX"
    )
    add_setting(photos, SEED)
    photos.set_defaults(run=import_photographs)

    demo = kinds.add_parser(
        "demo-parts", help="write the demo's meshes, ready for `dataset meshes`"
    )
    demo.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    demo.set_defaults(run=write_parts)


def render_meshes(arguments: argparse.Namespace) -> None:
    from activerec_ros.cli.progress import progress_bar
    from activerec_ros.core.rig_file import load_rig
    from activerec_ros.data.mesh_import import RenderSettings, import_meshes

    settings = RenderSettings(
        rig=load_rig(arguments.rig),
        size=arguments.size,
        placements=arguments.placements,
        aligned=arguments.yaw == "aligned",
        scale=arguments.scale,
        up=None if arguments.up == "auto" else arguments.up,
        seed=arguments.seed,
        unit=arguments.unit,
    )
    with progress_bar() as report:
        skipped = import_meshes(
            arguments.source,
            arguments.out,
            settings,
            lambda done, total: report("rendering", done / total),
        )
    _summarize(arguments.out, skipped, "Meshes")


def import_photographs(arguments: argparse.Namespace) -> None:
    from activerec_ros.cli.progress import progress_bar
    from activerec_ros.core.rig_file import load_rig
    from activerec_ros.data.photo_import import import_photos
    from activerec_ros.data.photo_listing import photos_by_pattern, photos_by_table

    if arguments.csv:
        photos = photos_by_table(arguments.source, arguments.csv)
    else:
        photos = photos_by_pattern(arguments.source, arguments.pattern)
    rig = load_rig(arguments.rig) if arguments.rig else None
    with progress_bar() as report:
        progress = partial(report, "reading")
        skipped = import_photos(
            photos, arguments.out, rig, arguments.size, arguments.seed, progress
        )
    _summarize(arguments.out, skipped, "Sets of pictures")


def _summarize(out: Path, skipped: list[str], what: str) -> None:
    from activerec_ros.data.store import ViewStore

    for message in skipped:
        log.warning("Skipped: %s", message)
    store = ViewStore(out)
    train, val, test = len(store.split("train")), len(store.split("val")), len(store.split("test"))
    print(
        f"{out}: {len(store.classes)} classes and {store.grid.views} views; "
        f"{train} training, {val} validation and {test} test samples, "
        f"split by {store.split_by('test') or 'nothing'}. {what} skipped: {len(skipped)}."
    )


def write_parts(arguments: argparse.Namespace) -> None:
    from activerec_ros.core.documents import require_unused
    from activerec_ros.sim.demo_parts import write_demo_parts

    require_unused(arguments.out)
    write_demo_parts(arguments.out)
