"""Times each interface beside its baseline, and prints the tables of docs/speed.md.

DATA holds the folders `modelnet10` and `lookalikes`. Run it on an idle machine.
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import torch
from plain_rendering import plain_pictures
from ring import time_rings
from workbench import Rows, Workbench, command, print_table

from activerec_ros import Agent
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.resources import demo_bundle
from activerec_ros.data.store import ViewStore
from activerec_ros.data.store_writer import StoreWriter
from activerec_ros.evaluate.scores import evaluate
from activerec_ros.learn.components.trunks import make_trunk
from activerec_ros.learn.model import Model
from activerec_ros.learn.recipes.default.encoder import ViewEncoder
from activerec_ros.learn.recipes.default.networks import Fusion, MoveValues
from activerec_ros.learn.recipes.default.trunk_reader import TrunkReader
from activerec_ros.sim.catalog import find_meshes
from activerec_ros.sim.meshes import load_mesh
from activerec_ros.sim.renderer import Renderer


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def run(*arguments: object) -> None:
    subprocess.run(command(*arguments), check=True, capture_output=True)


class Sections:
    def __init__(self, data: Path, bench: Workbench) -> None:
        self.data, self.bench = data.absolute(), bench

    def rendering(self) -> Rows:
        meshes, rng = find_meshes(self.data / "modelnet10"), np.random.default_rng(1)
        for count in (10, 100):
            with tempfile.TemporaryDirectory(dir=self.bench.folder) as scratch:
                source = Path(scratch) / "meshes"
                for file in rng.choice(meshes, count, replace=False):
                    (source / file.name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file.path, source / file.name)
                for measure, value in _render_three_ways(source, Path(scratch) / "store"):
                    yield f"{count} meshes: {measure}", value

    def loop(self) -> Rows:
        for monitor in (False, True):
            *laps, megabytes = time_rings(60, monitor)
            ours, bare = 1000 * np.array(laps)
            case = "with a watched monitor" if monitor else "alone"
            medians = np.median(ours), np.median(bare)
            yield f"{case}: median ms, bare ms, ratio", [*medians, medians[0] / medians[1]]
            yield f"{case}: 99th percentile ms, bare ms", np.quantile([ours, bare], 0.99, axis=1)
        yield f"peak MB of {', '.join(megabytes)}", list(megabytes.values())

    def observe(self) -> Rows:
        """The torch side has the demo bundle's architecture. Weights do not change its speed."""
        torch.set_num_threads(1)
        bundle = Bundle(demo_bundle())
        size, classes = bundle.manifest.size, len(bundle.manifest.classes)
        encoder = ViewEncoder(
            TrunkReader(make_trunk("small"), size, classes, True), size, classes, True
        )
        fusion = Fusion(classes, None)
        model = Model(encoder, fusion, MoveValues(bundle.grid.moves), fusion.state_size).eval()
        eager = Bundle(demo_bundle())
        eager.encode = torch.no_grad()(lambda pictures: encoder(torch.from_numpy(pictures)).numpy())
        eager.fuse, eager.score_moves = model.fuse, model.score_moves
        for shape in ((64, 64, 3), (480, 640, 3)):
            frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
            times = np.median(
                [
                    [
                        seconds_of(lambda a=a, frame=frame: (a.reset(), a.observe(frame)), 20)
                        for a in agents
                    ]
                    for agents in [(Agent(bundle), Agent(eager))] * 20
                ],
                axis=0,
            )
            yield (
                f"{shape[1]}x{shape[0]}: ms, eager ms, speed-up",
                [*1000 * times, times[1] / times[0]],
            )

    def evaluation(self) -> Rows:
        store = self._lookalikes()
        for recipe in ("default", "paper"):
            bundle = self.bench.bundle(store, recipe=recipe, episodes=1000)
            views = np.arange(store.grid.views)

            def encode_all(bundle: Bundle = bundle, views: np.ndarray = views) -> None:
                for sample in store.split("test"):
                    for half in np.array_split(store.pictures(sample, views), 2):
                        bundle.encode(half)

            turns = partial(evaluate, bundle, store), encode_all
            ours, once = np.median([[*map(seconds_of, turns)] for _ in range(3)], axis=0)
            yield f"`{recipe}`: seconds, encoding seconds, ratio", [ours, once, ours / once]

    def startup(self) -> Rows:
        yield "seconds of `--help`", seconds_of(lambda: run("--help"), 5)
        for options in ((), ("--processes",)):
            times = []
            for _ in range(3):
                started = time.perf_counter()
                line = command("sim", "--namespace", "speed", "--episodes", 1, *options)
                with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
                    process.stdout.readline()
                    times.append(time.perf_counter() - started)
                    process.terminate()
                    process.communicate()
            yield f"seconds to the first answer of `sim {' '.join(options)}`", np.median(times)

    def scaling(self) -> Rows:
        """Stores are made of copies of the same pictures, under new names."""
        source = self._lookalikes()
        sizes = {"base": (10, 8, 2000), "objects": (10, 80, 2000), "classes": (100, 8, 2000)}
        for name, (classes, objects, episodes) in (sizes | {"episodes": (10, 8, 20_000)}).items():
            with tempfile.TemporaryDirectory(dir=self.bench.folder) as scratch:
                store, bundle = Path(scratch) / "store", Path(scratch) / "bundle"
                _copy_store(source, store, classes, objects)
                line = (
                    "train",
                    store,
                    "--out",
                    bundle,
                    "--episodes",
                    episodes,
                    "--set",
                    "encoder=small",
                )
                seconds, memory = _watch(line)
                scoring = seconds_of(lambda s=store, b=bundle: run("eval", b, s))
            case = name if name == "base" else f"ten times the {name}"
            yield (
                f"{case}: `train` seconds, its peak MB, `eval` seconds",
                [seconds, memory.max(), scoring],
            )

    def endurance(self) -> Rows:
        line = "sim", "--namespace", "endurance", "--episodes", 10_000, "--motor-failure", 0.3
        log = self.bench.folder / "endurance.txt"
        with log.open("w") as output:
            seconds, memory = _watch((*line, "--speed", 1000), output)
        rows = [row.split() for row in log.read_text().splitlines()[1:-2]]
        yield "episodes, in order", sum(int(row[0]) == n for n, row in enumerate(rows, 1))
        yield "ended as `fault`", sum(row[3] == "fault" for row in rows)
        yield "confident and wrong", sum(r[3] == "confident" and r[1] != r[2] for r in rows)
        # Single readings swing by a PyBullet client, which is replaced with each object.
        yield "median MB in each tenth", [np.median(part) for part in np.array_split(memory, 10)]
        yield "seconds", seconds

    def _lookalikes(self) -> ViewStore:
        return self.bench.store("lookalikes", self.data / "lookalikes")


