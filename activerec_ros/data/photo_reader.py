"""Reads the shoots of one import alike, since depth and orientation belong to the camera."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.preprocess import preprocess
from activerec_ros.core.rig import Crop
from activerec_ros.data.photo_orientation import Orientations
from activerec_ros.data.picture_files import (
    Header,
    brightest_word,
    camera_depth,
    read_header,
    read_picture,
    require_depth,
)

_THREADS = 4
"""Decoding lets other threads run. Each holds a whole photograph in memory."""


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
        unknown = {} if bits else self.headers
        self._brightest = {path: brightest_word(path, header) for path, header in unknown.items()}
        self._bits = bits or camera_depth(self._brightest.values())
        self._orientations = Orientations(self.headers, self._bits)

    def shoot(self, files: Sequence[Path], size: int, crop: Crop) -> list[np.ndarray | InputError]:
        """For each file its picture, or why it has none. A doubt about all of them is raised."""
        brightest = max(self._brightest.get(path, 0) for path in files)
        require_depth(brightest, self._bits, f"the shoot of {files[0]}")

        tags = self._orientations.of_shoot([path for path in files if path in self.headers])

        def read(path: Path) -> np.ndarray | InputError:
            try:
                frame = read_picture(path, self._bits, tags.get(path), wanted=size / crop.side)
                return preprocess(frame, size, crop)
            except InputError as error:
                return error

        with ThreadPoolExecutor(_THREADS) as pool:
            return list(pool.map(read, files))
