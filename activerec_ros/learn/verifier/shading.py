"""The colour and the ground truth of one pixel: a lamp, a room, one bounce, and wear."""

import math
from typing import Any

import numpy as np

from activerec_ros.core.placement import AMBIENT, DIFFUSE
from activerec_ros.learn.verifier.geometry import (
    FAR,
    ONE,
    ZERO,
    Vector,
    along,
    compiled,
    dot,
    mixed,
    nearest,
    normal_at,
    scaled,
    single,
    times,
    to_local,
    trace,
    unit,
    vector,
)
from activerec_ros.learn.verifier.records import BENCH, CAD, CLUTTER, ON_TABLE, TABLE

HEADROOM = 2.0
"""The radiance that is stored as white, so that a picture can still be darkened."""
TRUTH_CHANNELS = 10
_WHITE, _UP = (ONE, ONE, ONE), (ZERO, ZERO, ONE)


@compiled
def _noise(table: Any, point: Vector, seed: Any) -> Any:
    """Smooth, with a standard deviation near 1 and features about 1 across."""
    x, y, z = single((point[0] + seed + 512, point[1] + 0.37 * seed + 512, point[2] + 512))
    i, j, k, total = int(x), int(y), int(z), ZERO
    u, v, w = single((x - i, y - j, z - k))
    u, v, w = single((u * u * (3 - 2 * u), v * v * (3 - 2 * v), w * w * (3 - 2 * w)))
    for a in range(2):
        for b in range(2):
            for c in range(2):
                weight = (u if a else ONE - u) * (v if b else ONE - v) * (w if c else ONE - w)
                total += weight * table[(i + a) & 63, (j + b) & 63, (k + c) & 63]
    return total


@compiled
def _texture(material: Any, point: Vector, noise: Any, seed: Any) -> Vector:
    if vector(material.colour) == vector(material.second):
        return vector(material.colour)
    slanted = point[0] * 0.8 + point[1] * 0.6, point[1] * 0.8 - point[0] * 0.6, point[2]
    q = times(single(slanted), vector(material.frequency))
    level = _noise(noise, q, seed) + 0.45 * _noise(noise, scaled((q[1], q[0], q[2]), 2.7), seed)
    level += 0.25 * _noise(noise, scaled(q, 6.1), seed)
    share = min(max(0.5 + material.sharpness * (level - material.threshold), 0), 1)
    return mixed(vector(material.colour), vector(material.second), share)


@compiled
def _surface(scene: Any, group: int, variant: int, hit: int, point: Vector) -> Any:
    """The normal and unworn colour of the part."""
    parts, solids, marks, materials, _, _, noise, tiles, _ = scene
    part, solid = parts[group, variant], solids[group, variant, hit]
    material = materials[group, variant, solid.material]
    normal = normal_at(solid, point, part.fillet)
    if part.bodies <= hit < part.cuts:
        normal = scaled(normal, -ONE)
    if hit < part.cuts and part.plump > 0:
        outwards = unit(along(point, vector(solids[group, variant, 0].centre), -ONE))
        normal = unit(mixed(normal, outwards, part.plump * (1.0 if hit < part.bodies else 0.6)))
    colour = _texture(material, point, noise, material.seed)
    for number in range(part.marks):
        mark = marks[group, variant, number]
        x, y, z = to_local(mark, along(point, vector(mark.centre), -ONE))
        if max(abs(x), abs(y), abs(z)) < 1 and dot(normal, vector(mark.axes, 6)) > 0.25:
            ink = tiles[mark.tile, int(31.99 * (1 - y)), int(31.99 * (1 + x))] / 255
            colour = mixed(colour, vector(mark.colour), ink)
    return normal, colour


@compiled
def _worn(scene: Any, shot: Any, material: Any, point: Vector, normal: Vector) -> Any:
    """A factor for the colour, and the normal with the material's relief."""
    noise, scratches = scene[6], scene[8]
    u, v = dot(point, vector(shot.scratch_u)), dot(point, vector(shot.scratch_v))
    scratch = scratches[int(u + 4096 + shot.seed) & 1023, int(v + 4096 + 7 * shot.seed) & 1023]
    smudge = _noise(noise, scaled(point, 1 / shot.smudge_size), shot.seed) if shot.smudges else 0
    if material.bump > 0:
        q = times(scaled(point, 3 * ONE), vector(material.frequency))
        relief = single((_noise(noise, q, 3.0), _noise(noise, q, 17.0), _noise(noise, q, 41.0)))
        normal = unit(along(normal, relief, material.bump))
    if material.ribs > 0 and abs(normal[2]) < 0.7:
        normal = unit(along(normal, _UP, 0.6 * math.sin(material.ribs * point[2])))
    return max(shot.tone + shot.smudges * smudge + shot.scratches * scratch, 0.15), normal


