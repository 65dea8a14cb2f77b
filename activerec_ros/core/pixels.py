"""Decodes the pixel formats of `sensor_msgs/Image`, without cv_bridge and its NumPy ABI."""

from pathlib import Path

import cv2
import numpy as np

from activerec_ros.core.errors import InputError

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_MOST_FILE_BYTES = 1 << 28
_COLOURS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    # OpenCV names a Bayer pattern by its second row and column.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_FORMATS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (size, *how) for name, how in _COLOURS.items() for size in (1, 2)},
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
    **dict.fromkeys(("uyvy", "yuv422"), (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    "8UC1": (1, *_COLOURS["mono"]),
    "8UC3": (1, *_COLOURS["bgr"]),
}
"""Bytes per channel, channels, and the conversion to RGB."""


def decode_raw(
    data: memoryview, encoding: str, height: int, width: int, step: int, big_endian: bool
) -> np.ndarray:
    if encoding not in _FORMATS:
        raise InputError(f"cannot read {encoding!r} images, only {', '.join(_FORMATS)}")
    size, channels, conversion = _FORMATS[encoding]
    row = width * channels * size
    if not 0 < row <= step or not 0 < data.nbytes == height * step:
        raise InputError("an image's height, width and step do not match its data")
    pixels = np.frombuffer(data, np.uint8).reshape(height, step)[:, :row]
    if size == 2:
        words = np.ascontiguousarray(pixels).view(">u2" if big_endian else "<u2")
        pixels = cv2.convertScaleAbs(words.astype(np.uint16), alpha=1 / 257)
    pixels = pixels.reshape(height, width, channels)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise InputError(f"a {encoding} image cannot be {width} by {height} pixels") from None


def decode_file(data: memoryview | bytes, name: object) -> np.ndarray:
    """JPEG, PNG and the like, turned upright as their EXIF data says."""
    try:
        bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:  # empty, or of over 2^30 pixels
        bgr = None
    if bgr is None:
        raise InputError(f"{name} cannot be read as a picture")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def read_picture(path: Path) -> np.ndarray:
    if path.stat().st_size > _MOST_FILE_BYTES:
        raise InputError(f"{path} is larger than 256 MiB: scale it down")
    return decode_file(path.read_bytes(), path)


def encode_file(rgb: np.ndarray, suffix: str = ".png") -> bytes:
    return bytes(cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1])
