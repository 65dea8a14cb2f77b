"""Ways in which another part may differ from a given one."""

from dataclasses import replace

import numpy as np

from activerec_ros.learn.verifier.bodies import (
    DETAIL_SHAPES,
    Part,
    Rng,
    Solid,
    pick,
    random_colour,
    random_feature,
    random_mark,
    spot_on,
)
from activerec_ros.learn.verifier.records import ADDITION, BOX, CUT, ROUND

_SHAPES_COMPARED = 0.22
"""The share of pairs with a hole or boss of two shapes, which is the faintest common difference."""


def pair_of_variants(rng: Rng, original: Part, eye: np.ndarray) -> list[Part]:
    if (
        rng.random() > _SHAPES_COMPARED
        or original.plump
        or not (spot := spot_on(rng, original, eye))
    ):
        return [original, _variant_of(rng, original, eye)]
    radius, role = rng.uniform(0.035, 0.09), pick(rng, [CUT, CUT, CUT, ADDITION])
    depth, parts = rng.uniform(0.03, 0.12 if role == CUT else 0.06), []
    for sides in rng.choice([ROUND, 6, BOX, 5, 8], 2, replace=False, p=[0.45, 0.3, 0.1, 0.1, 0.05]):
        across = radius * rng.uniform(0.93, 1.07)
        detail = Solid(spot[0], np.array([across, across, depth]), spot[1], sides, role)
        parts.append(replace(original, details=[*original.details, detail]))
    return parts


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
