"""Reads a picture file, whatever its depth, transparency and orientation tag."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, TiffImagePlugin, UnidentifiedImageError

from activerec_ros.core.errors import InputError
from activerec_ros.core.pixels import bit_depth, to_bytes
from activerec_ros.core.preprocess import halved

log = logging.getLogger(__name__)
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_MOST_FILE_BYTES = 1 << 28
Image.MAX_IMAGE_PIXELS = 1 << 27  # Pillow warns above this, and refuses twice as many
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
_NEARLY_WHITE = 240


@dataclass(frozen=True)
class Header:
    shape: tuple[int, int]
    """Rows and columns, as stored."""
    orientation: int
    """The EXIF tag, from 1 to 8."""
    deep: bool
    """Its words have more than 8 bits."""


def read_header(path: Path) -> Header:
    with _opened(path) as image:
        return _header(image)


def read_picture(
    path: Path, bits: int = 16, orientation: int | None = None, wanted: float | None = None
) -> np.ndarray:
    """RGB bytes, with white wherever the file is transparent.

    Args:
        bits: how many of a 16-bit word the camera fills.
        orientation: an EXIF tag to follow in place of the file's own.
        wanted: pixels to which its shorter side will be scaled down. A JPEG that has many more is
            decoded smaller, which is several times as fast.
    """
    with _opened(path) as image:
        header = _header(image)
        if wanted:
            image.draft(None, halved(image.size, wanted))
        pixels = _words(path) if header.deep else _bytes(image)
    if header.deep:
        if (brightest := pixels[..., :3].max()) >= 2**bits:
            raise InputError(f"{path} has levels up to {brightest}, too high for --bits {bits}")
        words, pixels = pixels, to_bytes(pixels, bits)
        pixels[..., 3:] = words[..., 3:] >> 8  # opacity fills its word
    if pixels.shape[2] == 4:
        pixels = _on_white(pixels, path)
    return turn(pixels, orientation or header.orientation)


def turn(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """As an EXIF orientation says."""
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::rows, ::columns]


def brightest_word(path: Path, header: Header | None = None) -> int:
    """0 for a picture of 8 bits, and for a broken one, which is named when it is read."""
    with suppress(InputError):
        if (header or read_header(path)).deep:
            return int(_words(path)[..., :3].max())
    return 0


def camera_depth(brightest_words: Iterable[int]) -> int:
    """Of the camera that took all of these pictures."""
    brightest = max(brightest_words, default=0)
    if not brightest:
        return 16
    bits = bit_depth(brightest)
    log.info("Levels reach %d, so they are read as %d bits; --bits sets that.", brightest, bits)
    return bits


def require_depth(brightest: int, bits: int, what: object) -> None:
    """Beside a camera of `bits`, one of 10 or 12 cannot be told from a dark scene."""
    if bits > 12 and 0 < brightest < 2 ** (bits - 4):
        raise InputError(
            f"{what} has levels only up to {brightest}, beside pictures of {bits} bits: import "
            f"each camera's pictures on their own, or give --bits {bits} if it is just dark"
        )


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    try:
        if path.stat().st_size > _MOST_FILE_BYTES:
            raise InputError(f"{path} is larger than 256 MiB: scale it down")
        with Image.open(path) as image:
            yield image
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} is too large, at over 268 million pixels: scale it down"
        ) from None
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except UnidentifiedImageError:
        raise InputError(f"{path} cannot be read as a picture") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} cannot be read as a picture ({error})") from None


def _header(image: ImageFile.ImageFile) -> Header:
    shape = image.height, image.width
    if isinstance(image, TiffImagePlugin.TiffImageFile):  # its readers follow the tag themselves
        return Header(shape, 1, max(image.tag_v2.get(ExifTags.Base.BitsPerSample, [1])) > 8)
    # Pillow would cut 16-bit colour down to 8 bits, and only its decoder's arguments show that.
    deep = image.mode[0] in "IF" or any(";16B" in str(tile[3]) for tile in image.tile)
    # The base class reads the header alone, where a PNG's own method would decode all of it.
    tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    return Header(shape, tag if tag in range(1, 9) else 1, deep)


def _bytes(image: Image.Image) -> np.ndarray:
    """RGB or RGBA."""
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _words(path: Path) -> np.ndarray:
    """RGB or RGBA, of 16 bits."""
    words = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if words is None or words.dtype != np.uint16:
        raise InputError(f"{path} is damaged, or its levels are not whole numbers of up to 16 bits")
    if words.ndim == 2:
        return cv2.cvtColor(words, cv2.COLOR_GRAY2RGB)
    return cv2.cvtColor(words, cv2.COLOR_BGRA2RGBA if words.shape[2] == 4 else cv2.COLOR_BGR2RGB)


def _on_white(rgba: np.ndarray, path: Path) -> np.ndarray:
    cut_out = Image.fromarray(rgba)
    canvas = Image.new("RGB", cut_out.size, "white")
    canvas.paste(cut_out, mask=cut_out)
    rgb = np.asarray(canvas)
    if rgb.min() > _NEARLY_WHITE and rgba[..., 3].min() < 255:
        raise InputError(
            f"{path} shows nothing once its transparent background is white: save it on a dark one"
        )
    return rgb
