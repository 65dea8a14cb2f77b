import array
import pickle
import subprocess

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sensor_msgs.msg import CompressedImage, Image

from activerec_ros.core.errors import InputError
from activerec_ros.core.pixels import encode_file
from activerec_ros.core.preprocess import preprocess, uncrop
from activerec_ros.core.rig import Crop
from activerec_ros.nodes.adapters.images import CameraDecoder, to_array, to_message

RGB = cv2.resize(np.random.default_rng(0).integers(30, 220, (2, 3, 3), np.uint8), (96, 64))
ORDERS = {
    "rgb": [0, 1, 2],
    "bgr": [2, 1, 0],
    "rgba": [0, 1, 2, 0],
    "bgra": [2, 1, 0, 0],
    "mono": [1],
}
BAYER = [f"bayer_{pattern}" for pattern in ("rggb", "bggr", "gbrg", "grbg")]
YUV = {"yuyv": "yuyv", "yuv422_yuy2": "yuyv", "uyvy": "uyvy", "yuv422": "uyvy"}
ENCODINGS = [*(f"{name}{bits}" for name in [*ORDERS, *BAYER] for bits in (8, 16)), *YUV]
CV_BRIDGE = """
import pickle, sys, cv_bridge, sensor_msgs.msg
image = sensor_msgs.msg.Image(**pickle.load(sys.stdin.buffer))
sys.stdout.buffer.write(cv_bridge.CvBridge().imgmsg_to_cv2(image, "rgb8").tobytes())
"""


def yuv_planes():
    """BT.601, by its definition."""
    matrix = [[65.481, 128.553, 24.966], [-37.797, -74.203, 112.0], [112.0, -93.786, -18.214]]
    return (RGB / 255 @ np.transpose(matrix) + [16, 128, 128]).round().transpose(2, 0, 1)


def yuv_rows(order):
    y, u, v = yuv_planes()
    lumas, chromas = iter([y[:, ::2], y[:, 1::2]]), {"u": u[:, ::2], "v": v[:, ::2]}
    return np.stack([next(lumas) if c == "y" else chromas[c] for c in order], axis=2)


def message(encoding, padding=0, big_endian=False):
    name = encoding.removesuffix("8").removesuffix("16")
    if encoding in YUV:
        pixels = yuv_rows(YUV[encoding])
    elif name in ORDERS:
        pixels = RGB[..., ORDERS[name]]
    else:
        cell = np.reshape(["rgb".index(colour) for colour in name[-4:]], (2, 2))
        pixels = np.take_along_axis(RGB, np.tile(cell, (32, 48))[..., None], axis=2)
    pixels = pixels.astype(np.uint8)
    if encoding.endswith("16"):
        pixels = (pixels.astype(int) * 257 - 20).astype(">u2" if big_endian else "<u2")
    rows = np.pad(
        np.ascontiguousarray(pixels.reshape(64, -1)).view(np.uint8), ((0, 0), (0, padding))
    )
    data = array.array("B", rows.tobytes())
    return Image(
        height=64,
        width=96,
        encoding=encoding,
        step=rows.shape[1],
        is_bigendian=int(big_endian),
        data=data,
    )


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(padding=st.integers(0, 9), big_endian=st.booleans())
def test_every_encoding_gives_the_same_picture(encoding, padding, big_endian):
    expected = RGB[..., [1, 1, 1]] if encoding.startswith("mono") else RGB
    errors = np.abs(to_array(message(encoding, padding, big_endian)).astype(int) - expected)
    assert errors.max() <= (6 if encoding in YUV or encoding.startswith("bayer") else 0)


