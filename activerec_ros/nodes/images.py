"""Converts between `sensor_msgs/Image` and RGB arrays, without cv_bridge and its NumPy ABI."""

import array

import numpy as np
from sensor_msgs.msg import Image

from activerec_ros.core.errors import InputError

_BYTES_AND_RGB_ORDER: dict[str, tuple[int, slice | list[int]]] = {
    "rgb8": (3, slice(None)),
    "bgr8": (3, slice(None, None, -1)),
    "rgba8": (4, slice(3)),
    "bgra8": (4, slice(2, None, -1)),
    "mono8": (1, [0, 0, 0]),
}


def to_array(image: Image) -> np.ndarray:
    if image.encoding not in _BYTES_AND_RGB_ORDER:
        raise InputError(
            f"cannot read {image.encoding!r} images, only {', '.join(_BYTES_AND_RGB_ORDER)}"
        )
    depth, order = _BYTES_AND_RGB_ORDER[image.encoding]
    if (
        not 0 < image.width * depth <= image.step
        or not 0 < len(image.data) == image.height * image.step
    ):
        raise InputError("an image's height, width and step do not match its data")
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    return rows[:, : image.width * depth].reshape(image.height, image.width, depth)[..., order]


def to_message(rgb: np.ndarray) -> Image:
    height, width, _ = rgb.shape
    data = array.array("B", rgb.tobytes())  # rclpy would check bytes one by one
    return Image(height=height, width=width, encoding="rgb8", step=3 * width, data=data)
