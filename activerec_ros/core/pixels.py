"""Decodes the pixel formats of `sensor_msgs/Image`, without cv_bridge and its NumPy ABI."""

import cv2
import numpy as np

from activerec_ros.core.errors import InputError

BIT_DEPTHS = (8, 10, 12, 14, 16)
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
_SEMI_PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
"""A plane of brightness, then one of half the height with both colour differences."""
_FORMATS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{8 * size}": (size, *how) for name, how in _COLOURS.items() for size in (1, 2)},
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), (1, 2, cv2.COLOR_YUV2RGB_YUY2)),
    **dict.fromkeys(("uyvy", "yuv422"), (1, 2, cv2.COLOR_YUV2RGB_UYVY)),
    **{name: (1, 1, conversion) for name, conversion in _SEMI_PLANAR.items()},
    "8UC1": (1, *_COLOURS["mono"]),
    "8UC3": (1, *_COLOURS["bgr"]),
}
"""Bytes per channel, channels, and the conversion to RGB."""


def unpack_raw(
    data: memoryview, encoding: str, height: int, width: int, step: int, big_endian: bool
) -> np.ndarray:
    """RGB in the encoding's own words of 8 or 16 bits."""
    if encoding not in _FORMATS:
        raise InputError(f"cannot read {encoding!r} images, only {', '.join(_FORMATS)}")
    size, channels, conversion = _FORMATS[encoding]
    row, rows = width * channels * size, height * 3 // 2 if encoding in _SEMI_PLANAR else height
    if not 0 < row <= step or not 0 < data.nbytes == rows * step:
        raise InputError("an image's height, width and step do not match its data")
    pixels = np.frombuffer(data, np.uint8).reshape(rows, step)[:, :row]
    if size == 2:
        pixels = np.ascontiguousarray(pixels).view(">u2" if big_endian else "<u2").astype(np.uint16)
    pixels = pixels.reshape(rows, width, channels)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error:
        raise InputError(f"a {encoding} image cannot be {width} by {height} pixels") from None


def unpack_file(data: memoryview | bytes, name: object) -> np.ndarray:
    """JPEG, PNG and the like, as RGB in the file's own words of 8 or 16 bits.

    A rig's camera is fixed, so an orientation tag, which may flip between frames, is ignored.
    """
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        bgr = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        raise InputError(f"{name} is empty, or has over 2^30 pixels") from None
    if bgr is None or bgr.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{name} cannot be read as a picture of 8 or 16 bits")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def to_bytes(pixels: np.ndarray, bits: int) -> np.ndarray:
    """Scales 16-bit words of which the camera fills the lowest `bits`. Bytes stay as they are."""
    if pixels.dtype == np.uint8:
        return pixels
    return cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1))


def bit_depth(brightest: int) -> int:
    """The least depth that holds the brightest of a camera's words.

    One frame cannot tell, since it may be dark: pass the brightest word of all that it gave.
    """
    return next(bits for bits in BIT_DEPTHS if brightest < 2**bits)


def encode_file(rgb: np.ndarray, suffix: str = ".png") -> bytes:
    return bytes(cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1])
