"""From a box of parts to predictions, on the emulated turntable and in real time.

It plays the user of `activerec capture`, `train` and `rig`, who needs no time to change parts.
"""

import argparse
import re
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from workbench import Rows, command, print_table

from activerec_ros.core.placement import Placement
from activerec_ros.core.rig_file import load_rig
from activerec_ros.sim.catalog import find_meshes
from activerec_ros.sim.emulator.bench import Bench
from activerec_ros.sim.meshes import Mesh, load_mesh

_CHANGED_BRIGHTNESS = (0.6, 1.15)
"""Captures have 0.85 to 1.1. The light's direction is new in each placement too."""
_PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}


def deploy(meshes: dict[str, Mesh], work: Path, episodes: int, seed: int) -> Rows:
    rng, rig = np.random.default_rng(seed), work / "rig.yaml"
    radius = max(mesh.radius for mesh in meshes.values())
    with closing(Bench(load_rig("turntable"), "grbl", radius)) as bench:
        rig.write_text(bench.rig_file())
        started = time.monotonic()
        options = "--rig", rig, "--out", work / "store", "--faces", 1, "--specimens", 1
        with subprocess.Popen(command("capture", *meshes, *options), **_PIPES) as capture:
            while prompt := read_until(capture, r"(\S+) \(\d of \d\).*Enter\. "):
                bench.put_down(meshes[prompt[1]], Placement.random(rng))
                capture.stdin.write(b"\n")
        captured = time.monotonic()
        bench.webcam.silent = True
        subprocess.run(command("train", work / "store", "--out", work / "bundle"), check=True)
        bench.webcam.silent = False
        yield "seconds of capture", captured - started
        yield "seconds of training", time.monotonic() - captured

        options = "--rig", rig, "--bundle", work / "bundle", "--episode-log", work / "episodes"
        answers = []
        with subprocess.Popen(command("rig", *options), **_PIPES) as nodes:
            read_until(nodes, "Ctrl-C ends")
            for label in np.resize(list(meshes), episodes):
                light = {"brightness": rng.uniform(*_CHANGED_BRIGHTNESS)}
                bench.put_down(meshes[label], Placement.random(rng).model_copy(update=light))
                nodes.stdin.write(b"\n")
                answers.append((label, *read_until(nodes, r"(\S+)  \((\d+) views").groups()))
            nodes.terminate()
    right = [answer == label for label, answer, _ in answers if answer in meshes]
    yield "% confident", 100 * len(right) / episodes
    yield "% wrong among the confident", 100 - 100 * np.mean(right)
    yield "views", np.mean([int(views) for *_, views in answers])


def read_until(process: subprocess.Popen, pattern: str) -> re.Match | None:
    text = b""
    while byte := process.stdout.read(1):
        text += byte
        if match := re.search(pattern, text.decode(errors="replace")):
            return match
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", metavar="MESHES", type=Path, help="a folder of meshes per class")
    parser.add_argument("work", metavar="WORK", type=Path, help="gets a folder for each run")
    parser.add_argument("--episodes", type=int, default=96)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    arguments = parser.parse_args()
    meshes = {file.label: load_mesh(file.path, file.up) for file in find_meshes(arguments.parts)}
    arguments.work.mkdir(parents=True, exist_ok=True)
    runs = (
        deploy(
            meshes,
            Path(tempfile.mkdtemp("", "turntable-", arguments.work)),
            arguments.episodes,
            seed,
        )
        for seed in arguments.seeds
    )
    print_table("turntable", runs)


if __name__ == "__main__":
    main()
