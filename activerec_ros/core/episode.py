"""What every kind of bundle does: it takes one view after another, and gives a verdict on each."""

from typing import Literal, NamedTuple, Protocol

import numpy as np

from activerec_ros.core.stopping import Status, StopRule

Reason = Literal[
    "no_part",
    "differs",
    "ambiguous",
    "lighting",
    "blocked",
    "unseen_side",
    "unfamiliar",
    "low_confidence",
    "not_photographed",
]


class Verdict(NamedTuple):
    status: Status
    reason: Reason | None
    belief: np.ndarray
    """Over the bundle's classes."""
    state: np.ndarray
    """What the bundle needs to score the next move."""


class Difference(NamedTuple):
    """Where a part differs from the nearest taught one, in the view in which it differs most."""

    picture: np.ndarray
    heat: np.ndarray
    """For each pixel, from 0 to 1; above 0.5 it differs."""

    def marked(self) -> np.ndarray:
        """The picture, with the differences in red."""
        share = 0.7 * self.heat[..., None]
        return ((1 - share) * self.picture + share * [255, 0, 0]).astype(np.uint8)


class Episode(Protocol):
    def look(self, picture: np.ndarray, view: int) -> Verdict:
        """Takes in a preprocessed picture."""

    def difference(self) -> Difference | None: ...


class Recognizer(Protocol):
    def start(self, rule: StopRule, quick: bool, expect: int | None = None) -> Episode:
        """`expect` is the number of a class to verify. It may steer the moves, never the label."""
