"""Decides which way up photographs are, where their orientation tags disagree.

A phone sets the tag by gravity, so on a stand that points down it flips while the pixels stay.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.preprocess import preprocess
from activerec_ros.data.picture_files import Header, read_picture, turn

log = logging.getLogger(__name__)
_THUMBNAIL, _COMPARED = 32, 12
_CLEARLY_BETTER, _NOISE = 0.5, 2.0
"""A reading is clear if its error, with noise added, is under this share of the other's."""


class Orientations:
    """Args:
    headers: of every photograph of one import.
    """

    def __init__(self, headers: dict[Path, Header], bits: int) -> None:
        self._headers = headers
        self._alike: dict[Header, list[Path]] = defaultdict(list)
        for path, header in headers.items():
            self._alike[header].append(path)
        self._thumbnail: Callable[[Path], np.ndarray] = cache(
            lambda path: preprocess(read_picture(path, bits, 1, wanted=_THUMBNAIL), _THUMBNAIL)
        )

    def of_shoot(self, files: Sequence[Path]) -> dict[Path, int]:
        """The tag to follow for each file."""
        groups = defaultdict(list)
        for path in files:
            groups[self._headers[path]].append(path)
        tags: dict[Path, int] = {}
        by_shape: dict[tuple[int, ...], list[Path]] = defaultdict(list)
        for header, paths in groups.items():
            tag = self._tag(header, groups)
            tags |= dict.fromkeys(paths, tag)
            by_shape[header.shape[::-1] if tag > 4 else header.shape] += paths
        shapes = sorted(by_shape, key=lambda shape: len(by_shape[shape]))
        if len(shapes) == 2 and shapes[0] == shapes[1][::-1]:
            raise InputError(
                f"{by_shape[shapes[0]][0]} lies on its side, unlike the rest of its shoot: turn it "
                "upright"
            )
        return tags

    def _tag(self, own: Header, shoot: dict[Header, list[Path]]) -> int:
        """Compares pictures with those of the same shape under the usual tag."""
        mixed = sum(header.shape == own.shape for header in shoot) > 1
        pool = shoot if mixed else self._alike
        usual = max((h for h in pool if h.shape == own.shape), key=lambda h: len(self._alike[h]))
        if usual.orientation == own.orientation:
            return own.orientation
        scene, odd = turn(self._scene(pool[usual]), usual.orientation), self._scene(shoot[own])
        as_usual, as_tagged = (
            np.abs(turn(odd, header.orientation) - scene).mean() + _NOISE for header in (usual, own)
        )
        if as_tagged < _CLEARLY_BETTER * as_usual:
            return own.orientation
        # A fixed camera cannot change from landscape to portrait.
        sideways = (own.orientation > 4) != (usual.orientation > 4) and len({*own.shape}) > 1
        if as_usual < _CLEARLY_BETTER * as_tagged or (mixed and sideways):
            log.info(
                "The orientation tag flipped in %d pictures, such as %s: it is ignored.",
                *(len(shoot[own]), shoot[own][0]),
            )
            return usual.orientation
        if mixed:
            raise InputError(
                f"{shoot[own][0]} has another orientation tag than {pool[usual][0]}, and the "
                "pictures do not show which is right: give the whole shoot one tag"
            )
        return own.orientation

    def _scene(self, paths: list[Path]) -> np.ndarray:
        """What stays the same while the part turns, as the sensor saw it."""
        thumbnails = []
        for path in paths[:: -(-len(paths) // _COMPARED)]:
            with suppress(InputError):  # it is named when its own shoot is read
                thumbnails.append(self._thumbnail(path))
        return np.median(thumbnails or [self._thumbnail(paths[0])], axis=0)
