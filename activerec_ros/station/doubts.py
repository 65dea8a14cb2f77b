"""Checks pictures against what is taught, before they are learned. A doubt is a sentence."""

import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from activerec_ros.core.agent import Agent, Prediction, next_view
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.rig import Rig
from activerec_ros.data.capture import Addition, open_for_capture
from activerec_ros.data.store import ViewStore
from activerec_ros.station.versions import teach

_NO_PART = "No part can be seen on the table."
_BLOCKED = "Something was in front of the part."


def replay(bundle: Bundle, block: np.ndarray, start: int = 0) -> Prediction:
    """An episode on a placement's pictures."""
    agent, view = Agent(bundle, trusted=True), start
    while agent.update(block[view], view).status == "looking":
        view = next_view(bundle, agent.state[0], view)
    return agent.prediction


def against_taught(bundle: Bundle, label: str, block: np.ndarray) -> str:
    found = replay(bundle, block)
    known, guess = label in bundle.manifest.classes, found.top[0][0]
    if found.reason in ("no_part", "blocked"):
        return _NO_PART if found.reason == "no_part" else _BLOCKED
    if guess != label and (found.label or found.reason == "ambiguous"):
        return f"This matches {guess}, which is taught already. The rig may not tell them apart."
    if known and found.status == "unknown":
        return (
            f"This differs from {label} as it was taught. Go on only if it is a good one, on "
            "another face or in another light."
        )
    return ""


def bundle_of(placement: Addition, rig: Rig, folder: str) -> Bundle:
    """Knows only this placement."""
    store = Path(tempfile.mkdtemp(dir=folder), "store")
    with closing(open_for_capture(store, rig, placement[1].shape[1])) as writer:
        writer.add(*placement)
        writer.commit(complete=True)
    return teach(ViewStore(store), store.with_name("bundle"), None)


def against_first(first: Bundle, block: np.ndarray) -> str:
    found = replay(first, block)
    if found.reason in ("no_part", "blocked"):
        return _NO_PART if found.reason == "no_part" else _BLOCKED
    if found.status == "unknown":
        return "This differs from the first placement. Is it the same part, on the same face?"
    return ""


def about_correction(bundle: Bundle, label: str, looks: list[tuple[int, np.ndarray]]) -> str:
    agent = Agent(bundle, trusted=True)
    for view, picture in looks:
        if agent.update(picture, view).status != "looking":
            break
    found, guess = agent.prediction, agent.prediction.top[0][0]
    if found.reason in ("no_part", "blocked"):
        return "That episode shows no part, or something in front of it."
    if guess != label:
        how = "match" if found.label else "are nearer to"
        return f"Its pictures {how} {guess}. If they are learned, {guess} may pass as {label}."
    if found.status == "unknown":
        return f"It differs from {label} as taught. If it is learned, parts like it will pass."
    return ""
