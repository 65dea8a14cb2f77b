"""Runs the pretrained networks, which `activerec_ros.learn.verifier` makes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from activerec_ros.core.familiarity import is_blank
from activerec_ros.core.graphs import Graph

SHIPPED = Path(__file__).with_name("weights")
FILES = ("describe.onnx", "compare.onnx")
FEATURES, CELLS = (28, 56, 56), (28, 28)
_SIZE, _FULL_MASK = 224, 16
_USUAL_WIDTH, _NARROWEST, _WIDEST = 0.58, 0.35, 0.92
"""A smaller part gets a close-up, which it fills to that share. The other two limit its side."""
_WHOLE = np.array([0, 0, 1], np.float32)


@dataclass(frozen=True)
class Description:
    features: np.ndarray
    """FEATURES small integers, zero away from the part. The first channel is its mask."""
    descriptor: np.ndarray
    """A unit vector, for finding similar views."""
    colours: np.ndarray
    """CELLS of RGB bytes; all zero for the render of a mesh that has no colours."""
    window: np.ndarray
    """The square of the picture that those show: its left, top and side, from 0 to 1."""
    blocked: float = 0.0
    """The share of the picture that looks like a hand, or something else in front of the part."""

    @cached_property
    def mask(self) -> np.ndarray:
        """CELLS from 0 to 1."""
        return cv2.resize(self.features[0].astype(np.float32), CELLS) / _FULL_MASK

    @property
    def brightness(self) -> float:
        """Of the part, from 0 to 255."""
        return float(np.average(self.colours.mean(axis=2), weights=self.mask + 1e-6))

    @property
    def surroundings(self) -> float:
        """The brightness of the rest of the window."""
        return float(np.average(self.colours.mean(axis=2), weights=1 - self.mask + 1e-6))

    @property
    def area(self) -> float:
        """The part's share of the picture."""
        return float(self.mask.mean() * self.window[2] ** 2)

    @property
    def centre(self) -> np.ndarray:
        """Of the part: its row and column among CELLS."""
        mask = self.mask + 1e-6
        return (np.indices(CELLS) * mask).sum(axis=(1, 2)) / mask.sum()

    @property
    def extent(self) -> np.ndarray:
        """The standard deviations of the part's rows and columns, as shares of the picture."""
        offsets = np.indices(CELLS).reshape(2, -1) - self.centre[:, None]
        spread = np.average(offsets**2, axis=1, weights=self.mask.ravel() + 1e-6) + 1 / 12
        return np.sqrt(spread) * self.window[2] / CELLS[0]

    def in_picture(self, cells: np.ndarray, size: int) -> np.ndarray:
        """CELLS over the window -> pixels of the whole picture, which are zero outside it."""
        left, top, side = np.rint(self.window * size).astype(int)
        inside, margin = cv2.resize(cells, (side, side)), size - side + 1
        return np.pad(inside, [(top, margin), (left, margin)])[:size, :size]


class Networks:
    """Args:
    read: gives the content of each of FILES.
    """

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._describe, self._compare = (Graph(Path(f).stem, read(f), threads=1) for f in FILES)

    def describe(self, picture: np.ndarray) -> Description:
        """Of a square of RGB bytes, of any size."""
        whole = self._describe_window(picture, _WHOLE)
        weights, places = whole.mask.ravel() ** 2 + 1e-9, np.indices(CELLS)[::-1].reshape(2, -1)
        # A box is the square root of 12 times as wide as its standard deviation.
        width = np.sqrt(12 * np.cov(places, bias=True, aweights=weights).diagonal().max())
        side = max(width / CELLS[0] / _USUAL_WIDTH, _NARROWEST)
        if side > _WIDEST or whole.mask.max() < 0.5:
            return whole
        corner = (np.average(places, axis=1, weights=weights) + 0.5) / CELLS[0] - side / 2
        close_up = self._describe_window(picture, np.append(corner.clip(0, 1 - side), side))
        return replace(close_up, blocked=whole.blocked)

    def _describe_window(self, picture: np.ndarray, window: np.ndarray) -> Description:
        left, top, side = pixels = (window * len(picture)).astype(int)
        window = (pixels / len(picture)).astype(np.float32)
        picture = picture[top : top + side, left : left + side]
        filtering = cv2.INTER_AREA if side > _SIZE else cv2.INTER_LINEAR
        picture = cv2.resize(picture, (_SIZE, _SIZE), interpolation=filtering)
        features, descriptor, blocked = self._describe.run(picture)
        colours = cv2.resize(picture, CELLS, interpolation=cv2.INTER_AREA)
        return Description(
            features * (not is_blank(picture)), descriptor, colours, window, float(blocked)
        )

    def differences(self, seen: Description, taught: Description) -> tuple[np.ndarray, ...]:
        """For each of the seen CELLS: a logit, and the x and y of the matching taught cell."""
        logits, flow = self._compare.run(seen.features, taught.features)
        return logits, *((flow + 1) * (CELLS[0] / 2) - 0.5)
