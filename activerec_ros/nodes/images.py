"""Converts between ROS's image messages and frames."""

import array
from functools import partial

import numpy as np
from sensor_msgs.msg import CompressedImage, Image

from activerec_ros.core.pixels import decode_file, decode_raw
from activerec_ros.hardware.frames import Frame
from activerec_ros.nodes.base import nanoseconds


def to_array(image: Image | CompressedImage) -> np.ndarray:
    data = memoryview(image.data)
    if isinstance(image, CompressedImage):
        return decode_file(data, f"a compressed image of format {image.format!r}")
    return decode_raw(
        data, image.encoding, image.height, image.width, image.step, bool(image.is_bigendian)
    )


def to_frame(image: Image | CompressedImage) -> Frame:
    return Frame(memoryview(image.data), partial(to_array, image), nanoseconds(image))


def to_message(rgb: np.ndarray) -> Image:
    height, width, _ = rgb.shape
    data = array.array("B", rgb.tobytes())  # rclpy would check bytes one by one
    return Image(height=height, width=width, encoding="rgb8", step=3 * width, data=data)
