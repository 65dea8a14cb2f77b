"""Renders the test-bed on the paper's grid, and measures from where its cues can be seen."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.listing import Split
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.importing import Destination
from activerec_ros.data.mesh_import import RenderSettings, import_meshes
from activerec_ros.data.store import ViewStore
from activerec_ros.sim.testbed import COLOURS, write_testbed

_SIZE = 32
_PLAIN_PIXELS = 8


def import_testbed(
    out: Destination, counts: Mapping[Split, int], aligned: bool = False, seed: int = 0
) -> list[str]:
    """`counts` are the objects of each class. Returns a message for each that was left out."""
    settings = RenderSettings(
        load_rig("sphere"), _SIZE, placements=1, aligned=aligned, scale="normalize", seed=seed
    )
    with tempfile.TemporaryDirectory() as meshes:
        write_testbed(Path(meshes), counts, seed)
        return import_meshes(Path(meshes), out, settings)


def cue_views(store: ViewStore, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Those samples whose badge has a wrong colour, and for them two (samples, views) masks: where
    the lamp is plain, and where the badge is. It counts pixels of each colour."""
    samples = samples[[int(Path(store.samples[i].object).stem[-1]) % 2 == 1 for i in samples]]
    palette = np.array([COLOURS[label] for label in store.classes], np.float32)
    palette /= np.linalg.norm(palette, axis=1, keepdims=True)
    distinct, spread = store.distinct_views()
    counts = []
    for sample in samples:
        pictures = store.pictures(sample, distinct)
        channels = np.moveaxis(pictures, -1, 0)
        high, low = np.maximum.reduce([*channels]), np.minimum.reduce([*channels])
        vivid = (low < 0.4 * high) & (high > 60)
        own = (pictures[vivid] @ palette.T).argmax(axis=1) == store.labels[sample]
        views = vivid.nonzero()[0]
        counts.append([np.bincount(views[whose], minlength=len(distinct)) for whose in (own, ~own)])
    plain = np.array(counts)[..., spread] >= _PLAIN_PIXELS
    return samples, plain[:, 0], plain[:, 1]


def chance_to_see(grid: ViewGrid, shows: np.ndarray, views: int, oracle: bool) -> float:
    """The exact share of episodes that reach a view in the mask, by the best or by random moves."""
    chance = shows.astype(float)
    for _ in range(views - 1):
        onward = chance[:, grid.next_view] * grid.legal
        best, mean = onward.max(axis=2), onward.sum(axis=2) / grid.legal.sum(axis=1)
        chance = np.maximum(shows, best if oracle else mean)
    return float(chance.mean())
