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

    relabel = actions.add_parser("relabel", help="give samples another class")
    relabel.add_argument("which", nargs="+", **which)
    relabel.add_argument("--to", metavar="NAME", type=class_name, required=True)
    relabel.set_defaults(run=change, split=None)

    for name, split, text in [
        ("remove", "removed", "leave samples out from now on"),
        ("restore", "train", "take samples into training, removed ones too"),
    ]:
        action = actions.add_parser(name, help=text)
        action.add_argument("which", nargs="+", **which)
        action.set_defaults(run=change, split=split)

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


def change(arguments: argparse.Namespace) -> None:
    from activerec_ros.data import editing

    update = {"split": arguments.split} if arguments.split else {"label": arguments.to}
    print(f"Samples changed: {editing.change(arguments.store, arguments.which, **update)}.")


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
        print(f"Samples added: {add_store(arguments.store, ViewStore(arguments.source))}.")
