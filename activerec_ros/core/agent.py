"""One episode at a time, for any program that can take a picture and move a camera."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from activerec_ros.core.bundle import Bundle
from activerec_ros.core.episode import Difference
from activerec_ros.core.errors import InputError
from activerec_ros.core.networks import best_moves
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.stopping import Status, StopRule


@dataclass(frozen=True)
class Prediction:
    label: str | None = None
    """None unless the status is `confident`."""
    confidence: float = 0.0
    status: Status = "looking"
    views: int = 0
    top: tuple[tuple[str, float], ...] = ()
    """The three best guesses, with their beliefs."""
    reason: str | None = None
    """A short code that says why an episode ended without a label."""


@dataclass(frozen=True)
class Move:
    """Where to look next. Angles are in degrees."""

    view: int
    azimuth: float
    elevation: float
    turn: float
    """The change of azimuth, the short way round."""
    tilt: float
    """The change of elevation."""


class Step(NamedTuple):
    prediction: Prediction
    move: Move | None
    """None once the episode is over."""


class Agent:
    """Args:
    rule: in place of the bundle's.
    trusted: if false, what would be `confident` ends `unsure`. By default a bundle is trusted if
        it was taught from photographs, or has passed an acceptance test.
    quick: answers at the first proof, without seeing every side of a part.
    """

    def __init__(
        self,
        bundle: Bundle,
        rule: StopRule | None = None,
        trusted: bool | None = None,
        quick: bool = False,
    ) -> None:
        self.bundle, self._rule, self._quick = bundle, rule or bundle.manifest.stop, quick
        self._trusted = bundle.trusted if trusted is None else trusted
        self.grid = bundle.grid
        self.reset()

    @classmethod
    def load(cls, bundle: Path | str, quick: bool = False, simulated: bool = False) -> "Agent":
        """`simulated` lets a bundle that has seen only renders give labels."""
        return cls(Bundle(bundle), trusted=simulated or None, quick=quick)

    def reset(self, expect: str | None = None) -> None:
        """Forgets the object. Call it before each new one.

        Args:
            expect: the label that it should have. The views that verify it then come first.
        """
        classes = self.bundle.manifest.classes
        if expect is not None and expect not in classes:
            raise InputError(f"this bundle has not been taught {expect!r}")
        number = None if expect is None else classes.index(expect)
        self._episode = self.bundle.recognizer.start(self._rule, self._quick, number)
        self.state = np.zeros((1, self.bundle.state_size), np.float32)
        self.prediction = Prediction()
        self._expected_view = self.grid.home

    def difference(self) -> Difference | None:
        """Of the episode so far. None unless the bundle is a verifier that has compared a view."""
        return self._episode.difference()

    def observe(self, image: np.ndarray, view: int | None = None) -> Step:
        """Takes in an RGB or grey uint8 image of any size.

        Args:
            view: the row of `grid.angles` where it was taken. By default that is where the last
                move led, or `grid.home` for an episode's first image.
        """
        view = self._expected_view if view is None else view
        manifest = self.bundle.manifest
        picture = preprocess(np.asarray(image), manifest.size, manifest.rig.camera.crop)
        prediction = self.update(picture, view)
        if prediction.status != "looking":
            return Step(prediction, None)
        target = self._expected_view = next_view(self.bundle, self.state[0], view)
        degrees = np.degrees([*self.grid.angles[target], *self.grid.change(view, target)]).round(6)
        return Step(prediction, Move(target, *degrees.tolist()))

    def update(self, picture: np.ndarray, view: int) -> Prediction:
        """The middle of `observe`: takes in a preprocessed picture, and chooses no move."""
        if self.prediction.status != "looking":
            raise InputError("the episode is over: call reset() before the next object")
        if not isinstance(view, int | np.integer) or not 0 <= view < self.grid.views:
            raise InputError(f"no view {view!r}: this rig has views 0 to {self.grid.views - 1}")
        manifest = self.bundle.manifest
        if picture.shape != (manifest.size, manifest.size, 3):
            raise InputError(f"this bundle takes pictures of {manifest.size} pixels a side")
        status, reason, belief, state = self._episode.look(picture, view)
        self.state, views = state[None], self.prediction.views + 1
        if status == "confident" and not self._trusted:
            status, reason = "unsure", "not_photographed"
        ranked = np.argsort(-belief, kind="stable")[:3]
        top = tuple((manifest.classes[i], round(float(belief[i]), 4)) for i in ranked)
        label = top[0][0] if status == "confident" else None
        self.prediction = Prediction(label, top[0][1], status, views, top, reason)
        return self.prediction


def next_view(bundle: Bundle, state: np.ndarray, view: int) -> int:
    move = best_moves(bundle, bundle.grid, state[None], np.array([view]))[0]
    return int(bundle.grid.next_view[view, move])
