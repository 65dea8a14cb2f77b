"""`activerec train`: from a view store to a bundle."""

import argparse
import atexit
import gc
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from activerec_ros.cli.options import add_setting
from activerec_ros.nodes.bringup.settings import SEED, Setting


def register(commands: Any) -> None:
    parser = commands.add_parser("train", help="train a bundle on a view store")
    parser.add_argument("store", metavar="STORE", type=Path)
    parser.add_argument("--out", metavar="BUNDLE", type=Path, required=True, help="a new folder")
    about = "an earlier bundle of these parts; only what the store has added is taught"
    parser.add_argument("--from", dest="earlier", metavar="OLD_BUNDLE", type=Path, help=about)
    add_setting(
        parser,
        Setting("recipe", "default", "a shipped recipe, a YAML file, or a method in a Python file"),
        metavar="NAME|FILE",
    )
    parser.add_argument(
        "--set", metavar="KEY=VALUE", action="append", default=[], help="changes a recipe's setting"
    )
    budget = parser.add_mutually_exclusive_group()
    minutes = "of wall time for the whole command (default: 5 to 20, by the size of the store)"
    add_setting(
        budget, Setting("minutes", 1.0, minutes, limits=(0.5, 100_000)), metavar="M", default=None
    )
    episodes = "a fixed amount of work, which gives the same result every time"
    add_setting(
        budget, Setting("episodes", 1, episodes, limits=(1, 10**10)), metavar="N", default=None
    )
    rate = Setting("error_rate", 0.05, "most errors among confident answers", limits=(0.0001, 0.5))
    add_setting(parser, rate, metavar="P")
    add_setting(parser, SEED)
    device = Setting("device", "auto", "cpu, cuda or cuda:N; auto takes a GPU if one works")
    add_setting(parser, device)
    parser.add_argument("--resume", action="store_true", help="go on with an interrupted run")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from activerec_ros.cli.progress import progress_bar
    from activerec_ros.core.bundle import Bundle
    from activerec_ros.core.files import locked
    from activerec_ros.data.store import ViewStore
    from activerec_ros.learn.training import TrainingOptions, is_main_process, train_bundle

    atexit.register(gc.freeze)  # taking torch's objects apart would delay the exit by seconds
    store, earlier = ViewStore(arguments.store), arguments.earlier and Bundle(arguments.earlier)
    options = TrainingOptions(
        arguments.recipe,
        arguments.minutes,
        arguments.episodes,
        arguments.error_rate,
        arguments.seed,
        tuple(arguments.set),
        arguments.device,
    )
    with locked(arguments.out) if is_main_process() else nullcontext(), progress_bar() as report:
        manifest = train_bundle(
            store, arguments.out, options, arguments.resume, report, arguments.started, earlier
        )
    if manifest is None:
        return
    print(f"{arguments.out}: trained in {manifest.training['seconds']:.0f} s.")
    if scores := manifest.scores.get("validation"):
        stop = scores["stop"]
        print(
            f"On validation: {stop['accuracy']:.1%} right in {stop['mean_views']:.2f} views, "
            f"{stop['answered']:.1%} confident."
        )
