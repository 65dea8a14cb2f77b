"""Random parts: machined, turned, printed or grown, with holes, pins, ribs and marks."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from activerec_ros.learn.verifier.geometry import normal_at, trace
from activerec_ros.learn.verifier.records import (
    ADDITION,
    BODY,
    BOX,
    CUT,
    ELLIPSOID,
    MARK,
    MATERIAL,
    MOST_MARKS,
    MOST_SOLIDS,
    PART,
    ROUND,
    SOLID,
)
from activerec_ros.learn.verifier.textures import TILES

Rng = np.random.Generator
UPRIGHT = np.eye(3)
DETAIL_SHAPES = [ROUND] * 5 + [BOX] * 4 + [3, 6, 6, ELLIPSOID]


@dataclass(frozen=True)
class Solid:
    centre: np.ndarray
    half: np.ndarray
    axes: np.ndarray
    sides: int = BOX
    role: int = BODY
    material: int = 0
    taper: float = 0.0

    def record(self) -> tuple[Any, ...]:
        corner = 2 if self.sides == 3 else 1.16 if self.sides > BOX else 1
        bound = (self.half**2).sum() * (corner * (1 + abs(self.taper))) ** 2
        return (
            self.sides,
            self.material,
            self.taper,
            bound,
            self.centre,
            self.half,
            self.axes.ravel(),
        )


@dataclass(frozen=True)
class Mark:
    centre: np.ndarray
    half: np.ndarray
    axes: np.ndarray
    tile: int
    colour: np.ndarray

    def record(self) -> tuple[Any, ...]:
        return self.tile, self.centre, self.half, self.colour, self.axes.ravel()


@dataclass
class Part:
    """It stands on z = 0."""

    bodies: list[Solid]
    materials: np.ndarray
    fillet: float
    plump: float = 0.0
    """How far a grown body's normals lean away from its middle, which hides its seams."""
    details: list[Solid] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)

    def records(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        solids = sorted((self.bodies + self.details)[:MOST_SOLIDS], key=lambda solid: solid.role)
        ends = np.bincount([solid.role for solid in solids], minlength=3).cumsum()
        marks = self.marks[:MOST_MARKS]
        return (
            np.array([(*ends, len(marks), self.fillet, self.plump)], PART),
            np.array([solid.record() for solid in solids], SOLID),
            np.array([mark.record() for mark in marks], MARK),
        )

    @property
    def height(self) -> float:
        return max(s.centre[2] + np.linalg.norm(s.axes[:, 2] * s.half) for s in self.bodies)

    def scaled(self, factor: float) -> "Part":
        def each(items: list[Any]) -> list[Any]:
            return [replace(i, centre=i.centre * factor, half=i.half * factor) for i in items]

        lists = {name: each(getattr(self, name)) for name in ("bodies", "details", "marks")}
        return replace(self, **lists)  # type: ignore[arg-type]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def pick(rng: Rng, options: list[Any]) -> Any:
    return options[rng.integers(len(options))]


def towards(azimuth: float, elevation: float) -> np.ndarray:
    flat = np.cos(elevation)
    return np.array([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)])


def facing(normal: np.ndarray) -> np.ndarray:
    """Axes as rows: across, up, and the normal."""
    x, y, z = normal
    flat = np.hypot(x, y)
    cos, sin = (x / flat, y / flat) if flat > 1e-3 else (1.0, 0.0)
    return np.array([[-sin, cos, 0], [-z * cos, -z * sin, flat], normal])


def random_colour(rng: Rng) -> np.ndarray:
    hue = np.exp(pick(rng, [0.04, 0.04, 0.4, 1.0, 1.4]) * rng.normal(size=3))
    return (log_uniform(rng, 0.04, 0.85) ** 0.85 * hue / hue.max()).clip(0.008)


def random_material(rng: Rng, textured: float) -> np.ndarray:
    """`textured` is the chance of grain, spots or blotches."""
    material = np.zeros((), MATERIAL)
    colour = second = random_colour(rng)
    if rng.random() < textured:
        shade = colour * np.exp(rng.normal(0, 0.5) + rng.normal(0, 0.4, 3))
        second = pick(rng, [random_colour(rng), shade, shade, colour * rng.uniform(0.15, 0.8)])
    stretch = pick(rng, [[1, 1, 1]] * 3 + [[1, 1, 0.12], [0.1, 0.1, 1], [0.12, 1, 1]])
    material["colour"], material["second"] = colour, second.clip(0.008, 0.9)
    material["frequency"] = log_uniform(rng, 1.5, 45) * np.array(stretch)
    material["seed"], material["sharpness"] = rng.uniform(0, 170), log_uniform(rng, 0.1, 2.5)
    material["threshold"] = pick(rng, [0, 0, rng.uniform(0.5, 2.4)])
    material["metal"] = (rng.random() < 0.3) * rng.uniform(0.5, 1)
    material["roughness"], material["gloss"] = rng.uniform(0.2, 0.75), rng.uniform(0, 0.07)
    material["bump"] = (rng.random() < 0.3 * textured) * rng.uniform(0, 0.15)
    material["ribs"] = (rng.random() < 0.04) * rng.uniform(100, 300)
    return material


