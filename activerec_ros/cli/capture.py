"""`activerec capture`: photographs parts on the rig."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from activerec_ros.cli.options import add_rig_options, add_setting, class_name
from activerec_ros.nodes.bringup.settings import Setting

if TYPE_CHECKING:
    from activerec_ros.hardware.station import Station


def register(commands: Any) -> None:
    parser = commands.add_parser("capture", help="photograph parts on a rig, into a view store")
    parser.add_argument(
        "names", metavar="NAME", nargs="*", type=class_name, help="of the parts; else it asks"
    )
    parser.add_argument("--out", metavar="STORE", type=Path, required=True, help="new, or added to")
    add_rig_options(parser)
    placements = Setting("placements", 2, "of each specimen on each face", limits=(1, 1000))
    add_setting(parser, placements, metavar="N")
    for setting in (
        Setting("faces", 1, "that each part may rest on (default 1)", limits=(1, 24)),
        Setting("specimens", 1, "of each part (default 1)", limits=(1, 1000)),
        Setting("size", 224, "pixels a side (default: the store's, or 224)", limits=(16, 512)),
        Setting(
            "seconds",
            30,
            "for a placement; 0 takes no pictures between the stops (default: 30 for each "
            "elevation, at most 90)",
            limits=(0, 3600),
        ),
    ):
        add_setting(parser, setting, metavar="N", default=None)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from activerec_ros.cli.devices import Devices, ask
    from activerec_ros.core.rig_file import RigFile
    from activerec_ros.data.capture import Capture, open_for_capture

    file = RigFile.load(arguments.rig)
    with Devices(file, arguments) as devices:
        _ = devices.driver, devices.frames  # a rig that is not there leaves no empty store behind
        writer = devices.enter_context(
            closing(open_for_capture(arguments.out, file.rig, arguments.size))
        )
        station, before = devices.station(writer.manifest.size), len(writer.samples)
        capture = Capture(station, writer, ask, arguments.placements, arguments.seconds)
        try:
            with suppress(EOFError):  # the end of the input is never taken for Enter
                home_if_need_be(station, ask)
                for label in arguments.names or _typed_names(ask):
                    capture.part(label, arguments.faces, arguments.specimens)
        finally:
            stored = writer.manifest.samples
            classes = {sample.label for sample in stored if sample.split != "removed"}
            print(
                f"\n{arguments.out}: placements added: {len(stored) - before}; "
                f"parts in all: {len(classes)}. The same command goes on from here."
            )


def home_if_need_be(station: "Station", ask: Callable[[str], str]) -> None:
    from activerec_ros.core.wiring import SERIAL_DRIVERS

    if station.controller.at_a_view():
        return
    motion, known = (
        station.controller.driver.settings,
        station.controller.reading.positions is not None,
    )
    if known or motion.homing != "zero" or motion.driver not in SERIAL_DRIVERS:  # else it stays put
        ask("The rig will move to its home view. Stand clear, then press Enter. ")
    station.home()


def _typed_names(ask: Callable[[str], str]) -> Iterator[str]:
    while name := ask(
        "Name of the next part (an earlier name adds a face), or Enter to finish: "
    ).strip():
        yield name
