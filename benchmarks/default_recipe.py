"""Measures the default recipe against its targets, and prints the tables of docs/results.md.

DATA holds the folders `lookalikes`, `modelnet10` and `ycb`. Stores and bundles stay in WORK, so an
interrupted run goes on where it was. All sections with three seeds take about four hours.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import trimesh
from workbench import Rows, Workbench, print_table

from activerec_ros import Agent
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.faults import FaultRates
from activerec_ros.data.store import ViewStore
from activerec_ros.evaluate.episodes import run_episodes
from activerec_ros.evaluate.movers import learned, random
from activerec_ros.evaluate.scores import best_sweep, class_numbers, evaluate, summarize

HEAVY_FAULTS = FaultRates(motor_failure=0.3, unreported=1, occlusion=0.3)


class Sections:
    def __init__(self, data: Path, bench: Workbench, minutes: float) -> None:
        self.data, self.bench, self.minutes = data, bench, minutes

    def lookalikes(self, seed: int) -> Rows:
        store = self._store("lookalikes")
        bundle = self.bench.bundle(store, minutes=5, error_rate=0.01, seed=seed)
        yield from against_baselines(bundle, store)
        yield "views of a planner that knows the pose", planner_views(bundle, store)
        sweep = np.array(evaluate(bundle, store, "sweep", views=12)["accuracy"])
        yield "views of the best sweep for 99%", 1 + np.argmax([*(sweep >= 0.99), True])
        faulty = evaluate(bundle, store, views=8, faults=HEAVY_FAULTS)["stop"]
        yield "% right under heavy faults, eight views at most", 100 * faulty["accuracy"]
        ycb = self._store("ycb", "--placements", 3, "--scale", "normalize")
        yield "% of `ycb` not confident", refused(bundle, ycb, np.arange(len(ycb.samples)))
        yield "% of empty scenes not confident", refused_empty_scenes(bundle)

    def modelnet10(self, seed: int) -> Rows:
        store = self._store("modelnet10")
        yield from against_baselines(
            self.bench.bundle(store, minutes=self.minutes, seed=seed), store
        )
        for name, options in {
            "`paper`, the same time": {"minutes": self.minutes, "recipe": "paper"},
            "`default`, a tenth of the time": {"minutes": self.minutes / 10},
        }.items():
            scores = evaluate(self.bench.bundle(store, **options, seed=seed), store, views=5)
            yield f"% right after 1 to 5 views, {name}", 100 * np.array(scores["accuracy"])

    def left_out(self, seed: int) -> Rows:
        """Each seed leaves out another variant, on all bodies. `cross`, used in tuning, is last."""
        classes = sorted(path for path in (self.data / "lookalikes").iterdir() if path.is_dir())
        variants = sorted({path.name.split("_")[-1] for path in classes})
        variant = variants[(seed + 2) % len(variants)]
        meshes = self.bench.folder / f"meshes-without-{variant}"
        for path in classes:
            if not path.name.endswith(variant):
                shutil.copytree(path, meshes / path.name, dirs_exist_ok=True)
        bundle = self.bench.bundle(
            self.bench.store(f"without-{variant}", meshes), minutes=5, seed=seed
        )
        store = self._store("lookalikes")
        test = store.split("test")
        unseen = test[class_numbers(bundle, store)[test] < 0]
        yield f"% not confident, `{variant}` left out", refused(bundle, store, unseen)

    def size_and_mirror(self, seed: int) -> Rows:
        arms = [((0, 0, 0), (60, 14, 14)), ((0, 0, 0), (14, 42, 14)), ((46, 0, 0), (60, 14, 34))]
        bracket = trimesh.util.concatenate([trimesh.creation.box(bounds=arm) for arm in arms])
        meshes = self.bench.folder / "meshes-brackets"
        meshes.mkdir(exist_ok=True)
        for hand, sign in {"left": -1, "right": 1}.items():
            for size in (1.0, 1.1):
                bracket.copy().apply_scale([sign * size, size, size]).export(
                    meshes / f"{hand}-{size}.stl"
                )
        store = self.bench.store("brackets", meshes)
        scores = evaluate(self.bench.bundle(store, minutes=2, seed=seed), store)
        yield "% right, stopping early", 100 * scores["stop"]["accuracy"]

    def disturbance(self, seed: int) -> Rows:
        store = self._store("lookalikes")
        for kind in ("none", "random", "adversary"):
            bundle = self.bench.bundle(store, f"disturbance={kind}", episodes=40_000, seed=seed)
            (episodes,) = run_episodes(bundle, store, store.split("test"), 8, faults=[HEAVY_FAULTS])
            ends = episodes.stopped(bundle.manifest.stop)
            right = 100 * (ends.guesses == store.labels[episodes.samples]).mean()
            yield f"% best guess right, and views, `{kind}`", [right, ends.views.mean()]

    def _store(self, name: str, *options: object) -> ViewStore:
        return self.bench.store(name, self.data / name, *options)


def against_baselines(bundle: Bundle, store: ViewStore) -> Rows:
    rule = bundle.manifest.stop
    ways = {"learned": learned, "random": random, "sweep": best_sweep(bundle, store, 5)}
    results = run_episodes(bundle, store, store.split("test"), rule.max_views, [*ways.values()])
    scores = [summarize(episodes, store.labels[episodes.samples], rule) for episodes in results]
    for name, own in zip(ways, scores, strict=True):
        yield f"% right after 1 to 5 views, {name} moves", 100 * np.array(own["accuracy"][:5])
    stop = scores[0]["stop"]
    yield "% right, stopping early", 100 * stop["accuracy"]
    yield "views, stopping early", stop["mean_views"]
    yield "% confident", 100 * stop["answered"]
    yield "% wrong among the confident", 100 * stop["confident_error"]
    yield "% unknown", 100 * stop["statuses"].get("unknown", 0) / scores[0]["episodes"]


def planner_views(bundle: Bundle, store: ViewStore) -> float:
    """By the shortest path to a view that alone gives this bundle a right, confident answer."""
    (first,) = run_episodes(bundle, store, store.split("test"), 1)
    ends, limit = first.stopped(bundle.manifest.stop), bundle.manifest.stop.max_views
    decisive = (ends.status == "confident") & (ends.guesses == store.labels[first.samples])
    views = np.where(decisive, 1, limit).reshape(-1, store.grid.views)
    for _ in range(limit):
        views = np.minimum(views, 1 + views[:, store.grid.next_view].min(axis=2))
    return float(views.mean())


def refused(bundle: Bundle, store: ViewStore, samples: np.ndarray) -> float:
    (episodes,) = run_episodes(bundle, store, samples, bundle.manifest.stop.max_views)
    return float(100 * (episodes.stopped(bundle.manifest.stop).status != "confident").mean())


def refused_empty_scenes(bundle: Bundle) -> float:
    agent, rng, refusals = Agent(bundle, trusted=True), np.random.default_rng(0), []
    for level in range(0, 256, 15):
        for noise in (0, 8):
            agent.reset()
            while agent.observe(
                rng.normal(level, noise, (128, 128, 3)).clip(0, 255).astype("uint8")
            ).move:
                pass
            refusals.append(agent.prediction.status != "confident")
    return float(100 * np.mean(refusals))


def main() -> None:
    names = [name for name in vars(Sections) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("work", metavar="WORK", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=20, help="of training on modelnet10")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    sections = Sections(arguments.data, Workbench(arguments.work), arguments.minutes)
    for name in arguments.only:
        print_table(name, map(getattr(sections, name), range(arguments.seeds)))


if __name__ == "__main__":
    main()
