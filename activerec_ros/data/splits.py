"""Divides objects, or the placements of too few objects, among training, validation and test."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from activerec_ros.core.listing import ClassFile, Split

SAMPLES_PER_CLASS = 80
"""Without `--placements`, objects are put down again until their class has this many samples."""
_OBJECT_SHARES: dict[Split, float] = {"test": 0.2, "val": 0.15}
_MOST_VALIDATION_OBJECTS = 40
# Placements are cheap, and certifying an error rate of 1% takes hundreds of them.
_PLACEMENT_SHARES: dict[Split, float] = {"test": 0.15, "val": 0.35}


def plan_splits(
    files: Sequence[ClassFile],
    placements: int | None,
    rng: np.random.Generator,
    per_class: int = SAMPLES_PER_CLASS,
) -> dict[str, list[Split]]:
    """For each file's name, the split of each of its placements."""
    classes = defaultdict(list)
    for file in files:
        classes[file.label].append(file)
    plan: dict[str, list[Split]] = {}
    for members in classes.values():
        plan |= _plan_class(members, placements or math.ceil(per_class / len(members)), rng)
    return plan


def _plan_class(
    files: Sequence[ClassFile], placements: int, rng: np.random.Generator
) -> dict[str, list[Split]]:
    given = {file.split for file in files}
    training = [files[i] for i in rng.permutation(len(files)) if files[i].split in (None, "train")]
    plan: dict[str, list[Split]] = {
        file.name: [split] * placements
        for split in _OBJECT_SHARES
        for file in files
        if file.split == split
    }
    held_out_placements: list[Split] = []
    for split, share in _OBJECT_SHARES.items():
        if split in given:
            continue
        if len(training) < 2:
            held_out_placements += [split] * math.ceil(_PLACEMENT_SHARES[split] * placements)
            continue
        count = max(1, round(share * len(training)))
        for _ in range(min(count, _MOST_VALIDATION_OBJECTS) if split == "val" else count):
            plan[training.pop().name] = [split] * placements
    held_out_placements = held_out_placements[: placements // 2]
    for file in training:
        kept: list[Split] = ["train"] * (placements - len(held_out_placements))
        plan[file.name] = kept + held_out_placements
    return plan
