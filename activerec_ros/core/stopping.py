"""The stop rule."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from activerec_ros.core.documents import Document

Status = Literal["looking", "confident", "unsure", "unknown", "fault"]
MOST_VIEWS = 64


class StopRule(Document):
    min_views: int = Field(1, ge=1)
    max_views: int = Field(ge=1, le=MOST_VIEWS)
    confidence: float = Field(1.0, ge=0, le=1)
    """An answer needs at least this belief..."""
    familiar: float = 0.0
    """...and at most this novelty."""
    unknown: float = 0.0
    """At the view limit, more novelty than this is `unknown`, and less is `unsure`."""
    error_rate: float = Field(0.05, gt=0, lt=1)
    certified: bool = False
    """Held-out data showed, at 90% confidence, that confident answers keep the error rate."""

    def status(
        self, confidence: ArrayLike, novelty: ArrayLike, views: ArrayLike, gate: ArrayLike = True
    ) -> np.ndarray:
        """A `Status` for each element. A novelty below zero is a policy's own "stop" action.
        Where `gate` is false the pictures allow no label."""
        confidence, novelty, views = map(np.asarray, (confidence, novelty, views))
        stops = novelty < 0
        sure = (confidence >= self.confidence) & (novelty <= self.familiar)
        sure = sure & np.asarray(gate) & (stops | (views >= self.min_views))
        last = np.where(novelty > self.unknown, "unknown", "unsure")
        return np.where(
            sure, "confident", np.where(stops | (views >= self.max_views), last, "looking")
        )

    def limited_to(self, views: int) -> "StopRule":
        return self.model_copy(update={"max_views": views, "min_views": min(self.min_views, views)})