def _render_three_ways(source: Path, out: Path) -> Rows:
    ours = seconds_of(lambda: run("dataset", "meshes", source, "--out", out, "--placements", 1))
    store = ViewStore(out)
    grid, size, pictures = store.grid, store.manifest.size, []

    def plain_loop() -> None:
        for sample in store.samples:
            pictures.append(plain_pictures(source / sample.object, sample.placement, grid, size))

    def loop_of_our_renderer() -> None:
        for sample in store.samples:
            with closing(Renderer(load_mesh(source / sample.object), grid.rig.camera, size)) as one:
                for axes in grid.camera_axes():
                    preprocess(one.frame(sample.placement, axes), size)

    for loop in (plain_loop, loop_of_our_renderer):
        theirs = seconds_of(loop)
        name = loop.__name__.replace("_", " ")
        yield f"seconds, {name}, speed-up", [ours, theirs, theirs / ours]
    stored = store.pictures(np.arange(len(pictures))[:, None], np.arange(grid.views))
    yield (
        "mean difference from the plain pictures, of 255",
        np.abs(np.int16(pictures) - stored).mean(),
    )


def _copy_store(source: ViewStore, folder: Path, classes: int, objects: int) -> None:
    with closing(StoreWriter(folder, source.manifest.model_copy(update={"samples": []}))) as writer:
        for number in range(classes * objects):
            split = {0: "val", 1: "test"}.get(number // classes % 8, "train")
            names = {"label": f"class {number % classes}", "object": str(number), "split": split}
            original = number % len(source.samples)
            writer.add(source.samples[original].model_copy(update=names), source.blocks[original])
        writer.commit(complete=True)


def _watch(arguments: tuple, output: object = subprocess.DEVNULL) -> tuple[float, np.ndarray]:
    """Its seconds, and twice a second the MB that it holds beside mapped files."""
    started, memory = time.perf_counter(), []
    with psutil.Popen(command(*arguments), stdout=output) as process:
        while process.poll() is None:
            with suppress(psutil.Error, psutil.TimeoutExpired):
                info = process.memory_info()
                memory.append((info.rss - info.shared) / 2**20)
                process.wait(0.5)
    assert process.returncode == 0
    return time.perf_counter() - started, np.array(memory)


def main() -> None:
    names = [name for name in vars(Sections) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("work", metavar="WORK", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    sections = Sections(arguments.data, Workbench(arguments.work))
    for name in arguments.only:
        print_table(name, [getattr(sections, name)()])


if __name__ == "__main__":
    main()
