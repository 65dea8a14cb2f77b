"""Ways in which another part may differ from a given one."""

from dataclasses import replace

import numpy as np

from activerec_ros.learn.verifier.bodies import (
    DETAIL_SHAPES,
    Part,
    Rng,
    Solid,
    grid_offsets,
    log_uniform,
    pick,
    random_colour,
    random_feature,
    random_mark,
    spot_on,
)
from activerec_ros.learn.verifier.records import ADDITION, BOX, CUT, ROUND

_FAINT = 0.55
"""The share of pairs with one of the faintest common differences: a hole or boss of two sizes or
shapes, or two patterns of ribs or pins."""
_LEAST_FACING = 0.35
"""A cosine. A faint difference that is seen more aslant teaches only noise."""
_ROOM = 0.2
"""Other details are mostly cleared so far from it, since they would hide it."""


def pair_of_variants(rng: Rng, original: Part, eye: np.ndarray) -> list[Part]:
    for _ in range(4 if rng.random() < _FAINT and not original.plump else 0):
        if (spot := spot_on(rng, original, eye)) and spot[1][2] @ eye > _LEAST_FACING:
            pair = pick(rng, [_two_sizes, _two_shapes, _two_patterns])(rng, *spot)
            room = pick(rng, [0, _ROOM, _ROOM, _ROOM])
            kept = [d for d in original.details if np.linalg.norm(d.centre - spot[0]) > room]
            return [replace(original, details=kept + details) for details in pair]
    return [original, _variant_of(rng, original, eye)]


def _two_sizes(rng: Rng, point: np.ndarray, axes: np.ndarray) -> list[list[Solid]]:
    """In a short row of holes or bosses, one or all are wider, longer or counterbored."""
    radius, role = log_uniform(rng, 0.018, 0.055), pick(rng, [CUT, CUT, CUT, ADDITION])
    half = np.array([radius, radius, rng.uniform(0.04, 0.2 if role == CUT else 0.06)])
    sides, factor = pick(rng, [ROUND] * 5 + [BOX, BOX, 6]), rng.uniform(1.3, 2.1)
    pitch, axes = 2 * factor * radius + rng.uniform(0.01, 0.08), pick(rng, [axes, axes[[1, 0, 2]]])
    offsets = grid_offsets(np.array([pick(rng, [1, 1, 2, 2, 3]), 1]), np.array([pitch, 0]))
    row = [Solid(point + o @ axes[:2], half, axes, sides, role) for o in rng.permutation(offsets)]
    changed = pick(rng, [1, 1, len(row)])
    larger = half * [factor, 1 if sides == BOX and rng.random() < 0.7 else factor, 1]
    if stepped := rng.random() < 0.35:
        larger[2] *= rng.uniform(0.2, 0.5)
    others = row if stepped else row[changed:]
    return [row, others + [replace(solid, half=larger) for solid in row[:changed]]]


def _two_shapes(rng: Rng, point: np.ndarray, axes: np.ndarray) -> list[list[Solid]]:
    radius, role = rng.uniform(0.035, 0.09), pick(rng, [CUT, CUT, CUT, ADDITION])
    depth, pair = rng.uniform(0.03, 0.12 if role == CUT else 0.06), []
    for sides in rng.choice([ROUND, 6, BOX, 5, 8], 2, replace=False, p=[0.45, 0.3, 0.1, 0.1, 0.05]):
        across = radius * rng.uniform(0.93, 1.07)
        pair.append([Solid(point, np.array([across, across, depth]), axes, sides, role)])
    return pair


def _two_patterns(rng: Rng, point: np.ndarray, axes: np.ndarray) -> list[list[Solid]]:
    """Ribs or pins of the body's own material, on its face or in a pocket; some are missing."""
    ribs, across = rng.random() < 0.5, rng.uniform(0.01, 0.025)
    half = np.array([across, rng.uniform(0.035, 0.1) if ribs else across, rng.uniform(0.025, 0.07)])
    shape = np.array([rng.integers(2, 5), 1 if ribs else rng.integers(1, 3)])
    pitch = 2 * half[:2] + rng.uniform(0.02, 0.06)
    offsets = grid_offsets(shape, pitch)
    axes, pocket = pick(rng, [axes, axes[[1, 0, 2]]]), []
    if rng.random() < (0.25 if ribs else 0.7):
        size = np.array([*(pitch * shape / 2 + 0.01), half[2] * rng.uniform(1, 1.5)])
        pocket = [Solid(point, size, axes, pick(rng, [BOX, BOX, ROUND]), CUT)]
        point = point - size[2] * axes[2]
    sides = BOX if ribs else pick(rng, [ROUND, ROUND, BOX])
    solids = [Solid(point + o @ axes[:2], half, axes, sides, ADDITION) for o in offsets]
    solids = [solids[number] for number in rng.permutation(len(solids))]
    most = max(len(solids) - pick(rng, [0, 0, 1, 2]), 1)
    fewest = max(most - pick(rng, [1, 1, 1, 2, 8]), 0)
    return [pocket + solids[:most], pocket + solids[:fewest]]


