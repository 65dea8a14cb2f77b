"""`activerec dataset`: makes view stores."""

import argparse
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from activerec_ros.cli.options import add_setting
from activerec_ros.core.files import locked, require_unused
from activerec_ros.core.listing import Split
from activerec_ros.core.names import folded
from activerec_ros.nodes.bringup.settings import SEED, UP, Setting

if TYPE_CHECKING:
    from activerec_ros.data.importing import Destination

log = logging.getLogger(__name__)
_PATTERN = "{label}/{object}/{_}-{polar}-{azimuth}.jpg"
_YAW = Setting("yaw", "random", "of each placement", choices=("random", "aligned"))


def register(commands: Any) -> None:
    parser = commands.add_parser("dataset", help="make a view store")
    kinds = parser.add_subparsers(title="sources", metavar="SOURCE", required=True)

    meshes = _add_source(kinds, "meshes", "render a folder of meshes", "sphere")
    _add_size(meshes, "64; 224 for single parts on a turntable, or at a given distance")
    _add_placements(meshes, "80 per class, or 16 where the size is 224 by default")
    for setting in (
        Setting(
            "scale",
            "auto",
            "keep relative sizes, or fill each picture",
            choices=("auto", "keep", "normalize"),
        ),
        UP,
        Setting("unit", "mm", "of the meshes that state none", choices=("mm", "cm", "m", "in")),
    ):
        add_setting(meshes, setting)
    meshes.set_defaults(run=render_meshes)

    photos = _add_source(kinds, "photos", "import photographs", None)
    _add_size(photos, "up to 224 for parts, 128 for categories")
    _add_bits(photos)
    naming = photos.add_mutually_exclusive_group()
    naming.add_argument("--pattern", default=_PATTERN, help=f"of the paths (default {_PATTERN})")
    naming.add_argument("--csv", metavar="FILE", type=Path, help="has a row for each photograph")
    photos.set_defaults(run=import_photographs)

    panoramas = _add_source(kinds, "panoramas", "cut up equirectangular pictures", "panorama")
    _add_size(panoramas, "64")
    _add_placements(panoramas, "80 per class")
    _add_bits(panoramas)
    panoramas.set_defaults(run=cut_panoramas, size=64)

    features = _add_source(kinds, "features", "import your own .npy features", "panorama")
    features.set_defaults(run=import_arrays, scheduler=None)

    testbed = kinds.add_parser("testbed", help="render objects on which the choice of views counts")
    testbed.add_argument("--out", metavar="STORE", type=Path, required=True, help="a new folder")
    objects = Setting("objects", 140, "of each class, to train on", limits=(1, 9999))
    add_setting(testbed, objects, metavar="N")
    add_setting(testbed, _YAW)
    add_setting(testbed, SEED)
    testbed.set_defaults(run=render_testbed, scheduler=None)

    demo = kinds.add_parser(
        "demo-parts", help="write the demo's meshes, ready for `dataset meshes`"
    )
    demo.add_argument("--out", metavar="DIR", type=Path, required=True, help="a new folder")
    demo.set_defaults(run=write_parts)


def _add_source(kinds: Any, name: str, about: str, rig: str | None) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = kinds.add_parser(name, help=about)
    parser.add_argument("source", metavar="SRC", type=Path, help="has a folder per class")
    parser.add_argument("--out", metavar="STORE", type=Path, required=True, help="a new folder")
    about_rig = f"a shipped rig, or a YAML file (default: {rig or 'inferred'})"
    parser.add_argument("--rig", metavar="NAME|FILE", default=rig, help=about_rig)
    add_setting(parser, SEED)
    return parser


def _add_size(parser: argparse.ArgumentParser, default: str) -> None:
    side = Setting("size", 64, f"side of the pictures (default: {default})", limits=(16, 512))
    add_setting(parser, side, metavar="PX", default=None)


def _add_bits(parser: argparse.ArgumentParser) -> None:
    about = "that the camera fills of 16-bit files (default: the least that holds every picture)"
    add_setting(parser, Setting("bits", 16, about, limits=(8, 16)), metavar="N", default=None)


