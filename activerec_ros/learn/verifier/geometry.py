"""Rays against convex solids."""

import math
from typing import Any

import numpy as np
from numba import njit

from activerec_ros.learn.verifier.records import BOX, ELLIPSOID, ROUND

compiled = njit(fastmath=True, error_model="numpy", _nrt=False)
Vector = tuple[Any, Any, Any]
# Plain literals would turn the inner loops into double precision.
_CONSTANTS: Any = np.array([0, 1, 1e4, 1e-12], np.float32)
ZERO, ONE, FAR, TINY = _CONSTANTS


@compiled
def vector(array: Any, start: int = 0) -> Vector:
    return array[start], array[start + 1], array[start + 2]


@compiled
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def along(a: Vector, b: Vector, length: Any) -> Vector:
    return a[0] + length * b[0], a[1] + length * b[1], a[2] + length * b[2]


@compiled
def scaled(a: Vector, factor: Any) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@compiled
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@compiled
def single(a: Vector) -> Vector:
    return np.float32(a[0]), np.float32(a[1]), np.float32(a[2])


@compiled
def unit(a: Vector) -> Vector:
    b = single(a)
    return scaled(b, ONE / math.sqrt(dot(b, b) + TINY))


@compiled
def mixed(a: Vector, b: Vector, share: Any) -> Vector:
    return single(along(scaled(a, ONE - share), b, share))


@compiled
def to_local(frame: Any, a: Vector) -> Vector:
    """In the frame of a solid or a mark, which reaches from -1 to 1."""
    axes, half = frame.axes, frame.half
    x, y, z = dot(vector(axes, 0), a), dot(vector(axes, 3), a), dot(vector(axes, 6), a)
    return x / half[0], y / half[1], z / half[2]


@compiled
def _behind_plane(near: Any, far: Any, height: Any, slope: Any) -> tuple[Any, Any]:
    crossing = -height / (slope if slope != ZERO else TINY)
    return (max(near, crossing), far) if slope < ZERO else (near, min(far, crossing))


@compiled
def span(solid: Any, origin: Vector, direction: Vector) -> tuple[Any, Any]:
    """Where a ray enters and leaves a solid; the wrong way round if it misses."""
    offset = along(origin, vector(solid.centre), -ONE)
    closest = -dot(offset, direction)
    offset = along(offset, direction, closest)  # single precision needs a nearby origin
    if dot(offset, offset) > solid.bound:
        return FAR, -FAR
    o, d = to_local(solid, offset), to_local(solid, direction)
    near, far = _behind_plane(-FAR, FAR, o[2] - ONE, d[2])
    near, far = _behind_plane(near, far, -o[2] - ONE, -d[2])
    radius, growth = ONE + solid.taper * o[2], solid.taper * d[2]
    if solid.sides <= ELLIPSOID:
        a, b, c = dot(d, d), dot(o, d), dot(o, o) - ONE
        if solid.sides == ROUND:
            a -= d[2] * d[2] + growth * growth
            b -= o[2] * d[2] + radius * growth
            c += ONE - o[2] * o[2] - radius * radius
        square = b * b - a * c
        if square < ZERO:
            return FAR, -FAR
        one, other = (-b - math.sqrt(square)) / (a + TINY), (-b + math.sqrt(square)) / (a + TINY)
        if a >= ZERO or growth > ZERO:
            near = max(near, one)
        if a >= ZERO or growth < ZERO:
            far = min(far, other)
    else:
        x, y, cos, sin = ONE, ZERO, ZERO, ONE
        if solid.sides != BOX:
            turn = np.float32(2 * math.pi / solid.sides)
            cos, sin = math.cos(turn), math.sin(turn)
        for _ in range(solid.sides):
            height, slope = x * o[0] + y * o[1] - radius, x * d[0] + y * d[1] - growth
            near, far = _behind_plane(near, far, height, slope)
            x, y = x * cos - y * sin, x * sin + y * cos
    return near + closest, far + closest


@compiled
def nearest(
    solids: Any, first: int, end: int, origin: Vector, direction: Vector, start: Any
) -> Any:
    """The first distance from `start` on that lies inside one of these solids, and which."""
    best, which = FAR, -1
    for number in range(first, end):
        near, far = span(solids[number], origin, direction)
        if max(near, start) < min(far, best):
            best, which = max(near, start), number
    return best, which


@compiled
def trace(part: Any, solids: Any, origin: Vector, direction: Vector) -> tuple[Any, int]:
    """The distance to the part, and the solid whose surface is there; or FAR and -1."""
    origin, distance, surface, inside_a_cut = single(origin), ZERO, 0, True
    while inside_a_cut:
        entry, body = nearest(solids, 0, part.bodies, origin, direction, distance)
        if entry > distance:
            distance, surface = entry, body
        inside_a_cut = False
        for number in range(part.bodies, part.cuts if body >= 0 else 0):
            near, far = span(solids[number], origin, direction)
            if near <= distance < far:
                distance, surface, inside_a_cut = far, number, True
    entry, addition = nearest(solids, part.cuts, part.solids, origin, direction, ZERO)
    return (entry, addition) if entry < distance else (distance, surface)


@compiled
def _with_face(normal: Vector, solid: Any, face: Vector, height: Any, fillet: Any) -> Vector:
    half = solid.half
    slope = single((face[0] / half[0], face[1] / half[1], face[2] / half[2]))
    length = math.sqrt(dot(slope, slope) + TINY)
    return single(along(normal, slope, max(ONE + height / (length * fillet), TINY) / length))


@compiled
def normal_at(solid: Any, point: Vector, fillet: Any) -> Vector:
    """Faces within `fillet` of the point are blended, so that edges are shaded as if rounded."""
    q = single(to_local(solid, along(point, vector(solid.centre), -ONE)))
    radius, n = ONE + solid.taper * q[2], (ZERO, ZERO, ZERO)
    if solid.sides == ELLIPSOID:
        n = _with_face(n, solid, q, ZERO, fillet)
    else:
        n = _with_face(n, solid, (ZERO, ZERO, math.copysign(ONE, q[2])), abs(q[2]) - ONE, fillet)
        across = math.sqrt(q[0] * q[0] + q[1] * q[1] + TINY)
        for side in range(max(solid.sides, 1)):
            x, y = q[0] / across, q[1] / across
            if solid.sides != ROUND:
                turn = np.float32(2 * math.pi * side / solid.sides)
                x, y = math.cos(turn), math.sin(turn)
            n = _with_face(n, solid, (x, y, -solid.taper), x * q[0] + y * q[1] - radius, fillet)
    n, axes = unit(n), solid.axes
    return along(along(scaled(vector(axes, 0), n[0]), vector(axes, 3), n[1]), vector(axes, 6), n[2])
