"""Carries a user's own feature vectors as pictures, so that stores, topics and bundles need no
second kind of view. Each number is two bytes, a little-endian half float."""

import math

import numpy as np

from activerec_ros.core.errors import InputError

MOST_FEATURES = 16_384


def picture_side(features: int) -> int:
    return max(16, math.ceil(math.sqrt(2 * features / 3)))


def features_as_picture(features: np.ndarray) -> np.ndarray:
    """(..., features) -> (..., side, side, 3) bytes."""
    *leading, count = features.shape
    if not (np.abs(features) <= np.finfo(np.float16).max).all():
        raise InputError("features must be numbers between -65504 and 65504: scale them down")
    side = picture_side(count)
    pictures = np.zeros((*leading, side * side * 3), np.uint8)
    pictures[..., : 2 * count] = features.astype("<f2", order="C").view(np.uint8)
    return pictures.reshape(*leading, side, side, 3)