@compiled
def _surroundings(scene: Any, group: int, shot: Any, ray: Vector) -> Any:
    """The distance, normal and colour of the table, the bench, the wall or the clutter."""
    materials, clutter, noise, eye = scene[3][group, 0], scene[4][group], scene[6], vector(shot.eye)
    distance = np.float32(min(-eye[2] / min(ray[2], -1e-4), 9.0))
    point = along(eye, ray, distance)
    x, y, _ = along(point, vector(shot.table_centre), -ONE)
    on_table = x * x + y * y < shot.table_radius**2
    colour = _texture(materials[TABLE if on_table else BENCH], point, noise, shot.seed)
    cos, sin = math.cos(shot.azimuth), math.sin(shot.azimuth)
    beside = x * math.cos(shot.seed) + y * math.sin(shot.seed)
    if on_table and abs(beside) < 0.02 * shot.table_radius and x * x + y * y > 0.02:
        colour = scaled(colour, np.float32(0.3 if materials[TABLE].ribs > 0 else 1.0))
    # Clutter stays behind the part, wherever the table has turned to.
    origin = single((cos * eye[0] + sin * eye[1], cos * eye[1] - sin * eye[0], eye[2]))
    origin = along(origin, (ZERO, ONE, ZERO), shot.clutter_shift)
    way = single((cos * ray[0] + sin * ray[1], cos * ray[1] - sin * ray[0], ray[2]))
    entry, hit = nearest(clutter, 0, CLUTTER, origin, way, ZERO)
    if entry >= distance:
        return distance, _UP, colour
    point = along(origin, way, entry)
    n = normal_at(clutter[hit], point, np.float32(0.003))
    colour = _texture(materials[clutter[hit].material], point, noise, ZERO)
    return entry, single((cos * n[0] - sin * n[1], sin * n[0] + cos * n[1], n[2])), colour


@compiled
def _on_sphere(u: Any, v: Any) -> Vector:
    z, turn = np.float32(2 * (u - math.floor(u)) - 1), np.float32(2 * math.pi * v)
    radius = math.sqrt(max(ONE - z * z, ZERO))
    return radius * math.cos(turn), radius * math.sin(turn), z


@compiled
def _ray(shot: Any, x: Any, y: Any) -> Vector:
    return unit(along(along(vector(shot.forward), vector(shot.right), x), vector(shot.down), y))