def _add_placements(parser: argparse.ArgumentParser, default: str) -> None:
    placements = Setting("placements", 1, f"of each file (default: {default})", limits=(1, 10_000))
    add_setting(parser, placements, metavar="N", default=None)
    add_setting(parser, _YAW)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster to do the work")


def render_meshes(arguments: argparse.Namespace) -> None:
    from activerec_ros.core.rig_file import load_rig
    from activerec_ros.data.mesh_import import RenderSettings, import_meshes

    settings = RenderSettings(
        rig=load_rig(arguments.rig),
        size=arguments.size,
        placements=arguments.placements,
        aligned=arguments.yaw == "aligned",
        scale=arguments.scale,
        up=arguments.up,
        seed=arguments.seed,
        unit=arguments.unit,
    )
    with _destination(arguments, "rendering") as out:
        skipped = import_meshes(arguments.source, out, settings)
    _summarize(arguments.out, skipped, "Meshes")


def render_testbed(arguments: argparse.Namespace) -> None:
    from activerec_ros.data.testbed import import_testbed
    from activerec_ros.sim.testbed import HELD_OUT

    counts: dict[Split, int] = {"train": arguments.objects, **HELD_OUT}
    with _destination(arguments, "rendering") as out:
        skipped = import_testbed(out, counts, arguments.yaw == "aligned", arguments.seed)
    _summarize(arguments.out, skipped, "Meshes")


def cut_panoramas(arguments: argparse.Namespace) -> None:
    from activerec_ros.core.rig_file import load_rig
    from activerec_ros.data.panorama_import import PanoramaSettings, import_panoramas

    rig, aligned = load_rig(arguments.rig), arguments.yaw == "aligned"
    settings = PanoramaSettings(
        rig, arguments.size, arguments.placements, aligned, arguments.seed, arguments.bits
    )
    with _destination(arguments, "cutting") as out:
        skipped = import_panoramas(arguments.source, out, settings)
    _summarize(arguments.out, skipped, "Panoramas")


def import_arrays(arguments: argparse.Namespace) -> None:
    from activerec_ros.core.rig_file import load_rig
    from activerec_ros.data.feature_import import import_features

    with _destination(arguments, "reading") as out:
        skipped = import_features(arguments.source, out, load_rig(arguments.rig), arguments.seed)
    _summarize(arguments.out, skipped, "Arrays")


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
    with locked(arguments.out), progress_bar() as report:
        progress = partial(report, "reading")
        skipped = import_photos(
            photos, arguments.out, rig, arguments.size, arguments.seed, progress, arguments.bits
        )
    _summarize(arguments.out, skipped, "Sets of pictures")


@contextmanager
def _destination(arguments: argparse.Namespace, activity: str) -> Iterator["Destination"]:
    from activerec_ros.cli.progress import progress_bar
    from activerec_ros.data.importing import Destination
    from activerec_ros.data.workers import Workers

    with locked(arguments.out), Workers(arguments.scheduler) as workers, progress_bar() as report:
        yield Destination(arguments.out, partial(report, activity), workers)


def _summarize(out: Path, skipped: list[str], what: str) -> None:
    from activerec_ros.data.store import ViewStore

    for message in skipped:
        log.warning("Skipped: %s", message)
    store = ViewStore(out)
    spellings: dict[str, str] = {}
    for label in store.classes:
        visible = "".join(c for c in folded(label) if c.isprintable() and not c.isspace())
        if (other := spellings.setdefault(visible, label)) != label:
            log.warning("%r and %r are two classes; `samples relabel` joins them.", other, label)
    train, val, test = len(store.split("train")), len(store.split("val")), len(store.split("test"))
    print(
        f"{out}: {len(store.classes)} classes and {store.grid.views} views; "
        f"{train} training, {val} validation and {test} test samples, "
        f"split by {store.split_by('test') or 'nothing'}. {what} skipped: {len(skipped)}."
    )


def write_parts(arguments: argparse.Namespace) -> None:
    from activerec_ros.sim.demo_parts import write_demo_parts

    require_unused(arguments.out)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=arguments.out.parent) as draft:
        write_demo_parts(Path(draft) / "parts")
        (Path(draft) / "parts").replace(arguments.out)