def _variant_of(rng: Rng, original: Part, eye: np.ndarray) -> Part:
    part = original.scaled(1.0)
    part.materials, chance = original.materials.copy(), rng.random()
    if part.plump and chance < 0.7:
        _another_lump(rng, part)
    elif chance < 0.06:
        _recolour(rng, part)
    elif chance < 0.13:
        _change_body(rng, part)
    elif chance < 0.3 or not part.details:
        _add_something(rng, part, eye)
    elif part.marks and rng.random() < 0.5:
        _change_mark(rng, part)
    else:
        _change_detail(rng, part)
    return part


def _another_lump(rng: Rng, part: Part) -> None:
    """Of the same kind, as two apples or two stones are."""
    spread = rng.uniform(0.01, 0.06)
    part.bodies = [replace(b, half=b.half * rng.normal(1, spread, 3)) for b in part.bodies]
    part.details = [detail for detail in part.details if rng.random() < 0.6]
    part.materials["seed"] = rng.uniform(0, 170)


def _recolour(rng: Rng, part: Part) -> None:
    """By more than a change of lamp or exposure could."""
    material = part.materials[pick(rng, part.bodies + part.details[:2]).material]
    while True:
        colour = random_colour(rng)
        change = np.log((colour + 0.02) / (material["colour"] + 0.02))
        if np.ptp(change) > 0.9 or abs(change.mean()) > 1.3:
            material["second"] = (material["second"] * colour / material["colour"]).clip(0, 0.9)
            material["colour"] = colour
            return


def _change_body(rng: Rng, part: Part) -> None:
    number, how = int(rng.integers(len(part.bodies))), rng.random()
    body, axis = part.bodies[number], np.eye(3)[rng.integers(3)]
    change = rng.uniform(0.025, 0.08) * pick(rng, [-1, 1])
    if number and how < 0.3:
        del part.bodies[number]
    elif number and how < 0.55:
        part.bodies[number] = replace(body, centre=body.centre + 1.5 * change * axis)
    else:
        part.bodies[number] = replace(body, half=(body.half + change * axis).clip(0.01))


def _add_something(rng: Rng, part: Part, eye: np.ndarray) -> None:
    if spot := spot_on(rng, part, eye):
        if rng.random() < 0.2:
            part.marks.insert(0, random_mark(rng, *spot, part.materials[0]["colour"]))
        else:
            part.details.append(random_feature(rng, *spot)[0])


def _change_mark(rng: Rng, part: Part) -> None:
    mark = part.marks.pop(number := int(rng.integers(len(part.marks))))
    options = [replace(mark, tile=mark.tile ^ 1)] * 3 + [replace(mark, colour=random_colour(rng))]
    if rng.random() < 0.8:
        part.marks.insert(number, pick(rng, options))


def _change_detail(rng: Rng, part: Part) -> None:
    number, how = int(rng.integers(len(part.details))), rng.random()
    detail = part.details[number]
    wide = detail.half[:2].min() > 0.025
    if how < 0.4 and wide:
        sides = pick(rng, [s for s in DETAIL_SHAPES if max(s, 1) != max(detail.sides, 1)])
        part.details[number] = replace(detail, sides=sides)
    elif 0.4 < how < 0.52:
        factor = rng.uniform(1.25 if wide else 1.6, 2) ** pick(rng, [-1, 1])
        stretch = pick(rng, [[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 1, 0]])
        part.details[number] = replace(detail, half=detail.half * factor ** np.array(stretch))
    elif 0.52 < how < 0.64:
        shift = rng.uniform(0.025, 0.08) * pick(rng, [-1, 1]) * detail.axes[rng.integers(2)]
        part.details[number] = replace(detail, centre=detail.centre + shift)
    else:
        del part.details[number]
