"""An emulated turntable, some mugs, and the commands of someone who deploys on it."""

import re
import select
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import trimesh
import yaml
from commands import ACTIVEREC
from rigs import turntable

from activerec_ros.core.placement import Placement
from activerec_ros.sim.demo_parts import write_demo_parts
from activerec_ros.sim.emulator.bench import Bench
from activerec_ros.sim.meshes import load_mesh

MUGS = ("mug_cross", "mug_diamond", "mug_heart")
MARK_SHOWS, MARK_HIDDEN = 0, 180
"""Azimuths."""


def write_mugs(folder):
    """Their marks also differ in colour, so that any verifier tells them apart."""
    inks = (255, 235, 0, 255), (0, 0, 0, 255), (215, 40, 45, 255)
    with tempfile.TemporaryDirectory() as demo:
        write_demo_parts(Path(demo))
        for name, ink in zip(MUGS, inks, strict=True):
            mug = trimesh.load_mesh(Path(demo, name, f"{name}.ply"), process=False)
            colours = mug.visual.face_colors
            mug.visual.face_colors = np.where(colours[:, :1] > colours[:, 2:3], ink, colours)
            (folder / name).mkdir(parents=True)
            mug.export(folder / name / f"{name}.ply")
    return folder


class Workshop(Bench):
    def __init__(self, folder, driver="grbl"):
        write_mugs(folder / "parts")
        self.meshes = {name: load_mesh(folder / "parts" / name / f"{name}.ply") for name in MUGS}
        super().__init__(turntable(), driver, self.meshes[MUGS[0]].radius, size=64)
        self.folder, self.rng, self._yaw = folder, np.random.default_rng(0), 0
        self.steppers = self.board.firmware.steppers

    def rig(self, speed=360, camera=None, motion=None, **changes):
        """Writes a rig file."""
        content = yaml.safe_load(self.rig_file()) | changes
        content["joints"]["azimuth"]["speed"] = speed
        hardware = content["hardware"]
        hardware["camera"] = (camera or hardware["camera"]) | {"latency": 0.3}
        hardware["motion"] = motion or hardware["motion"]
        (self.folder / "rig.yaml").write_text(yaml.safe_dump(content))
        return self.folder / "rig.yaml"

    def place(self, name, azimuth=None):
        """It looks just as it did before, one stop further on, so the rig's tests ask nothing hard
        of the verifier. With `azimuth`, the camera is that many degrees round from its front."""
        self._yaw = self._yaw + 45 if azimuth is None else self.steppers.actual[0] - azimuth
        placement = Placement(yaw=np.radians(self._yaw), light=(0, 0, 0.5))
        self.put_down(self.meshes.get(name), placement)


@contextmanager
def conversation(*arguments):
    """Yields the process, and a function that reads its output up to a pattern."""
    process = subprocess.Popen(
        [*ACTIVEREC, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
    )

    def expect(pattern, seconds=60):
        text, deadline = "", time.monotonic() + seconds
        while not (match := re.search(pattern, text)):
            assert select.select([process.stdout], [], [], max(deadline - time.monotonic(), 0))[
                0
            ], text
            byte = process.stdout.read(1)
            assert byte, text
            text += byte.decode("latin-1")
        return match

    try:
        yield process, expect
    finally:
        process.kill()
        process.wait()