def random_block(rng: Rng, low: float, high: float) -> Solid:
    half, sides = rng.uniform(low, high, 3), pick(rng, [BOX] * 6 + [ROUND] * 3 + [6, 8, 32, 32])
    if sides != BOX:
        half[1] = half[0]
    if rng.random() < 0.3:
        half[rng.integers(3) if sides == BOX else 2] = rng.uniform(0.012, 0.06)
    axes = facing(towards(rng.integers(4) * np.pi / 2, 0)) if rng.random() < 0.2 else UPRIGHT
    taper = (rng.random() < 0.12) * rng.uniform(-0.45, 0.3)
    return Solid(np.array([0, 0, np.abs(axes[:, 2]) @ half]), half, axes, sides, taper=taper)


def _machined(rng: Rng) -> list[Solid]:
    bodies = [random_block(rng, 0.12, 0.29)]
    for _ in range(rng.integers(5)):
        block, parent = random_block(rng, 0.04, pick(rng, [0.12, 0.28])), pick(rng, bodies)
        shift = rng.uniform(-1, 1, 3) * np.abs(parent.axes.T) @ parent.half * [1, 1, 0]
        centre = (parent.centre + shift).clip(-0.2, 0.2) * (rng.random() < 0.8)
        centre[2] = block.centre[2] + (rng.random() < 0.5) * rng.uniform(0, 1.8) * parent.centre[2]
        if rng.random() < 0.1:
            block = replace(block, axes=facing(towards(*rng.uniform(0, 6.3, 2))))
        bodies.append(replace(block, centre=centre, material=pick(rng, [0] * 14 + [1, 2])))
    return bodies


def _turned(rng: Rng) -> list[Solid]:
    """A stack on one axis, perhaps hollow, perhaps with a handle."""
    bodies: list[Solid] = []
    level, count = 0.0, int(rng.integers(1, 5))
    for _ in range(count):
        radius, half = rng.uniform(0.08, 0.3), rng.uniform(0.15, 0.4) / count
        sides, taper = (
            pick(rng, [ROUND] * 5 + [6, 32, ELLIPSOID]),
            pick(rng, [0, 0, rng.normal(0, 0.15)]),
        )
        size = np.array([radius, radius, half * (1.5 if sides == ELLIPSOID else 1)])
        centre = np.array([0, 0, level + size[2]])
        material = pick(rng, [0, 0, 0, 1]) if bodies else 0
        bodies.append(Solid(centre, size, UPRIGHT, sides, BODY, material, taper))
        level += 2 * half
    top = bodies[-1]
    if rng.random() < 0.2:
        centre, size = top.centre + (top.half[0] + 0.06) * UPRIGHT[0], np.array([0.12, 0.12, 0.02])
        ring = Solid(centre, size, facing(UPRIGHT[1]), ROUND)
        bodies += [ring, replace(ring, half=size * [0.5, 0.6, 2], role=CUT)]
    if rng.random() < 0.55:
        size = top.half * [*[rng.uniform(0.4, 0.93)] * 2, rng.uniform(0.8, 1.5)]
        bodies.append(
            replace(top, centre=top.centre + 0.6 * size * UPRIGHT[2], half=size, role=CUT)
        )
    return bodies


def _grown(rng: Rng, plump: bool) -> list[Solid]:
    """A lump like a fruit or a stone if it is `plump`, and otherwise a figure with limbs."""
    radius, bodies = rng.uniform(0.2, 0.3), []
    for number in range(rng.integers(3, 8)):
        half = radius * (rng.uniform(0.82, 1.08, 3) if plump else rng.uniform(0.2, 0.9, 3))
        centre = [0, 0, radius] + (number > 0) * radius * rng.normal(0, 0.09 if plump else 0.4, 3)
        axes = facing(towards(*rng.uniform(0, 6.3, 2)))
        material = 0 if plump else pick(rng, [0, 0, 0, 1])
        bodies.append(Solid(centre, half, axes, ELLIPSOID, material=material))
    return bodies


