"""What the live view knows at one moment. It never changes, so any thread may read it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from activerec_ros.core.agent import Prediction


class Look(NamedTuple):
    view: int
    top: tuple[tuple[str, float], ...]
    after_failed_move: bool


@dataclass(frozen=True)
class Snapshot:
    frame: np.ndarray | None = None
    prediction: Prediction | None = None
    looks: tuple[Look, ...] = ()
    truth: str | None = None
    """From here on, only a simulator says."""
    episodes: int = 0
    right: int = 0
    controls: dict[str, float | bool] = field(default_factory=dict)

    @property
    def headline(self) -> str:
        if self.prediction is None:
            return "waiting for an episode"
        answer, reason = self.prediction.label or self.prediction.status, self.prediction.reason
        return f"{answer}: {reason}" if reason else answer

    @property
    def score(self) -> str:
        if not self.episodes:
            return ""
        return f"{self.right} of {self.episodes} named rightly ({self.right / self.episodes:.0%})"
