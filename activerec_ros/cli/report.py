"""`activerec report`: one HTML page about a run, or about several side by side."""

import argparse
import os
from pathlib import Path
from typing import Any

from activerec_ros.cli.options import VIEW_LIMIT, add_setting
from activerec_ros.core.resources import find_bundle


def register(commands: Any) -> None:
    parser = commands.add_parser("report", help="write an HTML page about one or more bundles")
    parser.add_argument("bundles", metavar="BUNDLE", type=find_bundle, nargs="+")
    parser.add_argument("store", metavar="STORE", type=Path, help="whose test split is scored")
    parser.add_argument(
        "--out", metavar="FILE", type=Path, default=Path("report.html"), help="default report.html"
    )
    parser.add_argument("--csv", metavar="FILE", type=Path, help="also write the page's episodes")
    add_setting(parser, VIEW_LIMIT, metavar="T", default=None)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from activerec_ros.cli.progress import progress_bar
    from activerec_ros.core.bundle import Bundle
    from activerec_ros.core.errors import InputError
    from activerec_ros.core.files import require_new_file, write_atomically
    from activerec_ros.data.store import ViewStore
    from activerec_ros.report.assessment import Assessment
    from activerec_ros.report.episode_table import episodes_csv
    from activerec_ros.report.page import render_page

    if arguments.csv and arguments.csv.resolve() == arguments.out.resolve():
        raise InputError("--out and --csv name the same file: choose two")
    store = ViewStore(arguments.store)
    bundles = {path.resolve(): Bundle(path, threads=0) for path in arguments.bundles}
    for path in filter(None, (arguments.out, arguments.csv)):
        require_new_file(path)
    common = os.path.commonpath([path.parent for path in bundles])
    runs: dict[str, Assessment] = {}
    with progress_bar() as report:
        for path, bundle in bundles.items():
            report("scoring", len(runs) / len(bundles) / 2)
            runs[str(path.relative_to(common))] = Assessment(bundle, store, arguments.views)
        report("trying faults", 0.5)
        table = episodes_csv(runs)
        write_atomically(arguments.out, render_page(runs, table).encode())
        report("done", 1)
    if arguments.csv:
        write_atomically(arguments.csv, table)
    print(arguments.out.resolve().as_uri())
