"""`activerec accept`: says whether a bundle is fit for use."""

import argparse
import logging
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from activerec_ros.cli.options import add_json, add_rig_options, add_setting
from activerec_ros.nodes.bringup.settings import Setting

if TYPE_CHECKING:
    from activerec_ros.core.bundle import Bundle
    from activerec_ros.data.store_writer import StoreWriter
    from activerec_ros.hardware.station import Station

_UNTAUGHT = "(not taught)"
_ONE_UNTAUGHT_IN = 6


def register(commands: Any) -> None:
    parser = commands.add_parser("accept", help="test a bundle on placements that it has not seen")
    parser.add_argument("bundle", metavar="BUNDLE", type=Path)
    about = "without one, it asks you to put parts down"
    parser.add_argument("store", metavar="STORE", type=Path, nargs="?", help=about)
    about = "keeps the parts that are put down, and is added to (default acceptance)"
    parser.add_argument("--out", metavar="STORE", type=Path, default="acceptance", help=about)
    about = "to ask for in all (default: the fewest that can pass)"
    add_setting(
        parser, Setting("placements", 1, about, limits=(1, 10**5)), metavar="N", default=None
    )
    add_rig_options(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    from activerec_ros.core.bundle import Bundle
    from activerec_ros.data.store import ViewStore
    from activerec_ros.station.acceptance import accept

    logging.getLogger("activerec_ros.learn").setLevel(logging.ERROR)  # of the cross-check
    bundle = Bundle(arguments.bundle, threads=0)
    if not arguments.store:
        _capture(bundle, arguments)
    result = accept(bundle, ViewStore(arguments.store or arguments.out))
    if result["placements"]:
        _show("", result)
    if result["cross_check"]:
        _show(
            "Taught again without one placement of each part, and tried on those: ",
            result["cross_check"],
        )
    for pair in result["pairs_at_risk"]:
        line = "At risk: {part} taken for {taken_for}: {wrong} wrong, {near} nearly".format(**pair)
        print(line + "; no view tells them apart" * pair["inseparable"])
    print(f"{'PASSED' if result['passed'] else 'NOT PASSED'}. {result['advice']}")
    return result


def _show(title: str, scores: dict[str, Any]) -> None:
    reasons = ", ".join(f"{count} {reason}" for reason, count in scores["reasons"].items())
    print(
        "{}{placements} placements, {untaught} of them of untaught parts.\n"
        "  wrong label: {wrong:.1%}, and at most {wrong_at_most:.1%} at 95% confidence\n"
        "  taught parts answered: {answered:.1%}, and at least {answered_at_least:.1%}".format(
            title, **scores
        )
        + (reasons and f"; refused: {reasons}")
    )


def _capture(bundle: "Bundle", arguments: argparse.Namespace) -> None:
    from activerec_ros.cli.capture import home_if_need_be
    from activerec_ros.cli.devices import Devices, ask
    from activerec_ros.core.rig_file import RigFile
    from activerec_ros.data.capture import open_for_capture
    from activerec_ros.evaluate.binomial import trials_needed

    file, manifest = RigFile.load(arguments.rig), bundle.manifest
    bundle.require_rig(file.rig, file.path)
    least = max(trials_needed(0, manifest.stop.error_rate), len(manifest.classes) * 5 // 4)
    with Devices(file, arguments) as devices:
        station = devices.station(manifest.size)
        writer = open_for_capture(arguments.out, file.rig, manifest.size)
        with closing(writer), suppress(EOFError):
            home_if_need_be(station, ask)
            plan = _plan(manifest.classes, arguments.placements or least)
            done = Counter(s.label for s in writer.samples if s.split != "removed")
            _lead(bundle, station, writer, [*(plan - done).elements()], ask, arguments.out)


def _plan(classes: list[str], total: int) -> Counter[str]:
    untaught = total // _ONE_UNTAUGHT_IN
    plan = Counter(classes[number % len(classes)] for number in range(total - untaught))
    return plan + Counter({_UNTAUGHT: untaught})


def _lead(
    bundle: "Bundle",
    station: "Station",
    writer: "StoreWriter",
    labels: list[str],
    ask: Callable[[str], str],
    folder: Path,
) -> None:
    from activerec_ros.data.capture import AGAIN, UNMOVED, captured, confirmed, photograph
    from activerec_ros.data.circuit import unmoved
    from activerec_ros.data.store import ViewStore
    from activerec_ros.station.acceptance import play

    print(
        f"{len(labels)} placements to go. Type q to finish early; this command goes on from there."
    )
    last_label, last = None, None
    while labels:
        label = labels[0]
        action = AGAIN if label == last_label else "Put it on the table"
        if label == _UNTAUGHT:
            action = "Put down any part that was not taught, best a look-alike"
        if typed := ask(f"{label} ({len(labels)} left): {action}, then press Enter. ").strip():
            if typed.lower() == "q":
                return
            continue
        taken = photograph(station, 0)
        same = last is not None and unmoved(last, taken.block)
        if same and not confirmed(ask, f"{UNMOVED} Keep it?"):
            continue
        writer.add(*captured(label, 1, 1, "test", taken))
        writer.commit(complete=True)
        last_label, last = labels.pop(0), taken.block
        (trial,) = play(bundle, ViewStore(folder), [len(writer.samples) - 1])
        print(f"  {'WRONG: ' * trial.wrong}{trial.label or 'no label: ' + trial.reason}")
