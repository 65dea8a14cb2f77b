"""Groups of shots: one random part's variants, under the changes that a rig meets."""

from dataclasses import replace
from typing import Any

import numpy as np

from activerec_ros.learn.verifier.bodies import (
    Part,
    Rng,
    facing,
    log_uniform,
    pick,
    random_block,
    random_colour,
    random_material,
    random_part,
    towards,
)
from activerec_ros.learn.verifier.records import (
    BENCH,
    CAD,
    CLUTTER,
    CUT_OUT,
    GROUP,
    MATERIALS,
    ON_TABLE,
    SHOTS,
    TABLE,
    VARIANTS,
)
from activerec_ros.learn.verifier.variants import pair_of_variants

_GREY = np.full((3, 3), 1 / 3)


def random_group(rng: Rng, far_shots: int) -> np.ndarray:
    """All but the last `far_shots` are from nearly the same side."""
    group = np.zeros((), GROUP)
    style = pick(rng, [ON_TABLE] * 15 + [CUT_OUT] * 2 + [CAD] * 3)
    degrees = rng.uniform(8, 36) if rng.random() < 0.8 else rng.uniform(0, 89)
    if style != ON_TABLE:
        degrees = pick(rng, [degrees, degrees, rng.uniform(0, 15), rng.uniform(-89, 89)])
    azimuth, elevation = rng.uniform(0, 2 * np.pi), np.radians(degrees)
    eye = towards(azimuth, elevation)
    base = random_part(rng, eye)
    if base.plump and style == ON_TABLE and rng.random() < 0.5:
        style = CUT_OUT
    zoom = rng.uniform(0.9, 1.3) if rng.random() < 0.9 else rng.uniform(0.5, 0.9)
    if style == CUT_OUT:
        zoom = rng.uniform(0.75, 1.08) / base.height if base.plump else rng.uniform(0.9, 1.45)
    parts = [part.scaled(zoom) for part in pair_of_variants(rng, base, eye)]
    for number, part in enumerate(parts):
        (group["parts"][number],), solids, marks = part.records()
        group["solids"][number, : len(solids)] = solids
        group["marks"][number, : len(marks)] = marks
        group["materials"][number, :TABLE] = part.materials
    _furnish(rng, group)
    textured = (base.materials["colour"][0] != base.materials["second"][0]).any()
    printed = textured or any(part.marks for part in parts)
    _shoot(rng, group["shots"], parts[0], printed, style, azimuth, elevation, far_shots)
    if rng.random() < 0.1:  # a monochrome camera
        for name, fields in [("materials", "colour second"), ("marks", "colour")]:
            for key in fields.split():
                group[name][key] = group[name][key] @ _GREY
        for key in ("lamp_colour", "ambient", "backdrop"):
            group["shots"][key] = group["shots"][key] @ _GREY
    return group


