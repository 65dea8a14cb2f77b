"""The paper's method against its rivals on the test-bed, as docs/paper.md describes.

Every run has the same settings and the same number of the policy's episodes. Scores are kept in
WORK, so an interrupted command goes on where it was.
"""

import argparse
import json
import time
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from in_memory import train_in_memory
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from workbench import Workbench

from activerec_ros.core.errors import InputError
from activerec_ros.core.faults import NO_FAULTS, FaultRates
from activerec_ros.core.files import write_atomically
from activerec_ros.data.store import ViewStore
from activerec_ros.data.testbed import chance_to_see, cue_views
from activerec_ros.data.workers import Workers
from activerec_ros.evaluate import movers
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.report.assessment import visit_ratio

VIEWS, STARTS = 5, 24
RECIPES = "look-ahead", "paper", "paper-uniform", "paper-gaussian", "flar"
STORES = {"testbed": (140, "random"), "few": (8, "random"), "aligned": (140, "aligned")}
"""Training objects of each class, and their yaw."""


class Condition(NamedTuple):
    store: str = "testbed"
    changes: tuple[str, ...] = ()
    length: int = 1
    """A multiple of --episodes."""


CONDITIONS = {
    "as shipped": Condition(),
    "next guess only": Condition(changes=("discount=0", "weights.baseline=0")),
    "few objects": Condition("few"),
    "aligned poses": Condition("aligned", ("viewpoint=full",)),
    "no entropy": Condition(changes=("weights.entropy=0",)),
    "long training": Condition(length=3),
}


class Job(NamedTuple):
    work: Path
    episodes: int
    condition: str
    recipe: str
    seed: int = 0

    @property
    def file(self) -> Path:
        return self.work / ("-".join(map(str, self[1:])).replace(" ", "-") + ".json")


def run_job(device: str, job: Job) -> None:
    name, changes, length = CONDITIONS[job.condition]
    store, started = ViewStore(job.work / name), time.process_time()
    model, history = train_in_memory(
        store, job.recipe, changes, job.episodes * length, job.seed, device
    )
    seconds = time.process_time() - started
    ways, faults = [movers.learned, movers.random], [NO_FAULTS, FaultRates(motor_failure=0.5)]
    trials = run_episodes(model, store, store.split("test"), VIEWS, ways, faults, starts=STARTS)
    learned, faulty, random, _ = (e.guesses == store.labels[e.samples, None] for e in trials)
    samples, *cues = cue_views(store, store.split("test"))
    known = np.isin(trials[0].samples, samples)
    rows, paths = np.searchsorted(samples, trials[0].samples[known]), trials[0].path[known]
    lamp, badge = (cue[rows[:, None], paths] for cue in cues)
    shares = {
        "1 view": learned[:, 0],
        "3": learned[:, 2],
        "5": learned[:, -1],
        "5, random moves": random[:, -1],
        "5, half of moves fail": faulty[:, -1],
        "sees the lamp": lamp.any(axis=1),
        "ends at the badge": badge[:, -1] & ~lamp.any(axis=1),
    }
    visits = np.array(history.visits)
    scores = {name: 100 * share.mean() for name, share in shares.items()}
    scores |= {"visit ratio": np.median(visit_ratio(visits)), "CPU seconds": seconds}
    result = {"scores": scores, "visits": visits.sum(axis=0).tolist(), "curves": history.curves}
    write_atomically(job.file, json.dumps(result).encode())


def print_limits(store: ViewStore) -> None:
    """How often the lamp comes into plain sight. A recognizer can read it from some more views."""
    _, lamp, badge = cue_views(store, store.split("test"))
    print(f"The lamp shows in {lamp.mean():.1%} of views, and the badge in {badge.mean():.1%}.")
    for name, oracle in {"an oracle's moves": True, "random moves": False}.items():
        shares = (chance_to_see(store.grid, lamp, n, oracle) for n in range(1, VIEWS + 1))
        print(f"With {name}, it has been seen after each view in:", *map("{:.1%}".format, shares))


def print_table(rows: dict[str, list[Job]]) -> None:
    """The mean over the seeds that are done; after five views also their range."""
    done = {name: [j for j in jobs if j.file.exists()] for name, jobs in rows.items()}
    for number, name in enumerate(filter(done.get, done)):
        runs = [json.loads(job.file.read_bytes())["scores"] for job in done[name]]
        cells = {key: f"{np.mean([run[key] for run in runs]):.1f}" for key in runs[0]}
        if len(finals := [run["5"] for run in runs]) > 1:
            cells["5"] += f" ({min(finals):.1f} to {max(finals):.1f})"
        if not number:
            print("\n| | seeds |", " | ".join(cells), "|\n|" + " --- |" * (len(cells) + 2))
        print(f"| {name} | {len(runs)} |", " | ".join(cells.values()), "|")


def draw_visits(jobs: list[Job], path: Path) -> None:
    figure = Figure((12, 4.4), layout="constrained")
    panels = figure.subplots(2, len(CONDITIONS), sharex=True, sharey=True).T.flat
    for axes, job in zip(panels, jobs, strict=True):
        visits = np.array(json.loads(job.file.read_bytes())["visits"]).reshape(12, 12)
        # The lamp's two spots lie at azimuths 0 and 180, so neither is cut by the edge.
        shown = np.roll(visits / visits.mean(), 3, axis=1)
        extent = -105, 255, -105, 255
        image = axes.imshow(shown, norm=LogNorm(0.2, 20), origin="lower", extent=extent)
        axes.set(title=f"{job.condition}\n{job.recipe}", xticks=[0, 180], yticks=[0, 90, 180])
    figure.supxlabel("azimuth from the lamp, in degrees")
    figure.supylabel("elevation")
    figure.colorbar(image, ax=figure.axes, label="visits in training, over the mean")
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", metavar="WORK", type=Path)
    parser.add_argument("--episodes", type=int, default=40_000, help="of a short run's policy")
    parser.add_argument("--seeds", type=int, default=3, help="of the duel")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--so-far", action="store_true", help="train nothing; print what is done")
    arguments = parser.parse_args()
    work, episodes, seeds = arguments.work.absolute(), arguments.episodes, range(arguments.seeds)
    duel = {f"`{r}`": [Job(work, episodes, "long training", r, s) for s in seeds] for r in RECIPES}
    varied = [Job(work, episodes, name, recipe) for name in CONDITIONS for recipe in RECIPES[:2]]
    if not arguments.so_far:
        for name, (objects, yaw) in STORES.items():
            Workbench(work).store(name, "--objects", objects, "--yaw", yaw, kind="testbed")
        jobs = list(dict.fromkeys([*chain(*duel.values()), *varied]))
        jobs.sort(key=lambda job: (CONDITIONS[job.condition].length, job.seed))
        waiting = [job for job in jobs if not job.file.exists()]
        with Workers() as workers:
            for failure in workers.map(partial(run_job, arguments.device), waiting):
                if isinstance(failure, InputError):
                    raise failure
    print_limits(ViewStore(work / "testbed"))
    print_table(duel)
    print_table({f"{job.condition}, `{job.recipe}`": [job] for job in varied})
    if all(job.file.exists() for job in varied):
        draw_visits(varied, work / "visits.png")


if __name__ == "__main__":
    main()
