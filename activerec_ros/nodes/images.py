"""Converts between ROS's image messages and frames."""

import array
from functools import partial

import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from activerec_ros.core.pixels import decode_file, decode_raw
from activerec_ros.core.rig import Camera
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


def camera_info(frame: Image, camera: Camera) -> CameraInfo:
    """Of an ideal camera with square frames."""
    focal = frame.width * camera.crop.side / 2 / np.tan(np.radians(camera.field_of_view) / 2)
    centre = (frame.width - 1) / 2
    projection = np.array([[focal, 0, centre, 0], [0, focal, centre, 0], [0, 0, 1, 0]])
    info = CameraInfo(header=frame.header, height=frame.height, width=frame.width)
    info.distortion_model, info.d = "plumb_bob", [0.0] * 5
    info.k, info.r, info.p = projection[:, :3].ravel(), np.eye(3).ravel(), projection.ravel()
    return info
