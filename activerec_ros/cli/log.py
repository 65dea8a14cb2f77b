"""`activerec log`: searches the results of past episodes."""

import argparse
import csv
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from activerec_ros.cli.options import add_json, add_setting, class_name
from activerec_ros.nodes.bringup.settings import SETTINGS

if TYPE_CHECKING:
    from activerec_ros.data.results import Record

_FILTERS = "label", "expect", "status", "verdict", "reason", "serial", "bundle"


def register(commands: Any) -> None:
    parser = commands.add_parser("log", help="search the results of past episodes")
    parser.add_argument("--label", metavar="L", type=class_name, help="the label that was given")
    parser.add_argument("--expect", metavar="L", type=class_name, help="the one that was expected")
    parser.add_argument("--status", choices=("confident", "unsure", "unknown", "fault"))
    parser.add_argument("--verdict", choices=("pass", "fail"))
    parser.add_argument("--reason", metavar="CODE")
    parser.add_argument("--serial", metavar="TEXT")
    parser.add_argument("--bundle", metavar="ID")
    about = "such as 2027-01-31 or 2027-01-31T14:00, in local time"
    parser.add_argument("--since", metavar="DATE", type=_date, help=about)
    parser.add_argument("--csv", metavar="FILE", type=Path, help="write them to a new file")
    parser.add_argument("--episode-log", metavar="DIR", type=Path, help="if the rig was given one")
    add_setting(parser, next(setting for setting in SETTINGS if setting.name == "namespace"))
    add_json(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> dict[str, Any] | None:
    from activerec_ros.core.errors import InputError
    from activerec_ros.data.results import default_folder, read_records
    from activerec_ros.nodes.bringup.graph import check_namespace

    check_namespace(arguments.namespace)
    folder = arguments.episode_log or default_folder(arguments.namespace)
    if not folder.is_dir():
        raise InputError(
            f"there is no log in {folder}: give the rig's --namespace or --episode-log"
        )
    records: Iterable[Record] = _matching(read_records(folder), arguments)
    if arguments.json:
        records = list(records)
    if arguments.csv:
        print(f"{arguments.csv}: {_write_csv(records, arguments.csv)} episodes.")
    elif not arguments.json:
        _show(records)
    return {"episodes": [r.model_dump(mode="json") for r in records]} if arguments.json else None


def _date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text).astimezone()
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no date like 2027-01-31") from None


def _matching(records: Iterator["Record"], arguments: argparse.Namespace) -> Iterator["Record"]:
    wanted = {key: value for key in _FILTERS if (value := getattr(arguments, key)) is not None}
    for record in records:
        recent = not arguments.since or record.time >= arguments.since
        if recent and all(getattr(record, key) == value for key, value in wanted.items()):
            yield record


def _show(records: Iterable["Record"]) -> None:
    row = "{:<19}  {:<12}  {:<12}  {:<9}  {:<7}  {:<24}  {}".format
    print(row("time", "episode", "bundle", "status", "verdict", "label or reason", "serial"))
    for r in records:
        answer = f"{r.label or r.reason}" + (f" (really {r.correction})" if r.correction else "")
        time = f"{r.time.astimezone():%Y-%m-%d %H:%M:%S}"
        print(row(time, r.episode, r.bundle, r.status, r.verdict or "-", answer, r.serial or "-"))


def _write_csv(records: Iterable["Record"], path: Path) -> int:
    from activerec_ros.core.files import require_new_file
    from activerec_ros.core.names import spreadsheet_text
    from activerec_ros.data.results import Record

    require_new_file(path)
    count = 0
    with path.open("x", encoding="utf-8-sig", newline="") as file:  # spreadsheets need the mark
        writer = csv.writer(file)
        writer.writerow(Record.model_fields)
        for record in records:
            values = record.model_dump(mode="json").values()
            writer.writerow(spreadsheet_text(v) if isinstance(v, str) else v for v in values)
            count += 1
    return count