@pytest.mark.parametrize(
    "encoding", ["bgra8", "rgb16", "mono16", "bayer_gbrg8", "bayer_rggb16", "yuv422"]
)
def test_debians_cv_bridge_agrees(encoding):
    image = message(encoding)
    fields = {key: getattr(image, key) for key in ("height", "width", "encoding", "step")}
    request = pickle.dumps(fields | {"data": bytes(image.data)})
    result = subprocess.run(
        ["env", "-i", "/usr/bin/python3", "-c", CV_BRIDGE], input=request, capture_output=True
    )
    if b"No module named" in result.stderr or result.returncode == 127:
        pytest.skip("the system's Python has no cv_bridge")
    theirs = np.frombuffer(result.stdout, np.uint8).reshape(RGB.shape)
    assert np.abs(to_array(image).astype(int) - theirs).max() <= 1


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_compressed_images_keep_their_colours(suffix):
    image = CompressedImage(format=suffix[1:], data=array.array("B", encode_file(RGB, suffix)))
    assert np.abs(to_array(image).astype(int) - RGB).mean() < 2


@pytest.mark.parametrize("encoding", ["nv21", "nv24"])
@pytest.mark.parametrize("padding", [0, 4])
def test_semi_planar_frames_keep_their_colours(encoding, padding):
    y, u, v = np.pad(yuv_planes(), ((0, 0), (0, 0), (0, padding))).astype(np.uint8)
    chroma = np.dstack([v, u])[::2, ::2] if encoding == "nv21" else np.dstack([u, v])
    data = array.array("B", y.tobytes() + chroma.tobytes())
    image = Image(height=64, width=96, step=96 + padding, encoding=encoding, data=data)
    assert np.abs(to_array(image).astype(int) - RGB).max() <= (10 if encoding == "nv21" else 2)


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("rgb8; jpeg compressed bgr8", "bgr8"),
        ("rgb16; jpeg compressed bgr8", "bgr8"),
        ("bayer_rggb8; jpeg compressed mono8", "mono8"),
        ("rgba16; png compressed bgr16", "bgr16"),
        ("mono16; png compressed ", "mono16"),
        ("bayer_grbg8; png compressed ", "bayer_grbg8"),
        ("bayer_rggb16; tiff compressed ", "bayer_rggb16"),
        ("rgb8; tiff compressed ", "rgb8"),
        ("rgb16; tiff compressed ", "rgb16"),
        ("bgr8; tiff compressed ", "bgr8"),
    ],
)
def test_every_format_of_image_transport_gives_the_same_picture(text, stored):
    raw = message(stored)
    pixels = np.frombuffer(raw.data, "<u2" if "16" in stored else np.uint8).reshape(64, 96, -1)
    file = cv2.imencode(f".{text.split()[1]}", pixels)[1]
    image = CompressedImage(format=text, data=array.array("B", file.tobytes()))
    assert np.abs(to_array(image).astype(int) - to_array(raw)).mean() < 2


def test_bit_depth_belongs_to_the_camera_and_is_never_guessed():
    def seen(decoder, level):
        data = array.array("B", np.full(4, level, "<u2").tobytes())
        return decoder.frame(
            Image(height=2, width=2, step=4, encoding="mono16", data=data)
        ).rgb.max()

    twelve, unknown = CameraDecoder(12), CameraDecoder(None)
    assert [seen(twelve, level) for level in (4095, 1023)] == [255, 64]
    for decoder, level in ((unknown, 4095), (twelve, 4096)):
        with pytest.raises(InputError, match=r"set hardware\.camera\.bits"):
            seen(decoder, level)
    assert [seen(unknown, level) for level in (65535, 4095)] == [255, 16]


def test_a_malformed_image_is_refused():
    image = to_message(RGB)
    image.height += 1
    with pytest.raises(InputError, match="do not match"):
        to_array(image)
    with pytest.raises(InputError, match="cannot read '32FC1'"):
        to_array(Image(encoding="32FC1"))
    with pytest.raises(InputError, match="cannot be read"):
        to_array(CompressedImage(format="h264", data=array.array("B", b"\0\0\1")))


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0.1, 1))
def test_a_crop_is_the_same_at_any_resolution(x, y, side):
    crop, picture = Crop(x=x, y=y, side=side), RGB[:, :64]
    assert (preprocess(uncrop(picture, crop), 64, crop) == picture).all()
    small, large = (
        preprocess(cv2.resize(RGB, size), 16, crop) for size in [(640, 480), (1920, 1440)]
    )
    assert np.abs(small.astype(int) - large).max() <= 3
