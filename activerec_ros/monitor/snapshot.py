"""What the live view knows at one moment. It never changes, so any thread may read it."""

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from activerec_ros.core.agent import Prediction

Tone = Literal["plain", "good", "doubtful", "bad"]
_RIVAL, _DOUBTED = 0.03, 0.51
"""A belief that still counts, and the sum of beliefs while a verifier is in doubt."""


class Look(NamedTuple):
    view: int
    top: tuple[tuple[str, float], ...]
    after_failed_move: bool


class Ending(NamedTuple):
    prediction: Prediction
    truth: str | None

    @property
    def wrong(self) -> bool:
        return None not in (self.prediction.label, self.truth) and (
            self.prediction.label != self.truth
        )

    @property
    def text(self) -> str:
        label, reason = self.prediction.label, self.prediction.reason
        if label:
            return f"wrong: {label}" if self.wrong else label
        return "stopped" if reason == "stopped" else f"{self.prediction.status}: {reason}"


@dataclass(frozen=True)
class Snapshot:
    verifies: bool = False
    heard: float = field(default_factory=time.monotonic)
    """When the node that has been silent longest was last heard."""
    began: float = 0.0
    """Of the latest episode, on the wall clock."""
    frame: np.ndarray | None = None
    prediction: Prediction | None = None
    last: Ending | None = None
    looks: tuple[Look, ...] = ()
    truth: str | None = None
    """From here on, only a simulator says."""
    episodes: int = 0
    right: int = 0
    controls: dict[str, float | bool] = field(default_factory=dict)

    @property
    def age(self) -> float:
        return time.monotonic() - self.heard

    @property
    def looking(self) -> bool:
        return self.prediction is not None and self.prediction.status == "looking"

    @property
    def headline(self) -> str:
        if self.last and not self.looking:
            return self.last.text
        return "looking" if self.looking else "waiting for an episode"

    @property
    def tone(self) -> Tone:
        if self.looking or not self.last or self.last.prediction.reason == "stopped":
            return "plain"
        if self.last.wrong or self.last.prediction.status == "fault":
            return "bad"
        return "good" if self.last.prediction.label else "doubtful"

    @property
    def last_answer(self) -> str:
        return f"last answer: {self.last.text}" if self.last else ""

    @property
    def purpose(self) -> str:
        """Why the rig moves, or last moved, as far as the beliefs before that move show."""
        looks = self.looks if self.looking else self.looks[:-1]
        if not looks:
            return ""
        (first, belief), *others = top = looks[-1].top
        if self.verifies and sum(share for _, share in top) < _DOUBTED:
            aim = "for a second look at a doubtful view"
        elif others and others[0][1] > _RIVAL * belief:
            aim = f"to tell {first} from {others[0][0]}"
        else:
            aim = f"to see another side of {first}" if self.verifies else f"to confirm {first}"
        return f"{'moving' if self.looking else 'moved'} {aim}"

    @property
    def score(self) -> str:
        if not self.episodes:
            return ""
        return f"{self.right} of {self.episodes} named rightly ({self.right / self.episodes:.0%})"