@compiled
def _radiance(scene: Any, group: int, shot: Any, ray: Vector, u: Any, v: Any) -> Vector:
    """`u` and `v` are random numbers, for the soft shadow and the bounce."""
    part, solids = scene[0][group, shot.variant], scene[1][group, shot.variant]
    eye, lamp, ambient = vector(shot.eye), vector(shot.lamp), vector(shot.ambient)
    distance, hit = trace(part, solids, eye, ray)
    metal, roughness, gloss, on_part = ZERO, ONE, ZERO, hit >= 0 and not shot.empty
    if on_part:
        point = along(eye, ray, distance)
        material = scene[3][group, shot.variant, solids[hit].material]
        normal, colour = _surface(scene, group, shot.variant, hit, point)
        if shot.style == CAD:  # such renderers shade the stored values, and cast no shadows
            shade = AMBIENT + DIFFUSE * max(dot(normal, lamp), 0)
            grey = scaled(vector(shot.backdrop), 0.8)
            return single(
                scaled(grey if shot.tone < 0 else colour, (shade * abs(shot.tone)) ** 2.2)
            )
        wear, normal = _worn(scene, shot, material, point, normal)
        colour = single(scaled(colour, wear))
        metal, roughness, gloss = material.metal, material.roughness, material.gloss
    elif shot.style == ON_TABLE:
        distance, normal, colour = _surroundings(scene, group, shot, ray)
    else:
        return vector(shot.backdrop)
    point = along(along(eye, ray, distance - 0.002), normal, 0.002)
    jitter, light = _on_sphere(u, v), (ZERO, ZERO, ZERO)
    to_lamp = unit(along(lamp, _on_sphere(u + 0.5, v + 0.3), shot.softness))
    facing, tint = dot(normal, to_lamp), mixed(scaled(_WHITE, gloss), colour, metal)
    if facing > 0 and (shot.empty or trace(part, solids, point, to_lamp)[1] < 0):
        width = (roughness * roughness + 0.3 * shot.softness) ** 2
        peak = dot(normal, unit(along(lamp, ray, -ONE))) ** 2 * (width - 1) + 1
        shine = min(width / (4 * peak * peak * max(-dot(normal, ray), 0.3)), 12.0)
        reflected = along(scaled(colour, (1 - metal) * facing), tint, shine * min(3 * facing, 1))
        light = single(times(reflected, vector(shot.lamp_colour)))
    way = unit(along(normal, jitter, 0.98))
    if 7 * v - math.floor(7 * v) < metal:
        way = unit(along(along(ray, normal, -2 * dot(ray, normal)), jitter, 1.5 * roughness**2))
        way = unit(along(way, normal, max(0.1 - dot(way, normal), 0)))
    room = 1 + dot(way, vector(shot.sky)) + shot.patchy * _noise(scene[6], scaled(way, 2.0), 5.0)
    incoming = single(scaled(ambient, max(room, 0.05)))
    glow = along(ambient, vector(shot.lamp_colour), 0.4)
    if way[2] < 0 and shot.style == ON_TABLE:
        incoming = single(times(glow, vector(scene[3][group, 0, TABLE].colour)))
    distance, hit = trace(part, solids, point, way)
    if hit >= 0 and not shot.empty:  # narrow gaps get less of the bounced light
        own = vector(scene[3][group, shot.variant, solids[hit].material].colour)
        incoming = single(scaled(times(glow, own), shot.bounce * min(0.2 + 5 * distance, 1)))
    sheen = along(colour, _WHITE, gloss * (1 - metal) * (0.5 + 6 * (1 + dot(normal, ray)) ** 4))
    return single(along(light, times(sheen, incoming), ONE))


@compiled
def paint(scene: Any, group: int, number: int, samples: int, picture: Any) -> None:
    shot, size = scene[5][group, number], len(picture)
    for row, column in np.ndindex(size, size):
        u, v, total = np.random.random(), np.random.random(), (ZERO, ZERO, ZERO)
        for sample in range(samples):
            x, y = column + (sample + 0.5) / samples, row + (0.2 + 0.618 * sample) % 1
            ray, turn = _ray(shot, x / size - 0.5, y / size - 0.5), (v + 0.618 * sample) % 1
            total = along(
                total, _radiance(scene, group, shot, ray, u + sample / samples, turn), ONE
            )
        for channel in range(3):
            level = min(max(float(total[channel]) / (samples * HEADROOM), 0.0), 1.0)
            picture[row, column, channel] = int(255 * level ** (1 / 2.2) + 0.5)


@compiled
def _unlit(scene: Any, group: int, variant: int, eye: Vector, ray: Vector) -> Any:
    distance, hit = trace(scene[0][group, variant], scene[1][group, variant], eye, ray)
    if hit < 0:
        return distance, (ZERO, ZERO, ZERO), _WHITE
    normal, colour = _surface(scene, group, variant, hit, along(eye, ray, distance))
    return distance, normal, colour


@compiled
def measure(scene: Any, group: int, number: int, truth: Any) -> None:
    """For each pixel: whether the other variant looks different there, and whether its shape does;
    the part's mask; the distance to the nearer variant; the normal; the log of the colour."""
    shot, side = scene[5][group, number], len(truth)
    for row, column in np.ndindex(side, side):
        out, eye = truth[row, column], vector(shot.eye)
        ray = _ray(shot, (column + 0.5) / side - 0.5, (row + 0.5) / side - 0.5)
        distance, normal, colour = _unlit(scene, group, shot.variant, eye, ray)
        other_distance, other_normal, other_colour = _unlit(
            scene, group, 1 - shot.variant, eye, ray
        )
        least = 0.008 if dot(normal, other_normal) < 0.95 else 0.04  # a parallel shift hardly shows
        out[0] = out[1] = abs(distance - other_distance) > least
        out[2], out[3] = distance < FAR and not shot.empty, min(distance, other_distance, 20)
        for channel in range(3):
            out[4 + channel] = normal[channel]
            out[7 + channel] = math.log(colour[channel] + 0.02) * (shot.tone > 0)
            if abs(math.log((colour[channel] + 0.02) / (other_colour[channel] + 0.02))) > 0.4:
                out[0] = 1
