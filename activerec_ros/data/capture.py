"""Turns objects through every view of a real rig, and adds them to a view store."""

import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.listing import Split
from activerec_ros.core.rig import Rig
from activerec_ros.data.circuit import Circuit, Photographs, unmoved
from activerec_ros.data.store import PART_SIZE, Sample, StoreManifest, split_of_placement
from activerec_ros.data.store_writer import StoreWriter
from activerec_ros.hardware.station import Station

log = logging.getLogger(__name__)
_CALIBRATING_SPECIMEN = 3
"""Every third specimen is kept for validation."""
AGAIN = "Pick it up and put it down again, turned by any angle"
UNMOVED = "It does not seem to have moved since the last placement. Only a round part may do that."
Addition = tuple[Sample, np.ndarray, np.ndarray | None]
"""What `StoreWriter.add` takes."""


def open_for_capture(out: Path, rig: Rig, size: int | None) -> StoreWriter:
    new = StoreManifest.for_photographs(rig, size or PART_SIZE)
    writer = StoreWriter(out, new.model_copy(update={"complete": True}))
    if not writer.manifest.complete:
        raise InputError(f"{out} is incomplete: run its `activerec dataset` command again")
    writer.require_rig(rig, size or writer.manifest.size, "this capture")
    return writer


def captured(label: str, specimen: int, face: int, split: Split, taken: Photographs) -> Addition:
    name, between = _object_name(label, specimen), tuple(taken.between)
    sample = Sample(
        label=label, object=name, split=split, source="capture", face=face, between=between
    )
    return sample, taken.block, np.array([*taken.between.values()]) if between else None


def photograph(station: Station, seconds: float | None) -> Photographs:
    """Of one placement. `seconds` is as for `Circuit`."""
    driver = station.controller.driver
    circuit = Circuit(driver.grid, 0 if driver.settings.driver == "hand" else seconds)
    stop = circuit.take(*station.look())
    while stop:
        view, turn = stop
        picture = station.look(view)[1] if turn is None else station.look_past(view, turn)
        stop = circuit.take(view, picture)
    if circuit.leaves_the_views:
        station.park()
    if circuit.missed:
        log.info(
            "Left out %d pictures between the stops: --seconds allows more time.", circuit.missed
        )
    return circuit.photographs()


def confirmed(ask: Callable[[str], str], question: str) -> bool:
    return ask(f"{question} [y/N] ").strip().lower() in ("y", "yes")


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
        self._seconds = seconds
        self._last: np.ndarray | None = None

    def part(self, label: str, faces: int | None = None, specimens: int | None = None) -> None:
        """Without numbers, a new part gets one face of one specimen. For a part that the store
        has, it asks after each face and specimen whether there is another."""
        if not self._count(label, 1, 1):
            faces, specimens = faces or 1, specimens or 1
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
        return confirmed(self._ask, f"{label}: {question}")

    def _count(self, label: str, specimen: int, face: int) -> int:
        key = "capture", label, _object_name(label, specimen), face
        return sum(
            (s.source, s.label, s.object, s.face) == key and s.split != "removed"
            for s in self._writer.samples
        )

    def _placement(self, label: str, specimen: int, face: int, number: int) -> None:
        if number:
            action = AGAIN
        elif face > 1:
            action = f"Put it down on face {face}"
        else:
            action = "Put it on the table" if specimen == 1 else f"Put down specimen {specimen}"
        self._ask(f"{label} ({number + 1} of {self._placements}): {action}, then press Enter. ")
        taken = photograph(self._station, self._seconds)
        same = self._last is not None and unmoved(self._last, taken.block)
        if number and same and not confirmed(self._ask, f"{UNMOVED} Keep it?"):
            return
        split = "val" if specimen % _CALIBRATING_SPECIMEN == 0 else split_of_placement(number)
        self._writer.add(*captured(label, specimen, face, split, taken))
        self._writer.commit(complete=True)
        self._last = taken.block


def _object_name(label: str, specimen: int) -> str:
    return f"{label} #{specimen}"
