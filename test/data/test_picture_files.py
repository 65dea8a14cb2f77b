import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from activerec_ros.core.errors import InputError
from activerec_ros.core.pixels import to_bytes, unpack_file, unpack_raw
from activerec_ros.core.preprocess import preprocess
from activerec_ros.data.photo_import import import_photos
from activerec_ros.data.photo_listing import photos_by_pattern
from activerec_ros.data.picture_files import read_picture
from activerec_ros.data.store import ViewStore


def scene(stop, width=48):
    """A lit wall above a dark table, and a mark that moves with each stop."""
    picture = np.full((32, width, 3), 40, np.uint8)
    picture[:12] = 200, 180, 160
    picture[16:24, 12 + 3 * stop : 16 + 3 * stop] = 120
    return picture


def save(path, picture, tag=1):
    exif = Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(picture).save(path, exif=exif)


def imported(folder, suffix="png", **options):
    photos = photos_by_pattern(folder, "{label}-{index}." + suffix)
    skipped = import_photos(photos, folder / "store", None, 32, **options)
    return ViewStore(folder / "store").blocks, skipped


def clean(width=48):
    return np.array([scene(stop, width)[:, width // 2 - 16 :][:, :32] for stop in range(4)])


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif"])
def test_every_orientation_tag_is_followed(tmp_path, suffix):
    for tag in range(1, 9):
        save(path := tmp_path / f"{tag}.{suffix}", scene(0), tag)
        with Image.open(path) as image:
            assert np.array_equal(read_picture(path), ImageOps.exif_transpose(image))


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGBA", "png"), ("LA", "png"), ("P", "png"), ("RGBA", "tif"), ("RGBA", "webp")],
)
def test_a_cut_out_stands_on_white(tmp_path, mode, suffix):
    cut_out = Image.fromarray(np.array([[[6, 6, 6, 255], [0] * 4, [0, 0, 0, 102]]], np.uint8))
    cut_out.convert(mode).save(tmp_path / f"a.{suffix}", lossless=True)
    assert read_picture(tmp_path / f"a.{suffix}")[0, :, 0].tolist() == [6, 255, 153]


def test_a_deep_cut_out_stands_on_white_and_a_white_one_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.array([[[0, 0, 4095, 65535], [0] * 4]], np.uint16))
    assert read_picture(tmp_path / "a.png", 12).tolist() == [[[255, 0, 0], [255] * 3]]
    cv2.imwrite(str(tmp_path / "b.png"), np.array([[[255] * 4, [0] * 4]], np.uint8))
    with pytest.raises(InputError, match=r"b\.png shows nothing once its transparent"):
        read_picture(tmp_path / "b.png")


def write_deep(folder, label, bits, suffix="png", grey=False, light=(1, 1, 1, 1)):
    for stop, share in enumerate(light):
        words = np.rint(scene(stop) * (share * (2**bits - 1) / 255)).astype(np.uint16)
        cv2.imwrite(
            str(folder / f"{label}-{stop}.{suffix}"),
            words[..., 0 if grey else slice(None, None, -1)],
        )


@pytest.mark.parametrize(
    ("suffix", "grey"), [("png", False), ("tif", False), ("tif", True), ("pgm", True)]
)
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_bit_depth_belongs_to_the_camera_and_dark_pictures_stay_dark(tmp_path, bits, suffix, grey):
    write_deep(tmp_path, "a", bits, suffix, grey, light=(0.05, 1, 1, 1))
    write_deep(tmp_path, "b", bits, suffix, grey, light=[0.2] * 4)
    light = np.reshape([0.05, 1, 1, 1, *[0.2] * 4], (2, 4, 1, 1, 1))
    expected = light * (clean()[..., :1] if grey else clean())
    assert np.abs(imported(tmp_path, suffix)[0] - expected).max() <= 1


def test_cameras_of_two_depths_are_not_mixed_unless_the_depth_is_given(tmp_path):
    write_deep(tmp_path, "a", 16)
    write_deep(tmp_path, "b", 12)
    blocks, (message,) = imported(tmp_path)
    assert np.array_equal(blocks, [clean()])
    assert "b-0.png has levels only up to 3212" in message
    (tmp_path / "store").rename(tmp_path / ".first")
    blocks, (message,) = imported(tmp_path, bits=12)
    assert np.array_equal(blocks, [clean()])
    assert "a-0.png has levels up to 51400, too high for --bits 12" in message


def test_frames_are_scaled_by_the_cameras_depth():
    words = np.array([[0, 2048, 4095]], "<u2")
    raw = to_bytes(unpack_raw(memoryview(words.tobytes()), "mono16", 1, 3, 6, False), bits=12)
    packed = to_bytes(unpack_file(cv2.imencode(".png", words)[1].tobytes(), ""), bits=12)
    assert raw[0, :, 0].tolist() == packed[0, :, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize("width", [32, 48])
@pytest.mark.parametrize("tag", [3, 6, 8])
@pytest.mark.parametrize("flipped", [(1,), (0, 1, 2), (0, 1, 2, 3)])
def test_a_tag_that_flips_on_a_fixed_camera_turns_no_view(tmp_path, width, tag, flipped):
    for stop in range(4):
        save(tmp_path / f"a-{stop}.png", scene(stop, width))
        save(tmp_path / f"b-{stop}.png", scene(stop, width), tag if stop in flipped else 1)
    assert np.array_equal(imported(tmp_path)[0], [clean(width)] * 2)


@pytest.mark.parametrize("width", [32, 48])
@pytest.mark.parametrize(("tag", "turns"), [(3, 2), (6, 1)])
def test_a_tag_that_goes_with_turned_pixels_is_followed(tmp_path, width, tag, turns):
    for stop in range(3):
        save(tmp_path / f"a-{stop}.png", scene(stop, width))
    save(tmp_path / "a-3.png", np.rot90(scene(3, width), turns), tag)
    assert np.array_equal(imported(tmp_path)[0], [clean(width)])


@pytest.mark.parametrize(
    ("shape", "tag", "message"),
    [((32, 48), 3, "has another orientation tag"), ((48, 32), 1, "lies on its side")],
)
def test_a_shoot_is_left_out_if_its_way_up_is_in_doubt(tmp_path, shape, tag, message):
    for stop in range(3):
        save(tmp_path / f"a-{stop}.png", np.full((32, 48), 99, np.uint8))
    save(tmp_path / "a-3.png", np.full(shape, 99, np.uint8), tag)
    with pytest.raises(InputError, match=f"a-3.png {message}"):
        imported(tmp_path)


@pytest.mark.parametrize("side", [17_000, 60_000])
def test_an_oversized_png_is_refused_unread(tmp_path, side):
    save(tmp_path / "a.png", scene(0))
    content = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    checked = header + struct.pack(">I", zlib.crc32(header))
    (tmp_path / "a.png").write_bytes(content[:12] + checked + content[33:])
    with pytest.raises(InputError, match="too large, at over 268 million pixels"):
        read_picture(tmp_path / "a.png")


def test_a_jpeg_that_was_cut_short_is_refused(tmp_path):
    save(tmp_path / "a.jpg", np.tile(scene(0), (8, 8, 1)))
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:-2000])
    with pytest.raises(InputError, match="truncated"):
        read_picture(tmp_path / "a.jpg")


@pytest.mark.parametrize(("width", "rows"), [(48, 64), (47, 128)])
def test_a_large_jpeg_is_decoded_smaller_where_that_shifts_no_pixel(tmp_path, width, rows):
    save(path := tmp_path / "a.jpg", cv2.resize(scene(0), (width * 4 + width % 2, 128)), tag=6)
    small, whole = read_picture(path, wanted=16), read_picture(path)
    assert small.shape[1] == rows
    assert np.abs(preprocess(small, 16) - preprocess(whole, 16).astype(int)).mean() < 1
