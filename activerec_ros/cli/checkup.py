"""The checks of `activerec doctor`. Each prints what it found, and how to fix it."""

import argparse
import queue
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from serial.tools import list_ports

from activerec_ros.cli.capture import home_if_need_be
from activerec_ros.cli.devices import Devices, ask
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.errors import InputError
from activerec_ros.core.pixels import encode_file
from activerec_ros.core.preprocess import crop_window, preprocess
from activerec_ros.core.resources import share_folder
from activerec_ros.core.rig_file import RigFile
from activerec_ros.data.circuit import tour
from activerec_ros.data.store import PART_SIZE
from activerec_ros.hardware.frames import pictures_differ
from activerec_ros.station.drift import DriftGauge
from activerec_ros.station.versions import HISTORY, Versions

_SHOWN_SIDE = 512
_DARK, _FLAT = 30, 4


class Checkup:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments, self._problems, self._size = arguments, 0, PART_SIZE
        self._bundle: Bundle | None = None

    def run(self) -> int:
        """Returns the number of problems."""
        _list_devices()
        if self._check("rig file", self._read_rig):
            taught_here = (self._file.path.with_name("store") / HISTORY).exists()
            if self._arguments.bundle or self._arguments.store or taught_here:
                self._check("bundle", self._read_bundle)
            with Devices(self._file, self._arguments) as self._devices:
                sees, moves = (
                    self._check("camera", self._look),
                    self._check("motors", self._connect),
                )
                if sees and self._bundle:
                    self._check("drift", self._find_drift)
                if self._arguments.move and sees and moves:
                    self._check("move", self._move)
        return self._problems

    def _check(self, name: str, check: Callable[[], str]) -> bool:
        try:
            print(f"ok       {name}: {check()}", flush=True)
        except (InputError, OSError) as error:
            print(f"PROBLEM  {name}: {error}", flush=True)
            self._problems += 1
            return False
        return True

    def _read_rig(self) -> str:
        if self._arguments.rig is None and not Path("rig.yaml").exists():
            example = share_folder() / "config" / "rig.example.yaml"
            raise InputError(f"there is no rig.yaml here: copy {example} to that name, and edit it")
        self._file = RigFile.load(self._arguments.rig or "rig.yaml")
        views = len(self._file.rig.views.angles)
        return f"{self._file.path} has {views} views, driver {self._file.hardware.motion.driver}"

    def _read_bundle(self) -> str:
        bundle = Versions.of(self._file, self._arguments.bundle, self._arguments.store).bundle
        if bundle is None:
            return "nothing is taught yet"
        self._bundle = bundle
        self._size = bundle.manifest.size
        if not bundle.trusted:
            raise InputError(
                "it has seen only renders of some class, and will never say confident: pass "
                "`activerec accept` with it, or capture each part and train again"
            )
        if not bundle.manifest.stop.certified:
            _note("Its error rate is not certified; that takes more placements.")
        return f"{bundle.id} fits the rig, and knows {len(bundle.manifest.classes)} classes"

    def _look(self) -> str:
        frames, gate = self._devices.frames, self._devices.gate(self._size)
        while not frames.empty():
            frames.get()
        seconds, count = self._file.hardware.camera.timeout + 0.2, 0
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            try:
                gate.offer(frames.get(timeout=0.05))
                count += 1
            except queue.Empty:
                continue
        gate.check()
        assert gate.latest
        frame, crop = gate.latest.rgb, self._file.rig.camera.crop
        picture, (rows, columns) = (
            preprocess(frame, self._size, crop),
            crop_window(frame.shape, crop),
        )
        self._picture, marked = picture, frame.copy()
        corners = (columns.start, rows.start), (columns.stop - 1, rows.stop - 1)
        cv2.rectangle(marked, *corners, (255, 0, 0), 1 + len(frame) // 240)
        sides = [
            cv2.resize(marked, (_SHOWN_SIDE * frame.shape[1] // len(frame), _SHOWN_SIDE)),
            cv2.resize(picture, (_SHOWN_SIDE, _SHOWN_SIDE), interpolation=cv2.INTER_NEAREST),
        ]
        self._arguments.picture.write_bytes(encode_file(np.hstack(sides)))
        if picture.mean() < _DARK:
            _note("The picture is dark: take the cap off, add light, or raise the exposure.")
        elif picture.std(axis=(0, 1)).max() < _FLAT:
            _note("The crop shows nothing: put a part down, and check camera.crop.")
        if rows.stop - rows.start < self._size:
            _note(
                f"The crop is under {self._size} pixels: move closer, or raise camera.resolution."
            )
        return (
            f"{frame.shape[1]}x{len(frame)} at {count / seconds:.0f} frames a second; "
            f"{self._arguments.picture} shows the crop, and what the recognizer will see"
        )

    def _find_drift(self) -> str:
        if not (gauge := DriftGauge.of(self._bundle)):
            return "not checked: only a verifier that was taught from pictures remembers the scene"
        findings = gauge.examine(self._picture)
        if changes := "; ".join(filter(None, findings.values())):
            raise InputError(changes)
        if "focus" not in findings:
            _note("Put a taught part down to check the focus too.")
        return "the picture is as it was when the parts were taught"

    def _connect(self) -> str:
        driver = self._devices.driver
        positions = driver.read().positions
        for advice in driver.advice():
            _note(advice)
        if positions is None:
            return "connected; they must be homed before the first move"
        return f"connected, at {', '.join(f'{p:.1f}' for p in np.degrees(positions))} degrees"

    def _move(self) -> str:
        station = self._devices.station(self._size)
        grid = station.controller.driver.grid
        home_if_need_be(station, ask)
        start, before = station.look()
        stop, after = station.look(next(tour(grid, start), start))
        back = before
        for view in grid.routes(stop)[start]:
            back = station.look(view)[1]
        if not pictures_differ(before, after):
            raise InputError(
                "the picture did not change: put down a part that is not round, and check the "
                "motor's power and its axis letter"
            )
        if pictures_differ(before, back):
            _note(
                "It did not come back to the same picture: lower the speed, or raise the current."
            )
        if (lag := station.gate.lag.measured) is not None:
            _note(f"Each picture waits {lag:.1f} s for the camera's lag.")
        turn, tilt = np.degrees(grid.change(start, stop)).round()
        return (
            f"it went {turn:g} degrees round (clockwise from above, for a table) and {tilt:g} up, "
            "and back. If you saw otherwise, change gear_ratio or reverse"
        )


def _list_devices() -> None:
    """Opens none of them."""
    names = sorted(Path("/sys/class/video4linux").glob("*/name"))
    cameras = [f"/dev/{name.parent.name} ({name.read_text().strip()})" for name in names]
    ports = [f"{port.device} ({port.description})" for port in list_ports.comports()]
    print(f"cameras:      {', '.join(cameras) or 'none found'}")
    print(f"serial ports: {', '.join(ports) or 'none found'}")


def _note(text: str) -> None:
    print(f"note     {text}")
