"""Wavefront OBJ. trimesh parses it, once it is in the one spelling that trimesh knows."""

import codecs
import io
import re
import shlex
from dataclasses import replace

import numpy as np
import trimesh

from activerec_ros.sim.formats.assets import Assets
from activerec_ros.sim.formats.parts import Model, Part, parts_of

_ALL_MATERIALS = "all materials"
_NO_MATERIAL = {"None", "(null)", "default"}
_MAP_OPTION = re.compile(
    r"-(?:(s|o|t|mm)((?: +[-+]?[\d.]+(?:e[-+]?\d+)?(?= )){1,3})"
    r"|(?:blendu|blendv|bm|boost|cc|clamp|colorspace|imfchan|texres|type) +\S+) +"
)


def read_obj(content: bytes, assets: Assets) -> Model:
    content = _tidy(content)
    if re.search(rb"\nf [^\n#]*-", content):
        content = _count_from_the_start(content)
    libraries = _arguments(b"mtllib", content)
    materials = _Materials(assets, libraries)
    if materials.names:
        assets.lost += sorted({*_arguments(b"usemtl", content)} - materials.names - _NO_MATERIAL)
    # trimesh reads only the first library that it comes across.
    named = io.BytesIO(f"mtllib {_ALL_MATERIALS}".encode() + content)
    scene = trimesh.load_scene(named, "obj", resolver=materials, process=False)
    return Model([_with_map_options(part) for part in parts_of(scene)])


class _Materials(trimesh.resolvers.FilePathResolver):
    """Gives trimesh all libraries as one, and the file that a `map_Kd` line names."""

    def __init__(self, assets: Assets, libraries: list[str]) -> None:
        super().__init__(assets.file_path)
        self._assets, self._text = assets, b""
        for line in libraries:
            several = not assets.find(line) and line.lower().count(".mtl") > 1
            for name in shlex.split(line, posix=False) if several else [line]:
                if path := assets.find(name):
                    assets.folders.append(path.parent)
                    self._text += _tidy(path.read_bytes())
                else:
                    assets.lost.append(name)
        self._text = re.sub(rb"(\nKd [^#\n]*)#.*", rb"\1", self._text)
        self._text = re.sub(rb"\nKd +(\S+) *(?=\n|$)", rb"\nKd \1 \1 \1", self._text)  # a grey
        self.names = set(_arguments(b"newmtl", self._text))

    def get(self, name: str) -> bytes:
        if name == _ALL_MATERIALS:
            return self._text
        file, _ = _split_options(name)
        return self._assets.get(file) if self._assets.image(file) else b""


def _arguments(keyword: bytes, content: bytes) -> list[str]:
    lines = dict.fromkeys(re.findall(rb"\n%s (.+)" % keyword, content))
    return [trimesh.util.decode_text(line).strip() for line in lines]


def _tidy(content: bytes) -> bytes:
    """Each statement follows a line feed, and spaces part its words."""
    content = b"\n" + content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    return re.sub(rb"\n +", b"\n", content.translate(bytes.maketrans(b"\t\r", b" \n")))


def _count_from_the_start(content: bytes) -> bytes:
    """A negative index counts back from its own line, where trimesh counts from the file's end."""
    counts, lines = {b"v": 0, b"vt": 0, b"vn": 0}, content.replace(b"\\\n", b" ").split(b"\n")
    for number, line in enumerate(lines):
        keyword, _, rest = line.partition(b" ")
        if keyword in counts:
            counts[keyword] += 1
        elif keyword == b"f":
            corners = (
                b"/".join(
                    b"%d" % (count + 1 + int(index)) if index.startswith(b"-") else index
                    for index, count in zip(corner.split(b"/"), counts.values(), strict=False)
                )
                for corner in rest.split()
            )
            lines[number] = b"f " + b" ".join(corners)
    return b"\n".join(lines)


def _split_options(line: str) -> tuple[str, dict[str, list[float]]]:
    """The file of a map, and those of its options that are numbers."""
    options = {}
    while match := _MAP_OPTION.match(line):
        if match[1]:
            options[match[1]] = [float(value) for value in match[2].split()]
        line = line[match.end() :]
    return line, options


def _with_map_options(part: Part) -> Part:
    if part.texture is None:
        return part
    _, options = _split_options(part.texture.info["file_path"])
    scale, offset = [*options.get("s", ()), 1, 1][:2], [*options.get("o", ()), 0, 0][:2]
    return replace(part, uv=np.multiply(np.asarray(part.uv), scale) + offset)
