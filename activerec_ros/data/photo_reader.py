"""Reads the shoots of one import alike, since depth and orientation belong to the camera."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.data.photo_orientation import Orientations
from activerec_ros.data.picture_files import (
    Header,
    brightest_word,
    camera_depth,
    read_header,
    read_picture,
    require_depth,
)


class PhotoReader:
    """Args:
    bits: how many of a 16-bit word the camera fills; None works that out.
    """

    def __init__(self, files: Iterable[Path], bits: int | None) -> None:
        self.headers: dict[Path, Header] = {}
        """Of the files that can be opened."""
        for path in files:
            with suppress(InputError):  # it is named when its shoot is read
                self.headers[path] = read_header(path)
        deep = [path for path, header in self.headers.items() if header.deep and not bits]
        self._brightest = {path: brightest_word(path) for path in deep}
        self._bits = bits or camera_depth(self._brightest.values())
        self._orientations = Orientations(self.headers, self._bits)

    def shoot(self, files: Sequence[Path]) -> Iterator[np.ndarray]:
        """RGB bytes."""
        for path in files:
            if path not in self.headers:
                read_header(path)  # raises the cause
        brightest = max(self._brightest.get(path, 0) for path in files)
        require_depth(brightest, self._bits, f"the shoot of {files[0]}")
        for path, tag in zip(files, self._orientations.of_shoot(files), strict=True):
            yield read_picture(path, self._bits, tag)
