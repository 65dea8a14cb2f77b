"""The tables that the ray tracer looks up: noise, printed marks and scratches."""

import string

import cv2
import numpy as np

TILES = 2048
"""Tile `n ^ 1` is tile `n` with one character or one shape changed."""
_CHARACTERS = list(string.ascii_uppercase + string.digits + "abdefghkmnrt+-")


def textures() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 1.5, (64, 64, 64)).astype(np.float32)
    tiles = np.concatenate([_pair_of_tiles(rng) for _ in range(TILES // 2)])
    scratches = np.zeros((1024, 1024), np.float32)
    for start in rng.uniform(0, 1024, (260, 2)):
        path = start + (rng.normal(0, 14, 2) + rng.normal(0, 3, (4, 2))).cumsum(axis=0)
        depth, width = rng.uniform(0.3, 1) * rng.choice([-0.8, 1]), int(rng.choice([1, 1, 2]))
        cv2.polylines(scratches, [path[: rng.integers(2, 5)].astype(np.int32)], False, depth, width)
    return noise, tiles, scratches


def _pair_of_tiles(rng: np.random.Generator) -> np.ndarray:
    tiles, kind = np.zeros((2, 64, 64), np.uint8), rng.random()
    if kind < 0.6:
        rows, length = int(rng.choice([1, 1, 1, 2, 4])), int(rng.integers(1, 7))
        text, font, weight = (
            rng.choice(_CHARACTERS, (rows, length)),
            rng.integers(4),
            rng.integers(2, 5),
        )
        for tile in tiles:
            page = np.zeros((40 * rows, 32 * length), np.uint8)
            for (row, column), character in np.ndenumerate(text):
                corner = 32 * column + 2, 40 * row + 32
                cv2.putText(page, str(character), corner, int(font), 1.2, 255, int(weight))
            tile[:] = cv2.resize(page, (64, 64), interpolation=cv2.INTER_AREA)
            text[rng.integers(rows), rng.integers(length)] = rng.choice(_CHARACTERS)
        return 255 - tiles if rng.random() < 0.2 else tiles
    for tile in tiles:
        corners = int(rng.choice([3, 4, 5, 6, 10, 32, 32]))
        turns = 2 * np.pi * (np.arange(corners) + rng.random()) / corners
        radii = 30 * np.where(np.arange(corners) % 2, 0.45 if corners == 10 else 1, 1)
        outline = [(32 + radii * [np.cos(turns), np.sin(turns)]).T.astype(np.int32)]
        if rng.random() < 0.7:
            cv2.fillPoly(tile, outline, 255)
        else:
            cv2.polylines(tile, outline, True, 255, int(rng.integers(4, 10)))
    return tiles
