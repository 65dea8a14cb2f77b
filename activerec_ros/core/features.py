"""A user's own feature vectors, and the form that they take in stores, topics and bundles."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from activerec_ros.core.errors import InputError

MOST_FEATURES = 16_384


@dataclass(frozen=True)
class FeatureVectors:
    """Views that are `length` numbers each. The file formats and the topics carry only pictures,
    so a vector is packed into a small one, as little-endian half floats."""

    length: int

    @property
    def side(self) -> int:
        """Of the picture, in pixels."""
        return max(16, math.ceil(math.sqrt(2 * self.length / 3)))

    def pack(self, features: np.ndarray) -> np.ndarray:
        """(..., length) -> (..., side, side, 3) bytes."""
        if not (np.abs(features) <= np.finfo(np.float16).max).all():
            raise InputError("features must be numbers between -65504 and 65504: scale them down")
        leading = features.shape[:-1]
        packed = np.zeros((*leading, self.side * self.side * 3), np.uint8)
        packed[..., : 2 * self.length] = features.astype("<f2", order="C").view(np.uint8)
        return packed.reshape(*leading, self.side, self.side, 3)

    def read(self, packed: np.ndarray) -> np.ndarray:
        """(B, side, side, 3) bytes -> (B, length)"""
        halves = packed.reshape(len(packed), -1)[:, : 2 * self.length].copy().view("<f2")
        return halves.astype(np.float32)

    def unpack(self, packed: Any) -> Any:
        """A tensor of (B, side, side, 3) bytes, as floats -> (B, length).

        It uses arithmetic, since an ONNX graph cannot reinterpret bytes.
        """
        low, high = packed.flatten(1)[:, : 2 * self.length].unflatten(1, (-1, 2)).unbind(2)
        negative = (high / 128).floor()
        exponent = ((high - 128 * negative) / 4).floor()
        mantissa = 256 * (high - 128 * negative - 4 * exponent) + low + 1024 * exponent.sign()
        return (1 - 2 * negative) * mantissa * 2 ** (exponent.clamp(min=1) - 25)


def features_as_picture(features: np.ndarray) -> np.ndarray:
    """(..., length) -> what `Agent.observe` takes."""
    return FeatureVectors(features.shape[-1]).pack(features)
