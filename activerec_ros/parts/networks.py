"""Runs the pretrained networks, which `activerec_ros.learn.verifier` makes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from activerec_ros.core.graphs import Graph
from activerec_ros.parts.settings import SETTINGS

SHIPPED = Path(__file__).with_name("weights")
FILES = ("describe.onnx", "compare.onnx")
FEATURES, CELLS = (24, 56, 56), (28, 28)
_SIZE, _FULL_MASK = 224, 16


@dataclass(frozen=True)
class Description:
    features: np.ndarray
    """FEATURES small integers, zero away from the part. The first channel is its mask."""
    descriptor: np.ndarray
    """A unit vector, for finding similar views."""
    blocked: float = 0.0
    """The share of the picture that looks like a hand, or something else in front of the part."""
    brightness: float = 0.0
    """Of the part, from 0 to 255."""

    @property
    def area(self) -> float:
        """The part's share of the picture."""
        return float(self.features[0].mean() / _FULL_MASK)


@dataclass(frozen=True)
class Comparison:
    difference: np.ndarray
    """CELLS logits, over the seen picture."""

    @property
    def logit(self) -> float:
        return float(self.difference.max())

    @property
    def cost(self) -> float:
        """A sum over the places that differ, so that a false alarm costs every look-alike the
        same, and hides no real difference."""
        peaks = self.difference[self.difference >= cv2.dilate(self.difference, np.ones((3, 3)))]
        return min(float((peaks - SETTINGS.harmless).clip(0).sum()), SETTINGS.most_cost)


class Networks:
    """Args:
    read: gives the content of each of FILES.
    """

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._describe, self._compare = (Graph(Path(f).stem, read(f), threads=1) for f in FILES)

    def describe(self, picture: np.ndarray) -> Description:
        """Of a square of RGB bytes, of any size."""
        filtering = cv2.INTER_AREA if len(picture) > _SIZE else cv2.INTER_LINEAR
        picture = cv2.resize(picture, (_SIZE, _SIZE), interpolation=filtering)
        features, descriptor, blocked = self._describe.run(picture)
        small = cv2.resize(picture, FEATURES[1:], interpolation=cv2.INTER_AREA)
        brightness = np.average(small.mean(axis=2), weights=features[0] + 1e-6)
        return Description(features, descriptor, float(blocked), float(brightness))

    def compare(self, seen: np.ndarray, taught: np.ndarray, leniency: np.ndarray) -> Comparison:
        """`leniency` has CELLS over the taught picture, and is taken off the logits."""
        difference, flow = self._compare.run(seen, taught)
        x, y = (flow + 1) * (CELLS[0] / 2) - 0.5
        maps = np.dstack([leniency, mask_of(taught)]).astype(np.float32)
        there = cv2.remap(maps, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        outside = 1 - np.minimum(mask_of(seen), there[..., 1])
        return Comparison(difference - there[..., 0] - SETTINGS.outline_leniency * outside)


def mask_of(features: np.ndarray) -> np.ndarray:
    """CELLS from 0 to 1."""
    return cv2.resize(features[0].astype(np.float32), CELLS) / _FULL_MASK
