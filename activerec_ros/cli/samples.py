"""`activerec samples`: views and corrects a store."""

import argparse
from pathlib import Path
from typing import Any

from activerec_ros.cli.options import class_name


def register(commands: Any) -> None:
    parser = commands.add_parser("samples", help="view, relabel, remove and add a store's samples")
    parser.add_argument("store", metavar="STORE", type=Path)
    parser.set_defaults(run=show, which=[], out=None)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    which: dict[str, Any] = {"metavar": "WHICH", "help": "a class, or a sample's number"}

    listing = actions.add_parser("show", help="list samples (the default), and draw them")
    listing.add_argument("which", nargs="*", **which)
    listing.add_argument("--out", metavar="PNG", type=Path, help="a new file for their pictures")

    relabelling = actions.add_parser("relabel", help="give samples another class")
    relabelling.add_argument("which", nargs="+", **which)
    relabelling.add_argument("--to", metavar="NAME", type=class_name, required=True)
    relabelling.set_defaults(run=relabel)

    removing = actions.add_parser("remove", help="leave samples out from now on")
    removing.add_argument("which", nargs="+", **which)
    removing.set_defaults(run=remove)

    restoring = actions.add_parser("restore", help="return removed samples to their former split")
    restoring.add_argument("which", nargs="+", **which)
    about = "for samples that were removed from a store of version 1, which did not note it"
    restoring.add_argument("--split", choices=("train", "val", "test"), help=about)
    restoring.set_defaults(run=restore)

    adding = actions.add_parser("add", help="add another store, or a logged episode")
    adding.add_argument("source", metavar="FOLDER", type=Path)
    adding.add_argument("--label", type=class_name, help="what a logged episode really showed")
    adding.set_defaults(run=add)


def show(arguments: argparse.Namespace) -> None:
    from activerec_ros.core.files import require_new_file, write_atomically
    from activerec_ros.core.pixels import encode_file
    from activerec_ros.data.editing import choose, contact_sheet
    from activerec_ros.data.store import ViewStore

    store = ViewStore(arguments.store)
    chosen = choose(store.samples, arguments.which) or range(len(store.samples))
    if arguments.out:
        require_new_file(arguments.out)
        write_atomically(arguments.out, encode_file(contact_sheet(store, chosen)))
    print(f"{'#':>6}  {'class':<24} {'split':<8} {'source':<8} face  object")
    for number in chosen:
        s = store.samples[number]
        print(f"{number:>6}  {s.label:<24} {s.split:<8} {s.source:<8} {s.face:>4}  {s.object}")


def relabel(arguments: argparse.Namespace) -> None:
    from activerec_ros.data import editing

    changed = editing.relabel(arguments.store, arguments.which, arguments.to)
    print(f"Samples changed: {changed}.")


def remove(arguments: argparse.Namespace) -> None:
    from activerec_ros.data import editing

    changed = editing.remove(arguments.store, arguments.which)
    print(f"Samples changed: {changed}.")


def restore(arguments: argparse.Namespace) -> None:
    from activerec_ros.data import editing

    changed = editing.restore(arguments.store, arguments.which, arguments.split)
    print(f"Samples changed: {changed}.")


def add(arguments: argparse.Namespace) -> None:
    from activerec_ros.core.errors import InputError
    from activerec_ros.data.editing import add_episode, add_store
    from activerec_ros.data.store import ViewStore

    if arguments.label:
        add_episode(arguments.store, arguments.source, arguments.label)
        print("Samples added: 1.")
    elif (arguments.source / "1.png").exists():
        raise InputError("a logged episode needs --label, for what it really showed")
    else:
        source = ViewStore(arguments.source)
        added = add_store(arguments.store, source)
        known = sum(sample.split != "removed" for sample in source.samples) - added
        print(f"Samples added: {added}." + f" Already in the store: {known}." * (known > 0))
