"""Turns a camera frame into the picture that a view store holds and an encoder reads."""

import cv2
import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.rig import Crop

CENTRAL_SQUARE = Crop()
_WORTH_HALVING = 6
"""Halving is ten times as fast as other factors, and from this far up it hardly adds blur."""


def preprocess(frame: np.ndarray, size: int, crop: Crop = CENTRAL_SQUARE) -> np.ndarray:
    """(H, W, 3) RGB or (H, W) grey bytes -> (size, size, 3): the crop, averaged down."""
    if (
        frame.dtype != np.uint8
        or frame.ndim < 2
        or frame.shape[2:] not in ((), (3,))
        or not frame.size
    ):
        raise InputError(
            f"an image must be uint8, (H, W, 3) RGB or (H, W) grey; got {frame.dtype} {frame.shape}"
        )
    square = frame[crop_window(frame.shape, crop)]
    _, side = halved(square.shape[:2], size)
    while len(square) > side:
        square = cv2.resize(square, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    picture = cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def halved(sides: tuple[int, ...], size: float) -> tuple[int, int]:
    """After as many exact halvings as cost no detail, if the shorter is to end at `size`."""
    one, other = sides
    while one % 2 == other % 2 == 0 and min(one, other) >= _WORTH_HALVING * size:
        one, other = one // 2, other // 2
    return one, other


def crop_window(shape: tuple[int, ...], crop: Crop) -> tuple[slice, slice]:
    """Its rows and columns. A square that would overhang the frame is pushed inside."""
    side = max(1, round(crop.side * min(shape[:2])))
    top, left = (
        min(max(int(centre * length - side / 2), 0), length - side)
        for centre, length in zip((crop.y, crop.x), shape, strict=False)
    )
    return slice(top, top + side), slice(left, left + side)


def uncrop(picture: np.ndarray, crop: Crop) -> np.ndarray:
    """A frame whose crop is this picture."""
    length = round(len(picture) / crop.side)
    frame = np.full((length, length, 3), picture[0, 0])
    frame[crop_window(frame.shape, crop)] = picture
    return frame
