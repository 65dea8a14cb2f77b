"""Turns a camera frame into the picture that a view store holds and an encoder reads."""

import cv2
import numpy as np

from activerec_ros.core.errors import InputError


def preprocess(frame: np.ndarray, size: int) -> np.ndarray:
    """(H, W, 3) RGB or (H, W) grey bytes -> (size, size, 3): the central square, averaged down."""
    if (
        frame.dtype != np.uint8
        or frame.ndim < 2
        or frame.shape[2:] not in ((), (3,))
        or not frame.size
    ):
        raise InputError(
            f"an image must be uint8, (H, W, 3) RGB or (H, W) grey; got {frame.dtype} {frame.shape}"
        )
    side = min(frame.shape[:2])
    top, left = ((length - side) // 2 for length in frame.shape[:2])
    square = frame[top : top + side, left : left + side]
    picture = cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
