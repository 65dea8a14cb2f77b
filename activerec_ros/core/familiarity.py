"""Keeps a classifier from naming pictures that are blank, or unlike all that it was trained on."""

import io
from dataclasses import dataclass

import cv2
import numpy as np

FAMILIARITY = "familiarity.npz"
_BLANK_LEVELS, _THUMBNAIL = 10, 16
_FAMILIAR_SHARE = 0.99


def is_blank(picture: np.ndarray) -> bool:
    """Whether it has one colour, apart from sensor noise."""
    small = cv2.resize(picture, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA)
    return bool(np.ptp(small, axis=(0, 1)).max() < _BLANK_LEVELS)


def passes_gate(blank: np.ndarray, unfamiliar: np.ndarray) -> np.ndarray:
    """(..., views): whether the views so far allow a label. A few may be blocked or blank."""
    views = np.arange(1, blank.shape[-1] + 1)
    return (blank.cumsum(axis=-1) < views) & (2 * unfamiliar.cumsum(axis=-1) <= views)


@dataclass(frozen=True)
class Familiarity:
    """A view is unfamiliar if its features are far from those of every remembered training view."""

    remembered: np.ndarray
    limit: float

    @classmethod
    def fit(cls, remembered: np.ndarray, held_out: np.ndarray) -> "Familiarity":
        distances = cls(remembered, 0).distances(held_out)
        return cls(remembered, float(np.quantile(distances, _FAMILIAR_SHARE)))

    def distances(self, features: np.ndarray) -> np.ndarray:
        squares = (self.remembered**2).sum(axis=1) - 2 * features @ self.remembered.T
        return np.sqrt((squares.min(axis=1) + (features**2).sum(axis=1)).clip(0))

    def is_unfamiliar(self, features: np.ndarray) -> np.ndarray:
        return self.distances(features) > self.limit

    @classmethod
    def from_bytes(cls, content: bytes) -> "Familiarity":
        arrays = np.load(io.BytesIO(content))
        return cls(arrays["remembered"], float(arrays["limit"]))

    def to_bytes(self) -> bytes:
        np.savez(buffer := io.BytesIO(), remembered=self.remembered, limit=self.limit)
        return buffer.getvalue()