def spot_on(rng: Rng, part: Part, eye: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """A point of the surface that can be seen from about that direction, and axes there."""
    (record,), solids, _ = part.records()
    for _ in range(8):
        way = -(eye + rng.normal(0, 0.45, 3) * [1, 1, 0.5])
        way = (way / np.linalg.norm(way)).astype(np.float32)
        aim = rng.normal([0, 0, part.height / 2], 0.11)
        origin = (aim - 2 * way).astype(np.float32)
        distance, hit = trace(record, solids, tuple(origin), tuple(way))
        if hit >= 0:
            point = origin + np.float32(distance) * way
            normal = np.array(normal_at(solids[hit], tuple(point), np.float32(1e-3)))
            return point.astype(float), facing(normal * -np.sign(normal @ way))
    return None


def grid_offsets(shape: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """(columns * rows, 2) places, centred on zero."""
    return (np.argwhere(np.ones(shape)) - (shape - 1) / 2) * pitch


def random_feature(rng: Rng, point: np.ndarray, axes: np.ndarray) -> list[Solid]:
    """One hole or boss, a row or a grid of them, or a pocket with pins in it."""
    sides, kind, material = pick(rng, DETAIL_SHAPES), rng.random(), pick(rng, [0] * 6 + [1, 2])
    across = log_uniform(rng, 0.012, 0.1 if kind < 0.55 else 0.04)
    up = log_uniform(rng, 0.012, 0.1) if sides == BOX and rng.random() < 0.7 else across
    role = CUT if rng.random() < 0.62 else ADDITION
    depth = log_uniform(rng, 0.025, 0.16) if role == CUT else log_uniform(rng, 0.02, 0.08)
    first = Solid(point, np.array([across, up, depth]), axes, sides, role, material * (role != CUT))
    if kind < 0.43:
        return [first]
    if kind < 0.55:  # a counterbore, a keyway or a hollow boss
        half = first.half * pick(rng, [[0.6, 0.6, 1.8], [1.5, 1.5, 0.3], [0.3, 1.4, 1]])
        other = replace(first, half=half, role=CUT, sides=pick(rng, [sides, BOX]))
        return [replace(first, role=BODY) if role == ADDITION else first, other]
    pocket = kind > 0.74
    if pocket:
        across = rng.uniform(0.009, 0.02)
        up, depth = across * pick(rng, [1, 1, 1, 2]), rng.uniform(0.035, 0.09)
    columns, rows = int(rng.integers(2, 5)), pick(rng, [1, 2, 2] if up < 0.035 else [1])
    pitch = np.array([across, up]) * 2 + rng.uniform(0.018, 0.05)
    offsets = grid_offsets(np.array([columns, rows]), pitch)
    solids = []
    if pocket:
        half = np.array([*(pitch * [columns, rows] / 2 + rng.uniform(0.005, 0.03)), depth])
        solids.append(Solid(point, half, axes, pick(rng, [BOX, BOX, BOX, ROUND]), CUT))
        half = np.array([across, up, depth * rng.uniform(0.5, 1.05)])
        first = Solid(point - depth * axes[2], half, axes, sides, ADDITION, material)
    return solids + [replace(first, centre=first.centre + o @ axes[:2]) for o in offsets]


def random_mark(rng: Rng, point: np.ndarray, axes: np.ndarray, ground: np.ndarray) -> Mark:
    across = log_uniform(rng, 0.025, 0.24)
    half = np.array([across, max(across * rng.uniform(0.3, 1.1), 0.025), 0.02 + across / 2])
    ink = np.full(3, 0.8 if ground.max() < 0.22 else 0.02)
    colour = pick(rng, [ink, random_colour(rng)])
    return Mark(point, half, axes, int(rng.integers(TILES)), colour)


def random_part(rng: Rng, eye: np.ndarray) -> Part:
    kind = pick(rng, ["machined"] * 13 + ["turned"] * 4 + ["plump"] * 3 + ["figure"])
    grown = kind in ("plump", "figure")
    materials = np.array([random_material(rng, 0.9 if kind == "plump" else 0.12) for _ in range(3)])
    bodies = _grown(rng, kind == "plump") if grown else (_machined, _turned)[kind == "turned"](rng)
    part = Part(bodies, materials, pick(rng, [0.001, log_uniform(rng, 0.002, 0.04)]))
    features, marks = int(rng.integers(1, 4)), pick(rng, [0] * 9 + [1, 1, 2, rng.integers(3, 9)])
    if kind == "plump":
        part.plump, materials["metal"], features, marks = rng.uniform(0.7, 1), 0, 0, marks // 3
        for _ in range(rng.integers(4)):  # dimples, stalks and blemishes
            if spot := spot_on(rng, part, eye):
                size = rng.uniform(0.02, 0.08) * np.array([1, 1, 0.6])
                dimple = Solid(spot[0], size, spot[1], ELLIPSOID, CUT, pick(rng, [0, 1]))
                stalk = Solid(spot[0], np.array([0.008, 0.008, 0.08]), spot[1], ROUND, ADDITION, 2)
                part.details += pick(rng, [[dimple], [dimple], [dimple, stalk], [stalk]])
    for _ in range(features):
        if spot := spot_on(rng, part, eye):
            part.details += random_feature(rng, *spot)
    for _ in range(marks):
        if spot := spot_on(rng, part, eye):
            part.marks.append(random_mark(rng, *spot, materials[0]["colour"]))
    return part
