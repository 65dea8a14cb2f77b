"""Checks the claims of Fan and Wu (WACV 2023), as docs/paper.md describes.

Every method gets the same episodes, settings, start views and faults. Each run keeps its bundle and
its scores in WORK, so an interrupted command goes on where it was. It can run on a Dask cluster
that shares the folders.
"""

import argparse
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np
import workbench
from claims import FAULT_LEVELS, Results, print_report
from workbench import Workbench

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.files import write_atomically
from activerec_ros.data.store import ViewStore
from activerec_ros.data.workers import Workers
from activerec_ros.evaluate.scores import evaluate
from activerec_ros.report.assessment import Assessment, visit_ratio
from activerec_ros.sim.catalog import find_meshes

VIEWS = 5
DUEL = ("look-ahead", "paper")
TABLE_1 = ("single-view", "random-views", "largest-step", "flar")
VARIANTS = (
    "uniform",
    "gaussian",
    "no-forecast",
    "no-entropy",
    "stop",
    "small-adversary",
    "drawn-move",
)
TABLE_3 = ("paper-resnet18", "random-resnet18")
_SUBSET = {"train": 100, "test": 30}
_PAPERS_EPOCHS = 1000
"""With fewer, the phases shrink from 20 and 10 epochs to 2 and 1, so that they still take turns."""


@dataclass(frozen=True)
class Job:
    work: Path
    store: str
    recipe: str
    viewpoint: str | None
    seed: int
    episodes: int


def jobs_for(work: Path, store: ViewStore, episodes: int, seeds: int) -> list[Job]:
    """The most telling come first."""
    runs = [(recipe, "none", seed) for seed in range(seeds) for recipe in DUEL]
    runs += [(recipe, "none", 0) for recipe in (*TABLE_1, *(f"paper-{v}" for v in VARIANTS))]
    runs += [(recipe, "full", 0) for recipe in (*DUEL, *TABLE_1)]
    runs += [("mvselect", None, 0), ("default", None, 0)]
    if not store.manifest.scenes:
        runs += [(recipe, "none", 0) for recipe in TABLE_3]
    return [Job(work, store.folder.name, *run, episodes) for run in runs]


def scores_file(job: Job) -> Path:
    name = f"{job.store}-{job.recipe}-{job.viewpoint}-{job.seed}-{job.episodes}.json"
    return job.work / "scores" / name


def run_job(job: Job) -> None:
    store, changes = ViewStore(job.work / job.store), []
    if job.viewpoint:
        changes = [f"viewpoint={job.viewpoint}"]
        if job.episodes < _PAPERS_EPOCHS * len(store.split("train")):
            changes += ["recognition_epochs=2", "adversary_epochs=1"]
    if job.recipe in TABLE_3:
        changes += ["pixels=32"]  # as for the convolutions that it replaces
    if job.recipe == "default" and not store.manifest.scenes:
        changes += ["encoder=small"]  # from scratch, like the others
    options = {"recipe": job.recipe, "episodes": job.episodes, "seed": job.seed}
    bundle = Bundle(Workbench(job.work).bundle(store, *changes, **options).folder)
    run = Assessment(bundle, store, 1 if job.recipe == "single-view" else VIEWS)
    accuracy = run.accuracy()
    scores = {
        "accuracy": accuracy.mean.tolist(),
        "margin": float(accuracy.high[-1] - accuracy.low[-1]) / 2,
        "random": run.accuracy(run.with_random_moves).mean.tolist(),
        "stop": run.stop,
        "ratio": float(np.median(visit_ratio(np.array(run.history.visits)))),
        "training": run.history.curves["accuracy/training"][-1][1],
        "seconds": bundle.manifest.training["seconds"],
    }
    if job.recipe in (*DUEL, "default") and job.viewpoint != "full":
        for kind in ("motor_failure", "occlusion"):
            scores[kind] = run.under_fault(kind, FAULT_LEVELS).accuracy.mean.tolist()
    if job.recipe in ("random-views", "default") and job.viewpoint != "full":
        scores["sweep"] = evaluate(bundle, store, "sweep", VIEWS)["accuracy"]
    write_atomically(scores_file(job), json.dumps(scores).encode())


def modelnet_subset(source: Path, folder: Path) -> Path:
    """The first meshes of each class and split, by name."""
    counts = Counter()
    for file in find_meshes(source.absolute()):
        counts[file.label, file.split] += 1
        link = folder / file.name
        if counts[file.label, file.split] <= _SUBSET[file.split] and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file.path)
    return folder


def make_stores(arguments: argparse.Namespace, bench: Workbench) -> list[ViewStore]:
    cluster = ("--scheduler", arguments.scheduler) if arguments.scheduler else ()
    aligned = "--yaw", "aligned", "--placements", 1, *cluster
    stores = []
    if source := arguments.modelnet10:
        subset = modelnet_subset(source, bench.folder / "modelnet10-subset-meshes")
        stores.append(bench.store("modelnet10-subset", subset, *aligned))
    if source := arguments.lookalikes:
        stores.append(bench.store("lookalikes", source, *cluster))
    if source := arguments.shapenet:
        stores.append(bench.store("shapenet", source, *aligned))
    if source := arguments.panoramas:
        stores.append(bench.store("panoramas", source, *cluster, kind="panoramas"))
    return stores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", metavar="WORK", type=Path)
    for name in ("modelnet10", "lookalikes", "shapenet"):
        parser.add_argument(f"--{name}", metavar="DIR", type=Path, help="its meshes")
    parser.add_argument("--panoramas", metavar="DIR", type=Path, help="such as SUN360")
    parser.add_argument("--episodes", type=int, default=50_000, help="for every method")
    parser.add_argument("--seeds", type=int, default=3, help="of Look-Ahead and the paper's method")
    parser.add_argument("--duel", action="store_true", help="train only those two")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster")
    parser.add_argument("--so-far", action="store_true", help="train nothing; print what is done")
    arguments = parser.parse_args()
    cloudpickle.register_pickle_by_value(workbench)  # a cluster has the package, not this folder
    bench = Workbench(arguments.work.absolute())
    (bench.folder / "scores").mkdir(exist_ok=True)
    stores = make_stores(arguments, bench)
    if not stores:
        parser.error("name at least one data set")
    for store in stores:
        jobs = jobs_for(bench.folder, store, arguments.episodes, arguments.seeds)
        jobs = jobs[: len(DUEL) * arguments.seeds] if arguments.duel else jobs
        waiting = [job for job in jobs if not (arguments.so_far or scores_file(job).exists())]
        with Workers(arguments.scheduler) as workers:
            for failure in workers.map(run_job, waiting):
                if isinstance(failure, InputError):
                    raise failure
        results = Results()
        for job in jobs:
            if scores_file(job).exists():
                results.add(job.recipe, job.viewpoint, json.loads(scores_file(job).read_bytes()))
        print_report(store, results)


if __name__ == "__main__":
    main()
