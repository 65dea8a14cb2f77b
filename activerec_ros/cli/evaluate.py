"""`activerec eval`: scores a bundle from every start view."""

import argparse
from pathlib import Path
from typing import Any

from activerec_ros.cli.options import VIEW_LIMIT, add_json, add_setting
from activerec_ros.core.resources import find_bundle
from activerec_ros.nodes.bringup.settings import FAULT_SETTINGS, SEED, SETTINGS, Setting

(QUICK,) = (setting for setting in SETTINGS if setting.name == "quick")


def register(commands: Any) -> None:
    parser = commands.add_parser("eval", help="score a bundle on a store's test split")
    parser.add_argument("bundle", metavar="BUNDLE", type=find_bundle)
    parser.add_argument("store", metavar="STORE", type=Path)
    moves = ("learned", "random", "largest", "sweep")
    add_setting(parser, Setting("moves", "learned", "how views are chosen", choices=moves))
    add_setting(parser, VIEW_LIMIT, metavar="T", default=None)
    for setting in (QUICK, *FAULT_SETTINGS, SEED):
        add_setting(parser, setting)
    add_json(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    from activerec_ros.core.bundle import Bundle
    from activerec_ros.core.faults import FaultRates
    from activerec_ros.data.store import ViewStore
    from activerec_ros.evaluate.scores import evaluate

    faults = FaultRates(
        **{setting.name: getattr(arguments, setting.name) for setting in FAULT_SETTINGS}
    )
    bundle, store = Bundle(arguments.bundle, threads=0), ViewStore(arguments.store)
    scores = evaluate(
        bundle, store, arguments.moves, arguments.views, faults, arguments.seed, arguments.quick
    )
    print(f"{scores['episodes']} episodes, {arguments.moves} moves, split by {scores['split_by']}")
    if scores["untrained_classes"]:
        print(f"Not in the bundle, and so never right: {', '.join(scores['untrained_classes'])}")
    print("views   ", *(f"{views + 1:>6}" for views in range(len(scores["accuracy"]))))
    print("accuracy", *(f"{accuracy:>6.1%}" for accuracy in scores["accuracy"]))
    for title, key in [("With the stop rule", "stop"), ("The best fixed sweep", "sweep")]:
        if stop := scores[key]:
            print(
                f"{title}: {stop['accuracy']:.1%} right in {stop['mean_views']:.2f} views; "
                f"{stop['answered']:.1%} end confident, "
                f"{stop['confident_error']:.2%} of them wrongly."
            )
    if reasons := scores["stop"].get("reasons"):
        print("No label:", ", ".join(f"{count} {reason}" for reason, count in reasons.items()))
    return scores
