"""Converts between ROS's image messages and frames."""

import array
from functools import partial

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from activerec_ros.core.errors import InputError
from activerec_ros.core.pixels import bit_depth, to_bytes, unpack_file, unpack_raw
from activerec_ros.core.rig import Camera
from activerec_ros.hardware.frames import Frame
from activerec_ros.nodes.runtime.topics import nanoseconds

_BT601_TO_RGB = np.array(
    [[1.164, 0, 1.596, -222.9], [1.164, -0.392, -0.813, 135.6], [1.164, 2.017, 0, -276.8]]
)
"""From Y, U, V and 1, in the limited range that OpenCV assumes for the other YUV formats."""


def to_array(image: Image | CompressedImage) -> np.ndarray:
    """RGB bytes. A 16-bit word is taken to be full."""
    return to_bytes(_unpack(image), 16)


class CameraDecoder:
    """Bit depth belongs to a camera. A dark frame cannot show it, and is refused.

    Args:
        bits: how many of a 16-bit word the camera fills, if that is known.
    """

    def __init__(self, bits: int | None) -> None:
        self._bits = bits

    def frame(self, image: Image | CompressedImage) -> Frame:
        decode = partial(self._decode, image)
        return Frame(
            memoryview(image.data), decode, nanoseconds(image), frame_id=image.header.frame_id
        )

    def _decode(self, image: Image | CompressedImage) -> np.ndarray:
        pixels = _unpack(image)
        if pixels.dtype == np.uint8:
            return pixels
        needed = bit_depth(int(pixels.max()))
        if self._bits is None and needed == 16:
            self._bits = 16
        if self._bits is None or needed > self._bits:
            raise InputError(
                f"the camera's 16-bit frames fill {needed} bits: set hardware.camera.bits to the "
                "depth of its sensor"
            )
        return to_bytes(pixels, self._bits)


def to_message(rgb: np.ndarray, frame_id: str = "") -> Image:
    height, width, _ = rgb.shape
    data = array.array("B", rgb.tobytes())  # rclpy would check bytes one by one
    image = Image(height=height, width=width, encoding="rgb8", step=3 * width, data=data)
    image.header.frame_id = frame_id
    return image


def _unpack(image: Image | CompressedImage) -> np.ndarray:
    """RGB, in the camera's own words of 8 or 16 bits."""
    if isinstance(image, CompressedImage):
        return _unpack_compressed(image)
    if image.encoding == "nv24":
        return _unpack_nv24(image)
    data, big_endian = memoryview(image.data), bool(image.is_bigendian)
    return unpack_raw(data, image.encoding, image.height, image.width, image.step, big_endian)


def _unpack_compressed(image: CompressedImage) -> np.ndarray:
    """image_transport writes `ENCODING; CODEC compressed TARGET`. Without a target, the file holds
    the camera's channels as they came, which the codec took for BGR or for grey."""
    name = f"a compressed image of format {image.format!r}"
    encoding, _, how = image.format.partition(";")
    if "compressedDepth" in how:
        raise InputError(f"{name} holds depth: use the camera's colour topic")
    pixels = unpack_file(memoryview(image.data), name)
    layout = (how.partition("compressed")[2].strip() or encoding) if how else "bgr"
    if layout.startswith("rgb"):
        pixels = np.ascontiguousarray(pixels[..., ::-1])
    elif layout.startswith("bayer"):
        mosaic = np.ascontiguousarray(pixels[..., 0], pixels.dtype.newbyteorder("<"))
        layout = layout.rstrip("0123456789") + str(8 * mosaic.itemsize)
        height, width = mosaic.shape
        pixels = unpack_raw(mosaic.data, layout, height, width, mosaic.strides[0], False)
    if how and encoding.endswith("16") and pixels.dtype == np.uint8:  # JPEG kept the upper byte
        pixels = pixels.astype(np.uint16) * 257
    return pixels


def _unpack_nv24(image: Image) -> np.ndarray:
    """A plane of brightness, then one of both colour differences for each pixel."""
    height, width, step = image.height, image.width, image.step
    data = np.frombuffer(image.data, np.uint8)
    if not (0 < width <= step and 0 < len(data) == 3 * height * step):
        raise InputError("an image's height, width and step do not match its data")
    luma, chroma = np.split(data, [height * step])
    yuv = np.dstack([luma.reshape(height, step), chroma.reshape(height, step, 2)])[:, :width]
    return cv2.transform(np.ascontiguousarray(yuv), _BT601_TO_RGB)


def camera_info(frame: Image, camera: Camera) -> CameraInfo:
    """Of an ideal camera with square frames."""
    focal = frame.width * camera.crop.side / 2 / np.tan(np.radians(camera.field_of_view) / 2)
    centre = (frame.width - 1) / 2
    projection = np.array([[focal, 0, centre, 0], [0, focal, centre, 0], [0, 0, 1, 0]])
    info = CameraInfo(header=frame.header, height=frame.height, width=frame.width)
    info.distortion_model, info.d = "plumb_bob", [0.0] * 5
    info.k, info.r, info.p = projection[:, :3].ravel(), np.eye(3).ravel(), projection.ravel()
    return info
