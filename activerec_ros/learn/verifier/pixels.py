"""One pixel of a picture, or of its ground truth. Each function fills `out[n, :, row, column]`."""

import math
from typing import Any

from activerec_ros.learn.verifier.geometry import (
    FAR,
    ONE,
    ZERO,
    Vector,
    along,
    compiled,
    dot,
    trace,
    unit,
    vector,
)
from activerec_ros.learn.verifier.records import SHOTS
from activerec_ros.learn.verifier.shading import radiance, surface

CHANGED, RESHAPED, MASK, DISTANCE, NORMAL, COLOUR, TRUTH_CHANNELS = 0, 1, 2, 3, 4, 7, 10
"""Whether the other variant looks different there, and whether its shape does; the part's mask,
distance and normal; and the log of its colour."""
_SAMPLES = 6


@compiled
def _ray(shot: Any, x: Any, y: Any) -> Vector:
    return unit(along(along(vector(shot.forward), vector(shot.right), x), vector(shot.down), y))


@compiled
def paint(scene: Any, out: Any, n: int, row: int, column: int) -> None:
    """The radiance in red, green and blue."""
    shot, size, total = scene[5][n // SHOTS, n % SHOTS], out.shape[3], (ZERO, ZERO, ZERO)
    draw = scene[6][row & 63, column & 63, (int(shot.seed) + row // 64 * 4 + column // 64) & 63]
    for sample in range(_SAMPLES):
        x, y = column + (sample + 0.5) / _SAMPLES, row + (0.2 + 0.618 * sample) % 1
        ray = _ray(shot, x / size - 0.5, y / size - 0.5)
        u, v = (97 * draw) % 1 + sample / _SAMPLES, (1013 * draw + 0.618 * sample) % 1
        total = along(total, radiance(scene, n // SHOTS, shot, ray, u, v), ONE)
    for channel in range(3):
        out[n, channel, row, column] = total[channel] / _SAMPLES


@compiled
def _unlit(scene: Any, group: int, variant: int, eye: Vector, ray: Vector) -> Any:
    distance, hit = trace(scene[0][group, variant], scene[1][group, variant], eye, ray)
    if hit < 0:
        return distance, (ZERO, ZERO, ZERO), (ONE, ONE, ONE)
    normal, colour = surface(scene, group, variant, hit, along(eye, ray, distance))
    return distance, normal, colour


@compiled
def measure(scene: Any, out: Any, n: int, row: int, column: int) -> None:
    """TRUTH_CHANNELS values."""
    group, side = n // SHOTS, out.shape[3]
    shot, materials = scene[5][group, n % SHOTS], scene[3]
    eye, ray = vector(shot.eye), _ray(shot, (column + 0.5) / side - 0.5, (row + 0.5) / side - 0.5)
    distance, normal, colour = _unlit(scene, group, shot.variant, eye, ray)
    other_distance, other_normal, other_colour = _unlit(scene, group, 1 - shot.variant, eye, ray)
    least = 0.008 if dot(normal, other_normal) < 0.95 else 0.04  # a parallel shift hardly shows
    changed = reshaped = abs(distance - other_distance) > least
    if distance < FAR and materials[group, 0, 0].seed != materials[group, 1, 0].seed:
        changed = True  # another specimen of something grown differs everywhere
    for channel in range(3):
        out[n, NORMAL + channel, row, column] = normal[channel]
        out[n, COLOUR + channel, row, column] = math.log(colour[channel] + 0.02) * (shot.tone > 0)
        if abs(math.log((colour[channel] + 0.02) / (other_colour[channel] + 0.02))) > 0.4:
            changed = True
    out[n, CHANGED, row, column], out[n, RESHAPED, row, column] = changed, reshaped
    out[n, MASK, row, column] = distance < FAR and not shot.empty
    out[n, DISTANCE, row, column] = min(distance, 20)


@compiled
def draw_edges(truth: Any, out: Any, n: int, row: int, column: int) -> None:
    """From 0 to 1: creases, outlines and the edges of print, in four directions."""
    last = out.shape[3] - 1
    for direction in range(4):
        down, across = min(direction, 1), (1, 0, 1, -1)[direction]
        one = truth[n, :, min(row + down, last), min(max(column + across, 0), last)]
        other = truth[n, :, max(row - down, 0), min(max(column - across, 0), last)]
        bend = along(vector(one, NORMAL), vector(other, NORMAL), -ONE)
        step = one[DISTANCE] + other[DISTANCE] - 2 * truth[n, DISTANCE, row, column]
        strength = max(1.6 * math.sqrt(dot(bend, bend)), 40 * abs(step))
        for channel in range(COLOUR, COLOUR + 3):
            strength = max(strength, 1.5 * abs(one[channel] - other[channel]))
        out[n, direction, row, column] = min(max(strength - 0.4, 0), 1)
