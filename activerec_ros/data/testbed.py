"""Renders the test-bed into a view store, on the paper's grid and at its picture size."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from activerec_ros.core.listing import Split
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.importing import Destination
from activerec_ros.data.mesh_import import RenderSettings, import_meshes
from activerec_ros.sim.testbed import write_testbed

_SIZE = 32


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
