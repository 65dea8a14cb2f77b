"""A task that only a policy can solve quickly: a mark shows from one of eight sides, and from the
others a bar's position tells which way round that side is."""

from contextlib import closing

import numpy as np

from activerec_ros.core.rig import Rig
from activerec_ros.data.store import Sample, StoreManifest, ViewStore
from activerec_ros.data.store_writer import StoreWriter

SIDES, SIZE = 8, 16
RIG = Rig.model_validate(
    {
        "views": {"azimuths": SIDES, "elevations": [0]},
        "joints": {"azimuth": {"name": "turntable", "speed": 90}},
    }
)
MARKS = {"blue": (0, 0, 220), "green": (0, 220, 0), "red": (220, 0, 0), "yellow": (220, 220, 0)}


def toy_picture(colour, sides_from_mark, rng):
    picture = np.full((SIZE, SIZE, 3), 220.0)
    if sides_from_mark == 0:
        picture[4:12, 4:12] = colour
    else:
        row, column = divmod(sides_from_mark, 3)
        picture[2 + 4 * row : 6 + 4 * row, 2 + 4 * column : 6 + 4 * column] = 40
    return (picture + rng.normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8)


def write_toy_store(
    folder, marks=MARKS, counts=(("train", 64), ("val", 25), ("test", 15)), specimens=False
):
    rng = np.random.default_rng(0)
    manifest = StoreManifest(
        rig=RIG, size=SIZE, radius=1, layout=[(view, 0) for view in range(SIDES)]
    )
    with closing(StoreWriter(folder, manifest)) as writer:
        for label, colour in marks.items():
            for split, count in counts:
                for number in range(count):
                    views = [
                        toy_picture(colour, (side + number) % SIDES, rng) for side in range(SIDES)
                    ]
                    writer.add(
                        Sample(
                            label=label,
                            object=f"{label} {split} {number}" if specimens else label,
                            split=split,
                        ),
                        np.array(views),
                    )
        writer.commit(complete=True)
    return ViewStore(folder)
