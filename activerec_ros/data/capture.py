"""Turns objects through every view of a real rig, and adds them to a view store."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.rig import Rig
from activerec_ros.data.store import Sample, StoreManifest, split_of_placement
from activerec_ros.data.store_writer import StoreWriter
from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.station import Station

DEFAULT_SIZE = 128
_CALIBRATING_SPECIMEN = 3
"""Every third specimen is kept for validation."""


def open_for_capture(out: Path, rig: Rig, size: int | None) -> StoreWriter:
    new = StoreManifest.for_photographs(rig, size or DEFAULT_SIZE)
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
    """

    def __init__(
        self, station: Station, writer: StoreWriter, ask: Callable[[str], str], placements: int
    ) -> None:
        self._station, self._writer, self._ask, self._placements = station, writer, ask, placements
        self._grid = station.pilot.driver.grid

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
        block = self._photograph()
        split = "val" if specimen % _CALIBRATING_SPECIMEN == 0 else split_of_placement(number)
        name = _object_name(label, specimen)
        sample = Sample(label=label, object=name, split=split, source="capture", face=face)
        self._writer.add(sample, block)
        self._writer.commit(complete=True)

    def _photograph(self) -> np.ndarray:
        start, first = self._station.look()
        pictures = {start: first}
        for view in tour(self._grid, start):
            pictures[view] = self._station.look(view)[1]
        block = np.array([pictures[view] for view in range(self._grid.views)])
        if np.ptp(block) < 16:
            raise RigFault("the camera shows nothing, so this was not stored: check lens and light")
        return block


def _object_name(label: str, specimen: int) -> str:
    return f"{label} #{specimen}"
