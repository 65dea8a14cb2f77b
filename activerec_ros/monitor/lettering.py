"""Puts text of any script on a picture: by the browser's fonts, or by this machine's."""

import base64
import shutil
import subprocess
from functools import lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from activerec_ros.core.pixels import encode_file

Colour = tuple[int, int, int]


class Text(NamedTuple):
    text: str
    at: tuple[int, int]
    """The left end of its baseline."""
    colour: Colour
    size: int = 15
    width: int = 300
    """What does not fit is cut off."""


class Drawing(NamedTuple):
    canvas: np.ndarray
    texts: list[Text]

    def svg(self) -> bytes:
        height, width = map(str, self.canvas.shape[:2])
        root = Element("svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
        root.attrib |= {"viewBox": f"0 0 {width} {height}", "font-family": "system-ui, sans-serif"}
        jpeg = base64.b64encode(encode_file(self.canvas, ".jpg")).decode()
        SubElement(root, "image", width=width, height=height, href=f"data:image/jpeg;base64,{jpeg}")
        for text, (x, y), colour, size, room in self.texts:
            window = SubElement(root, "svg", x=str(x), width=str(room), height=height)
            style = {"y": str(y), "font-size": str(size), "fill": f"rgb{colour}"}
            SubElement(window, "text", style).text = text
        return tostring(root, "utf-8")

    def pixels(self) -> np.ndarray:
        picture = Image.fromarray(self.canvas)
        for text, (x, y), colour, size, room in self.texts:
            ink, font = Image.new("L", (room, 2 * size)), _font(_font_file(text), size)
            ImageDraw.Draw(ink).text((0, 3 * size // 2), text, 255, font, anchor="ls")
            picture.paste(colour, (x, y - 3 * size // 2), ink)
        return np.asarray(picture)


def _font_file(text: str) -> str | None:
    """None for Pillow's own font, which has little more than ASCII."""
    return _font_with(" ".join(sorted({f"{ord(c):x}" for c in text if not c.isascii()})))


@lru_cache(256)
def _font_with(characters: str) -> str | None:
    if not (characters and shutil.which("fc-match")):
        return None
    command = ["fc-match", "--format=%{file}", f"sans:charset=20-7e {characters}"]
    return subprocess.run(command, capture_output=True, text=True).stdout or None


@lru_cache(64)
def _font(file: str | None, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.truetype(file, size) if file else ImageFont.load_default(size)
