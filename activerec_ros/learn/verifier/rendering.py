"""Renders groups of shots with their ground truth: whole pictures, or windows round a change."""

from functools import cache
from typing import Any

import numpy as np

from activerec_ros.core.placement import AMBIENT, DIFFUSE
from activerec_ros.learn.verifier.records import CAD, GROUP, SHOTS
from activerec_ros.learn.verifier.scenes import random_group
from activerec_ros.learn.verifier.shading import TRUTH_CHANNELS, measure, paint
from activerec_ros.learn.verifier.textures import textures

SIZE, WINDOW = 224, 64
Rendered = dict[str, np.ndarray]
"""Each array has a row for each shot."""
_PROBE, _FACES = 64, 5
_AT_A_CHANGE = 0.75
_textures = cache(textures)


def whole_pictures(seed: int) -> Rendered:
    """At half the size, for the segmenter."""
    group = random_group(np.random.default_rng(seed), far_shots=2)
    rendered, truth = _render(group, SIZE // 2, samples=2)
    shots = group["shots"]
    return rendered | {"mask": truth[..., 2] > 0, "azimuth": shots["azimuth"].copy()}


def windows(seed: int) -> Rendered:
    """For the tracer and the comparator, which so spend their time where it matters."""
    rng = np.random.default_rng(seed)
    while not _aim(rng, group := random_group(rng, far_shots=0)):
        pass
    rendered, truth = _render(group, WINDOW, samples=8)
    maps = np.concatenate([truth[..., :3], edges := _edges(truth)], axis=-1)
    cells = maps.reshape(SHOTS, WINDOW // 4, 2, WINDOW // 4, 2, -1).mean(axis=(2, 4))
    uncoloured = group["shots"]["tone"] < 0
    cells, lines = ((255 * x).astype(np.uint8) for x in (cells, edges.max(axis=-1)))
    shading = _shading(rng, group["shots"])
    return rendered | {"maps": cells, "lines": lines, "uncoloured": uncoloured, "shading": shading}


def _shading(rng: np.random.Generator, shots: np.ndarray) -> np.ndarray:
    """(SHOTS, _FACES) the log of the brightness of some faces that are turned to the camera."""
    normals = rng.normal(0, 0.7, (_FACES, 3)) - shots["forward"][0]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    lit = (shots["lamp"] @ normals.T).clip(0)
    room = shots["ambient"][:, 1:2] * (1 + 0.7 * shots["sky"] @ normals.T).clip(0.05)
    photographed = np.log(room + shots["lamp_colour"][:, 1:2] * lit) / 2.2
    rendered = shots["style"][:, None] == CAD
    return np.where(rendered, np.log(AMBIENT + DIFFUSE * lit), photographed).astype(np.float32)


def _scene(group: np.ndarray) -> tuple[Any, ...]:
    return *(np.ascontiguousarray(group[name][None]) for name in GROUP.names or ()), *_textures()


def _render(group: np.ndarray, size: int, samples: int) -> tuple[Rendered, np.ndarray]:
    scene, pictures = _scene(group), np.empty((SHOTS, size, size, 3), np.uint8)
    truth = np.empty((SHOTS, size // 2, size // 2, TRUTH_CHANNELS), np.float32)
    for shot in range(SHOTS):
        paint(scene, 0, shot, samples, pictures[shot])
        measure(scene, 0, shot, truth[shot])
    return {"pictures": pictures, "rendered": group["shots"]["style"] == CAD}, truth


def _aim(rng: np.random.Generator, group: np.ndarray) -> bool:
    """Narrows every camera to a window on the same spot. False if the change does not show."""
    truth, shots = np.empty((_PROBE, _PROBE, TRUTH_CHANNELS), np.float32), group["shots"]
    measure(_scene(group), 0, 0, truth)
    if rng.random() < _AT_A_CHANGE:
        weights = truth[..., 0].astype(float)
    else:
        weights = truth[..., 2] * (0.1 + _edges(truth).max(axis=-1).astype(float))
    if np.count_nonzero(weights) < 2:
        return False
    row, column = divmod(rng.choice(_PROBE**2, p=weights.ravel() / weights.sum()), _PROBE)
    x, y = (np.array([column, row]) + 0.5 + rng.normal(0, 1.8, 2)) / _PROBE - 0.5
    ray = shots["forward"][0] + x * shots["right"][0] + y * shots["down"][0]
    spot = shots["eye"][0] + truth[row, column, 3] * ray / np.linalg.norm(ray)
    forward = spot + rng.normal(0, 0.006, (SHOTS, 3)) - shots["eye"]
    shots["forward"] = forward / np.linalg.norm(forward, axis=1, keepdims=True)
    shots["right"] *= WINDOW / SIZE
    shots["down"] *= WINDOW / SIZE
    return True


def _edges(truth: np.ndarray) -> np.ndarray:
    """(..., H, W, 4) from 0 to 1: creases, outlines and the edges of print, in four directions."""
    side, (height, width) = truth.shape[-2], (-3, -2)
    padding = [(0, 0)] * (truth.ndim - 3) + [(1, 1), (1, 1), (0, 0)]
    padded, edges = np.pad(truth, padding, mode="edge"), []
    for down, across in [(0, 1), (1, 0), (1, 1), (1, -1)]:
        one, other = (
            np.roll(padded, (sign * down, sign * across), (height, width))[
                ..., 1 : side + 1, 1 : side + 1, :
            ]
            for sign in (1, -1)
        )
        change = np.abs(one - other)
        step = np.abs(one + other - 2 * truth)[..., 3]
        kinds = (
            1.6 * np.linalg.norm(change[..., 4:7], axis=-1),
            40 * step,
            1.5 * change[..., 7:].max(-1),
        )
        edges.append((np.max(kinds, axis=0) - 0.4).clip(0, 1))
    return np.stack(edges, axis=-1)
