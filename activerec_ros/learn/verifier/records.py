"""The scenes of the ray tracer, as NumPy records. A picture is 1 wide where the part stands."""

import numpy as np

VARIANTS, SHOTS = 2, 6
"""Of one random part. The shots show its variants in turn."""
MOST_SOLIDS, MOST_MARKS, CLUTTER = 56, 10, 6
BODY, CUT, ADDITION = range(3)
"""A part is its bodies, less its cuts, plus its additions."""
ROUND, ELLIPSOID, BOX = 0, 1, 4
"""Any other number of `sides` is a prism."""
ON_TABLE, CUT_OUT, CAD = range(3)
TABLE, BENCH, MATERIALS = 3, 4, 10
"""Materials before the table's are the part's; those after the bench's are the clutter's."""


def _record(integers: str, numbers: str, vectors: str, matrices: str = "") -> np.dtype:
    kinds = [(integers, "i4"), (numbers, "f4"), (vectors, "3f4"), (matrices, "9f4")]
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], align=True)


SOLID = _record("sides material", "taper bound", "centre half", "axes")
MARK = _record("tile", "", "centre half colour", "axes")
MATERIAL = _record(
    "", "seed threshold sharpness metal roughness gloss bump ribs", "colour second frequency"
)
PART = _record("bodies cuts solids marks", "fillet plump", "")
"""The first three say where each role's solids end."""
SHOT = _record(
    "variant style empty",
    "azimuth clutter_shift table_radius softness bounce patchy seed tone smudges smudge_size "
    "scratches",
    "eye right down forward lamp lamp_colour ambient sky backdrop table_centre scratch_u scratch_v",
)
GROUP = np.dtype(
    [
        ("parts", PART, VARIANTS),
        ("solids", SOLID, (VARIANTS, MOST_SOLIDS)),
        ("marks", MARK, (VARIANTS, MOST_MARKS)),
        ("materials", MATERIAL, (VARIANTS, MATERIALS)),
        ("clutter", SOLID, CLUTTER),
        ("shots", SHOT, SHOTS),
    ]
)
