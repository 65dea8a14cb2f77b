"""Measures the verifier on turntable photographs, on meshes, and as the number of parts grows.

A folder of photographs holds SET/LABEL/PLACEMENT-AZIMUTH.jpg. The set `teach` is taught, and each
other one is scored. If it also has meshes in `cad`, a second bundle is taught from those alone.
"""

import argparse
import csv
import resource
import shutil
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
from trimesh.creation import box
from trimesh.util import concatenate
from workbench import Rows, Workbench, command, print_table, simulate

from activerec_ros import Agent
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate import movers
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.scores import best_sweep, class_numbers

_FOLDS, _MANY_PARTS = 4, 500
_LEFT_OUT_OF_TLESS = ("obj_02", "obj_20", "obj_22", "obj_26")


class Sections:
    def __init__(self, source: Path, bench: Workbench, rig: str, starts: int | None) -> None:
        self.source, self.bench, self.rig, self.starts = source, bench, rig, starts

    def photographs(self) -> Rows:
        bundle = self.bench.bundle(self._photographs("teach"))
        yield "seconds of teaching", bundle.manifest.training["seconds"]
        for name in self._sets():
            yield from self._scores(name, bundle, self._photographs(name))

    def moves(self) -> Rows:
        """On the first set."""
        teach, store = self._photographs("teach"), self._photographs(self._sets()[0])
        bundle = self.bench.bundle(teach)
        yield from self._scores("quick", bundle, store, quick=True)
        for name, quick in [("best sweep", False), ("best sweep, quick", True)]:
            sweep = best_sweep(bundle, store, bundle.manifest.stop.max_views, quick)
            yield from self._scores(name, bundle, store, sweep, quick)

    def untaught(self) -> Rows:
        """Every fourth part is left out in turn. It is shown as taught, and under a moved lamp."""
        whole = self.bench.bundle(self._photographs("teach"))
        labels, sets = whole.manifest.classes, self._sets()
        for fold in range(_FOLDS):
            others = [label for number, label in enumerate(labels) if number % _FOLDS != fold]
            store = self._photographs("teach", others, f"-{fold}")
            bundle = self.bench.bundle(store, **{"from": whole.folder})
            for name in (name for name in sets if name in (sets[0], "lamp")):
                left_out = self._photographs(name, labels[fold::_FOLDS], f"-{fold}")
                yield from self._scores(name, bundle, left_out)

    def cad(self) -> Rows:
        bundle = self.bench.bundle(self.bench.store("cad", self.source / "cad", "--rig", self.rig))
        for name in (name for name in self._sets() if name in ("same", "drilled")):
            yield from self._scores(f"from CAD, {name}", bundle, self._photographs(name))

    def nodes(self) -> Rows:
        bundle = self.bench.bundle(self._photographs("teach"))
        store = self._photographs(self._sets()[0])
        result = simulate(bundle, "--objects", store.folder, "--episodes", 100)
        yield "% answered, % wrong", [100 * result["answered"], 100 * result["wrong"]]
        yield "views", result["mean_views"]

    def speed(self) -> Rows:
        labels = self._photographs("teach").classes
        six = self.bench.bundle(self._photographs("teach", labels[:6], "-six"))
        seven = self.bench.bundle(
            self._photographs("teach", labels[:7], "-seven"), **{"from": six.folder}
        )
        yield "seconds to add a part to six", seven.manifest.training["seconds"]
        bundle = self.bench.bundle(self._photographs("teach"))
        yield from _time_views(bundle, self._photographs(self._sets()[0]))

    def tless(self) -> Rows:
        """SOURCE holds a folder of meshes per class."""
        store = self.bench.store("all", self.source, "--rig", self.rig)
        if not (fewer := self.bench.folder / "fewer").exists():
            shutil.copytree(store.folder, fewer)
            for label in _LEFT_OUT_OF_TLESS:
                subprocess.run(command("samples", fewer, "remove", label), check=True)
        yield from self._scores("meshes", self.bench.bundle(ViewStore(fewer)), store)

    def growth(self) -> Rows:
        """SOURCE is not used: the parts are random stacks of blocks, in families of four."""
        rng, meshes = np.random.default_rng(0), self.bench.folder / "meshes"
        meshes.mkdir(exist_ok=True)
        for family in range(_MANY_PARTS // 4):
            blocks = [
                box(rng.uniform(14, 44, 3)).apply_translation(rng.uniform(-14, 14, 3))
                for _ in range(3)
            ]
            for studs in range(4):
                row = [box((60, 6, 6)).apply_translation((8, 11 * n - 11, 0)) for n in range(studs)]
                concatenate([box((50, 44, 30)), *blocks, *row]).export(
                    meshes / f"{family}-{studs}.stl"
                )
        store = self.bench.store("many", meshes, "--rig", self.rig, "--placements", 5)
        bundle = self.bench.bundle(store)
        yield "seconds of teaching", bundle.manifest.training["seconds"]
        yield from _time_views(bundle, store)
        yield "peak MB of this process", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    def smallest(self) -> Rows:
        """Paints a dark spot on the first set's parts, in the three views round one side."""
        bundle = self.bench.bundle(self._photographs("teach"))
        agent, store = Agent.load(bundle.folder), self._photographs(self._sets()[0])
        for width in (0, 3, 5, 7):
            named = []
            for sample in store.split("test")[::3]:
                pictures = np.array(store.pictures(sample, np.arange(store.grid.views)))
                for view in (-1, 0, 1) if width else ():
                    middle = len(pictures[view]) // 2
                    cv2.circle(
                        pictures[view], (middle - 12 * view, middle), width // 2, (15, 15, 15), -1
                    )
                named.append(_play(agent, pictures)[0] is not None)
            yield f"% named with a spot of {width} pixels", 100 * np.mean(named)

    def _sets(self) -> list[str]:
        """The one that differs least from `teach` comes first."""
        names = {path.parts[-3] for path in self.source.glob("*/*/*.jpg")} - {"teach"}
        return sorted(names, key=lambda name: (name not in ("same", "between"), name))

    def _photographs(
        self, name: str, labels: list[str] | None = None, suffix: str = ""
    ) -> ViewStore:
        elevation, table = load_rig(self.rig).views.elevations[0], self.bench.folder / "list.csv"
        rows = [
            [path.relative_to(self.source), path.parent.name, *path.stem.split("-"), elevation]
            for path in sorted((self.source / name).glob("*/*.jpg"))
            if labels is None or path.parent.name in labels
        ]
        split = "train" if name == "teach" else "test"
        with table.open("w", newline="") as file:
            header = ["file", "label", "placement", "azimuth", "elevation", "split"]
            csv.writer(file).writerows([header, *([*row, split] for row in rows)])
        options = "--csv", table, "--rig", self.rig
        return self.bench.store(name + suffix, self.source, *options, kind="photos")

    def _scores(
        self,
        name: str,
        bundle: Bundle,
        store: ViewStore,
        mover: movers.Mover = movers.learned,
        quick: bool = False,
    ) -> Rows:
        rule, labels = bundle.manifest.stop, class_numbers(bundle, store)
        (episodes,) = run_episodes(
            bundle,
            store,
            store.split("test"),
            rule.max_views,
            [mover],
            labels=labels,
            starts=self.starts,
            quick=quick,
        )
        ends, truth = episodes.stopped(rule), labels[episodes.samples]
        named, right, taught = ends.status == "confident", ends.guesses == truth, truth >= 0
        if taught.any():
            shares = [100 * (named & right)[taught].mean(), 100 * (named & ~right)[taught].mean()]
            yield f"{name}: % right, % wrong, views", [*shares, ends.views[taught].mean()]
        if not taught.all():
            yield f"{name}: % of untaught parts named", 100 * named[~taught].mean()


def _play(agent: Agent, pictures: np.ndarray) -> tuple[str | None, list[float]]:
    """The label, and the processor's seconds for each view."""
    agent.reset()
    view, seconds = agent.grid.home, []
    while agent.prediction.status == "looking":
        started = time.process_time()
        _, move = agent.observe(pictures[view])
        seconds.append(time.process_time() - started)
        view = move.view if move else view
    return agent.prediction.label, seconds


def _time_views(bundle: Bundle, store: ViewStore) -> Rows:
    agent, views = Agent.load(bundle.folder, simulated=True), np.arange(store.grid.views)
    samples = np.random.default_rng(0).permutation(store.split("test"))[:40]
    labels, times = zip(*(_play(agent, store.pictures(n, views)) for n in samples), strict=True)
    truth, seconds = [store.samples[n].label for n in samples], np.concatenate(times)
    named, right = np.not_equal(labels, None), np.equal(np.array(labels, object), truth)
    yield "% right, % wrong", [100 * right.mean(), 100 * (named & ~right).mean()]
    yield "seconds of a view: mean, most", [seconds.mean(), seconds.max()]


def main() -> None:
    sections = [name for name in vars(Sections) if name[0] != "_"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", metavar="SOURCE", type=Path)
    parser.add_argument("work", metavar="WORK", type=Path)
    parser.add_argument("--rig", default="turntable")
    parser.add_argument("--starts", type=int, help="of each placement; by default every stop")
    parser.add_argument("--only", nargs="+", choices=sections, default=sections[:3])
    arguments = parser.parse_args()
    runner = Sections(arguments.source, Workbench(arguments.work), arguments.rig, arguments.starts)
    for name in arguments.only:
        print_table(name, [getattr(runner, name)()])


if __name__ == "__main__":
    main()
