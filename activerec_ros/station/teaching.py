"""The scripts by which a running station learns a part, takes a correction, or forgets."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.data.capture import AGAIN, UNMOVED, Addition, captured
from activerec_ros.data.circuit import unmoved
from activerec_ros.data.editing import read_episode
from activerec_ros.hardware.driver import RigFault
from activerec_ros.station import doubts
from activerec_ros.station.dialogue import UNCHANGED, Ask, Photograph, Script, Work
from activerec_ros.station.reasons import sentence
from activerec_ros.station.versions import Versions

_PLACEMENTS = 2


def teach_part(versions: Versions, label: str) -> Script:
    """A part that is taught already gets further placements."""
    placements: list[Addition] = []
    own = [s for s in versions.samples if s.label == label and s.split != "removed"]
    face = 1 + max((sample.face for sample in own), default=0)
    accepted, trouble = {""}, ""
    with tempfile.TemporaryDirectory() as folder:
        while len(placements) < _PLACEMENTS:
            title = f"{label} ({len(placements) + 1} of {_PLACEMENTS})"
            action = AGAIN if placements else "Put it on the table"
            if not (yield Ask(f"{trouble}{title}: {action}.", "Take pictures")):
                return UNCHANGED
            try:
                photographs, trouble = (yield Photograph(f"{title}: taking pictures")), ""
            except RigFault as fault:
                trouble = f"{sentence(str(fault))} "
                continue
            placement, block = captured(label, 1, face, "train", photographs), photographs.block
            if not placements:
                first = yield Work(
                    "Checking", partial(doubts.bundle_of, placement, versions.rig, folder)
                )
            doubt = yield Work(
                "Checking", partial(_doubt, versions, label, first, placements, block)
            )
            if doubt in accepted or (yield Ask(doubt, "Use it", "Put it down again", warns=True)):
                accepted.add(doubt)
                placements.append(placement)
    yield Work(f"Learning {label}", partial(versions.change, f"taught {label}", placements))
    return f"{label} is taught.{_caveats(versions.bundle, label)}"


def correct(
    versions: Versions, episode: Path | None, label: str, note: Callable[[], None]
) -> Script:
    """Args:
    episode: its folder, if the log has its pictures.
    note: puts the correction on record.
    """
    bundle = versions.bundle
    if not bundle or label not in bundle.manifest.classes:
        note()
        if versions.obstacle():
            return f"Noted. {label} is not taught."
        return (yield from teach_part(versions, label))
    if obstacle := versions.obstacle() or ("" if episode else "the log has no pictures of it"):
        note()
        return f"Noted, but not learned: {obstacle}."
    assert episode
    sample, block, looks, _ = read_episode(episode, label)
    doubt = yield Work("Checking", partial(doubts.about_correction, bundle, label, looks))
    if doubt and not (yield Ask(doubt, f"Learn it as {label}", warns=True)):
        return UNCHANGED
    earlier = [  # a correction may itself be corrected
        number
        for number, other in enumerate(versions.samples)
        if other.object == sample.object and other.split != "removed"
    ]
    change = f"corrected an episode to {label}", [(sample, block, None)], earlier
    yield Work(f"Learning {label}", partial(versions.change, *change))
    note()
    return f"Learned as {label}.{_caveats(versions.bundle, label)}"


def retire(versions: Versions, label: str) -> Script:
    own = [n for n, s in enumerate(versions.samples) if s.label == label and s.split != "removed"]
    yield Work(f"Retiring {label}", partial(versions.change, f"retired {label}", remove=own))
    return f"{label} is retired."


def undo(versions: Versions) -> Script:
    change = versions.last_change
    yield Work("Undoing", versions.undo)
    return f"Undone: {change}."


def _doubt(
    versions: Versions, label: str, first: Bundle, placements: list[Addition], block: np.ndarray
) -> str:
    if placements and unmoved(placements[0][1], block):
        return UNMOVED
    return doubts.against_first(first, block) or (
        doubts.against_taught(versions.bundle, label, block) if versions.bundle else ""
    )


def _caveats(bundle: Bundle | None, label: str) -> str:
    assert bundle
    pairs = [pair for pair in bundle.manifest.training["inseparable"] if label in pair]
    twins = ", ".join(other for pair in pairs for other in pair if other != label)
    return (twins and f" No view tells it from {twins}: undo this, or retire one of them.") + (
        "" if bundle.trusted else " Some parts are known from CAD alone: run an acceptance test."
    )
