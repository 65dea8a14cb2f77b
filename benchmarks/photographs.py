"""Replays real photographs through the nodes. DATA holds the folders `eth80` and `coil20`."""

import argparse
import csv
from pathlib import Path

from workbench import Rows, Workbench, print_table, simulate

from activerec_ros.data.store import ViewStore

_EPISODES = 400


def eth80(data: Path, bench: Workbench, fold: int, minutes: float) -> Rows:
    """Each fold holds out two objects of each class."""
    rows = []
    for path in sorted((data / "eth80").glob("*/*/*.jpg")):
        label, name = path.parts[-3:-1]
        names = sorted((p.name for p in path.parents[1].iterdir()), key=lambda n: (len(n), n))
        split = "test" if names.index(name) // 2 == fold else "train"
        rows.append([path.relative_to(data), label, name, split, *path.stem.split("-")[1:]])
    store = _store(data, bench, f"eth80-{fold}", ["polar", "azimuth"], rows)
    yield from _through_nodes(bench, store, minutes, views=3)


def coil20(data: Path, bench: Workbench, seed: int, minutes: float) -> Rows:
    """Trains on every sixth view, and tests on the views halfway between."""
    rows = []
    for path in sorted((data / "coil20").glob("*.png")):
        name, stop = path.stem.split("__")
        if split := {0: "train", 3: "test"}.get(int(stop) % 6):
            rows.append([path.relative_to(data), name, name, split, 5 * int(stop)])
    store = _store(data, bench, "coil20", ["azimuth"], rows)
    yield from _through_nodes(bench, store, minutes, views=2, seed=seed)


def _store(data: Path, bench: Workbench, name: str, angles: list[str], rows: list) -> ViewStore:
    table = bench.folder / f"{name}.csv"
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([["file", "label", "object", "split", *angles], *rows])
    return bench.store(name, data, "--csv", table, kind="photos")


def _through_nodes(
    bench: Workbench, store: ViewStore, minutes: float, views: int, seed: int = 0
) -> Rows:
    bundle = bench.bundle(store, minutes=minutes, seed=seed)
    options = "--episodes", _EPISODES, "--views", views, "--quick"
    result = simulate(bundle, "--objects", store.folder, *options)
    yield f"% right within {views} views", 100 * result["accuracy"]
    yield "views", result["mean_views"]
    yield "% answered, % wrong", [100 * result["answered"], 100 * result["wrong"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("work", metavar="WORK", type=Path)
    parser.add_argument("--minutes", type=float, default=5, help="of each training")
    parser.add_argument(
        "--only", nargs="+", choices=("eth80", "coil20"), default=["eth80", "coil20"]
    )
    arguments = parser.parse_args()
    bench = Workbench(arguments.work)
    for section, runs in [(eth80, 5), (coil20, 1)]:
        if section.__name__ in arguments.only:
            results = (
                section(arguments.data, bench, run, arguments.minutes) for run in range(runs)
            )
            print_table(section.__name__, results)


if __name__ == "__main__":
    main()
