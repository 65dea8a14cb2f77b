"""Turns objects through every view of a real rig, and adds them to a view store."""

import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.rig import Rig
from activerec_ros.data.store import PART_SIZE, Sample, StoreManifest, split_of_placement
from activerec_ros.data.store_writer import StoreWriter
from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.station import Station

log = logging.getLogger(__name__)
_STEP_DEGREES = 10
_SECONDS_PER_ELEVATION, _MOST_SECONDS = 30, 90
_PARKING_SECONDS = 2
_CALIBRATING_SPECIMEN = 3
"""Every third specimen is kept for validation."""
Angles = tuple[float, float]


def open_for_capture(out: Path, rig: Rig, size: int | None) -> StoreWriter:
    new = StoreManifest.for_photographs(rig, size or PART_SIZE)
    writer = StoreWriter(out, new.model_copy(update={"complete": True}))
    if not writer.manifest.complete:
        raise InputError(f"{out} is incomplete: run its `activerec dataset` command again")
    writer.require_rig(rig, size or writer.manifest.size, "this capture")
    return writer


def tour(grid: ViewGrid, start: int) -> Iterator[int]:
    """Legal moves that pass every view, always heading for the quickest new one."""
    here, unseen = start, set(range(grid.views)) - {start}
    while unseen:
        routes = grid.routes(here)
        seconds = grid.travel_seconds(
            grid.joint_change(grid.positions[here], np.arange(grid.views))
        )
        reachable = unseen & routes.keys()
        if not reachable:
            raise InputError("the rig's moves do not reach all of its views: widen `moves`")
        # Between equals it goes on the same way round.
        here = min(
            reachable,
            key=lambda v: (len(routes[v]), seconds[v].round(3), (v - start) % grid.views),
        )
        yield from routes[here]
        unseen -= set(routes[here])


class Capture:
    """Leads a person through the parts. A placement is stored as soon as it is whole.

    Args:
        ask: shows a prompt, and returns the typed line.
        placements: of each specimen, on each face.
        seconds: for a placement. Pictures between the stops are left out to keep to it.
    """

    def __init__(
        self,
        station: Station,
        writer: StoreWriter,
        ask: Callable[[str], str],
        placements: int,
        seconds: float | None = None,
    ) -> None:
        self._station, self._writer, self._ask, self._placements = station, writer, ask, placements
        self._grid = station.controller.driver.grid
        allowed = _SECONDS_PER_ELEVATION * len(self._grid.rig.views.elevations)
        self._seconds = min(allowed, _MOST_SECONDS) if seconds is None else seconds
        azimuths = self._grid.rig.views.azimuths
        self._turns = np.zeros(0)
        """Degrees past each stop."""
        if azimuths and self._seconds and station.controller.driver.settings.driver != "hand":
            steps = round(360 / azimuths / _STEP_DEGREES)
            self._turns = np.linspace(0, 360 / azimuths, steps, endpoint=False)[1:]

    def part(self, label: str, faces: int | None = None, specimens: int | None = None) -> None:
        """Without numbers, it asks after each face and specimen whether there is another."""
        specimen = 0
        while self._another("specimen", label, specimen, specimens):
            specimen, face = specimen + 1, 0
            while self._another("face", label, face, faces, specimen):
                face += 1
                while (done := self._count(label, specimen, face)) < self._placements:
                    self._placement(label, specimen, face, done)
            faces = faces or face

    def _another(
        self, what: str, label: str, done: int, wanted: int | None, specimen: int = 0
    ) -> bool:
        if wanted is not None or done == 0:
            return done < (wanted or 1)
        if self._count(label, specimen, done + 1) if specimen else self._count(label, done + 1, 1):
            return True
        question = (
            "Can it also rest on another face?" if what == "face" else "Do you have another one?"
        )
        return self._ask(f"{label}: {question} [y/N] ").strip().lower() in ("y", "yes")

    def _count(self, label: str, specimen: int, face: int) -> int:
        key = "capture", label, _object_name(label, specimen), face
        return sum(
            (s.source, s.label, s.object, s.face) == key and s.split != "removed"
            for s in self._writer.samples
        )

    def _placement(self, label: str, specimen: int, face: int, number: int) -> None:
        if number:
            action = "Pick it up and put it down again, turned by any angle"
        elif face > 1:
            action = f"Put it down on face {face}"
        else:
            action = "Put it on the table" if specimen == 1 else f"Put down specimen {specimen}"
        self._ask(f"{label} ({number + 1} of {self._placements}): {action}, then press Enter. ")
        block, between = self._photograph()
        split = "val" if specimen % _CALIBRATING_SPECIMEN == 0 else split_of_placement(number)
        name = _object_name(label, specimen)
        sample = Sample(
            label=label,
            object=name,
            split=split,
            source="capture",
            face=face,
            between=tuple(between),
        )
        self._writer.add(sample, block, np.array([*between.values()]) if between else None)
        self._writer.commit(complete=True)

    def _photograph(self) -> tuple[np.ndarray, dict[Angles, np.ndarray]]:
        """The picture of each view, and those between the views."""
        deadline = time.monotonic() + self._seconds - _PARKING_SECONDS
        start, first = self._station.look()
        pictures, between = {start: first}, {}
        if len(self._turns):
            between = self._turn_densely(pictures, start, deadline)
        else:
            pictures |= (self._station.look(view) for view in tour(self._grid, start))
        block = np.array([pictures[view] for view in range(self._grid.views)])
        if np.ptp(block) < 16:
            raise RigFault("the camera shows nothing, so this was not stored: check lens and light")
        return block, between

    def _turn_densely(
        self, pictures: dict[int, np.ndarray], start: int, deadline: float
    ) -> dict[Angles, np.ndarray]:
        """Adds the other views to `pictures`. While behind time, it halts only at those."""
        station, between, missed = self._station, {}, 0
        stops = [
            (view, turn)
            for view in dict.fromkeys([start, *tour(self._grid, start)])
            for turn in (0, *self._turns)
            if station.controller.reaches(view, np.radians(turn))
        ][1:]
        schedule = np.linspace(time.monotonic(), deadline, len(stops) + 1)[1:]
        for (view, turn), due in zip(stops, schedule, strict=True):
            if not turn:
                pictures[view] = station.look_past(view, 0)
            elif time.monotonic() < due:
                azimuth, elevation = self._grid.rig.views.angles[view]
                angles = round(azimuth + turn, 3), elevation
                between[angles] = station.look_past(view, np.radians(turn))
            else:
                missed += 1
        station.park()
        if missed:
            log.info("Left out %d pictures between the stops: --seconds allows more time.", missed)
        return dict(sorted(between.items()))


def _object_name(label: str, specimen: int) -> str:
    return f"{label} #{specimen}"