def _furnish(rng: Rng, group: np.ndarray) -> None:
    for number in range(TABLE, MATERIALS):
        group["materials"][:, number] = random_material(rng, 0.7 if number == TABLE else 0.2)
    group["materials"]["ribs"][:, TABLE] = rng.random() < 0.6  # draws a line on it
    for number in range(pick(rng, [0, CLUTTER // 2, CLUTTER, CLUTTER, CLUTTER])):
        block = random_block(rng, 0.04, 0.22)
        place = [-log_uniform(rng, 0.8, 2), rng.uniform(-0.7, 0.7), 0]
        axes = facing(towards(rng.uniform(0, 6.3), 0))
        material = int(rng.integers(BENCH + 1, MATERIALS))
        block = replace(block, centre=block.centre + place, axes=axes, material=material)
        group["clutter"][number] = block.record()
    group["clutter"]["half"] += 1e-3


def _lighting(rng: Rng) -> dict[str, Any]:
    """The lamp's direction is relative to the camera's azimuth."""
    share, level = (
        pick(rng, [rng.uniform(0.25, 0.7)] * 4 + [rng.uniform(0, 0.93)]),
        rng.uniform(0.9, 1.4),
    )
    return {
        "lamp": (rng.normal(0, 0.85), rng.uniform(0.15, 1.25), 0),
        "lamp_colour": 1.3 * level * share * np.exp(rng.normal(0, 0.13) * np.array([1, 0, -1.3])),
        "ambient": level * (1 - share) * np.exp(rng.normal(0, 0.04, 3)),
        "sky": rng.normal(0, 0.3, 3) * rng.random(),
        "softness": log_uniform(rng, 0.03, 0.4),
    }


def _wear(rng: Rng) -> dict[str, Any]:
    u, v, _ = facing(towards(*rng.uniform(0, 6.3, 2))) * rng.uniform(220, 520)
    return {
        "tone": rng.uniform(0.85, 1.15),
        "smudges": rng.uniform(0, 0.16),
        "smudge_size": log_uniform(rng, 0.04, 0.2),
        "scratches": rng.uniform(0.2, 0.95),
        "scratch_u": u,
        "scratch_v": v,
    }


def _shoot(
    rng: Rng,
    shots: np.ndarray,
    part: Part,
    printed: bool,
    style: int,
    azimuth: float,
    elevation: float,
    far_shots: int,
) -> None:
    distance = 0.5 / np.tan(np.radians(log_uniform(rng, 13, 45)) / 2)
    turn = np.radians(pick(rng, [2, 2, 3, 3, 4, 5, 8, 11]))
    bumps, lamp_moves = rng.random() < 0.5, rng.random() < (0.6 if style == ON_TABLE else 0.35)
    wears = rng.random() < (0.1 if part.plump else 0.55 if style == ON_TABLE else 0.3)
    drift = pick(rng, [0, 0, 0.05, 0.15])
    aim = [0, 0, part.height / 2] + rng.normal(0, 0.03, 3) * (style == ON_TABLE)
    backdrop = pick(rng, [np.full(3, 2.0), np.full(3, 2.0), np.zeros(3), random_colour(rng)])
    common = _lighting(rng) | {
        "table_radius": rng.uniform(0.45, 0.85),
        "bounce": rng.uniform(0.15, 0.9),
        "patchy": pick(rng, [0, rng.uniform(0, 0.5)]),
        "backdrop": backdrop,
        "tone": 1,
        "smudge_size": 1,
    }
    cad_alone = style == ON_TABLE and not part.plump and rng.random() < 0.2
    # A network that learns to forgive print which a render lacks forgives holes as well.
    uncoloured = not printed and (cad_alone or rng.random() < 0.7)
    for number in range(SHOTS):
        shot: dict[str, Any] = common | {
            "variant": number % VARIANTS,
            "style": style,
            "seed": rng.uniform(0, 170),
        }
        shot |= _lighting(rng) if lamp_moves and rng.random() < 0.6 else {}
        shot["lamp"] = rng.normal(shot["lamp"], drift)
        shot |= _wear(rng) if wears and rng.random() < 0.6 else {}
        yaw = azimuth + rng.uniform(-turn, turn)
        if number >= SHOTS - far_shots:
            yaw += pick(rng, [-1, 1]) * pick(rng, [rng.uniform(0.25, 0.7), rng.uniform(0.7, np.pi)])
            shot["empty"] = rng.random() < 0.1
        shake = 1.0 if bumps and rng.random() < 0.6 else 0.15
        back = towards(yaw, np.clip(elevation + shake * rng.normal(0, 0.025), -1.56, 1.56))
        offset = rng.uniform(-0.07, 0.07, 3) * [1, 1, 0] * (1 if style == ON_TABLE else 0.3)
        target = aim + offset + shake * rng.normal(0, 0.03, 3)
        away = distance * (1 + shake * rng.uniform(-0.04, 0.04))
        (right, up, _), roll = facing(back), shake * rng.normal(0, 0.04)
        shot |= {
            "azimuth": yaw,
            "eye": target + away * back,
            "forward": -back,
            "right": (np.cos(roll) * right + np.sin(roll) * up) / distance,
            "down": (np.sin(roll) * right - np.cos(roll) * up) / distance,
            "table_centre": offset,
            "clutter_shift": (rng.random() < 0.4) * rng.uniform(-0.5, 0.5),
            "lamp": towards(yaw + shot["lamp"][0], shot["lamp"][1] + min(elevation, 0)),
        }
        if style == CAD or (cad_alone and number // VARIANTS == 1):
            lamp = back + rng.normal(0, 0.25, 3) + [0, 0, rng.uniform(0.3, 0.6)]
            tone = rng.uniform(0.85, 1.15) * (-1 if uncoloured else 1)  # negative drops the colours
            shot |= {"style": CAD, "lamp": lamp / np.linalg.norm(lamp), "tone": tone}
            shot["backdrop"] = np.ones(3)
        for key, value in shot.items():
            shots[key][number] = value
