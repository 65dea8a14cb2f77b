"""Look-alike blocks, and a camera that sees them on a turntable."""

from contextlib import closing

import cv2
import numpy as np
import trimesh
from trimesh.creation import box, cylinder
from trimesh.transformations import rotation_matrix

from activerec_ros.core.grid import ViewGrid, camera_axes
from activerec_ros.core.placement import Placement
from activerec_ros.core.rig_file import load_rig
from activerec_ros.data.store import Sample, StoreManifest, ViewStore
from activerec_ros.data.store_writer import StoreWriter
from activerec_ros.sim.meshes import load_mesh
from activerec_ros.sim.renderer import Renderer

RIG, SIZE = load_rig("turntable"), 112
GRID = ViewGrid(RIG)
STEEL, RED, BLUE, INK = (190, 190, 195), (200, 50, 40), (50, 80, 200), (25, 25, 25)


def _painted(mesh, colour):
    mesh.visual.face_colors = colour
    return mesh


def block(
    studs=(-14, 14), colour=STEEL, rear_plug=False, code=None, scale=1.0, lying=False, radius=4.5
):
    """The studs are on its front. `code` moves a printed bar on its left side."""
    pieces = [box((44, 56, 36)), box((16, 20, 16)).apply_translation((-8, 12, 26))]
    pieces = [_painted(piece, colour) for piece in pieces]
    stud = cylinder(radius, 8, transform=rotation_matrix(np.pi / 2, (0, 1, 0)))
    for x, y in [*((24, y) for y in studs), *[(-19, -10)] * rear_plug]:
        pieces.append(_painted(stud.copy().apply_translation((x, y, 0)), INK))
    if code is not None:
        pieces.append(_painted(box((5, 1, 12)).apply_translation((code, -28, 0)), INK))
    mesh = trimesh.util.concatenate(pieces).apply_scale(scale)
    return mesh.apply_transform(rotation_matrix(np.pi / 2 * lying, (1, 0, 0)))


def ribbed(*ribs):
    """Thin ribs on a block's front, in its own colour."""
    pieces = [_painted(box((8, 3, 18)).apply_translation((22, y, 0)), STEEL) for y in ribs]
    return trimesh.util.concatenate([block(studs=()), *pieces])


def photograph(mesh, folder, rng, azimuths):
    """One placement, with a sensor's noise."""
    mesh.export(folder / "part.ply")
    placement = Placement.random(rng)
    angles = np.radians([(azimuth, 20) for azimuth in azimuths])
    with closing(Renderer(load_mesh(folder / "part.ply"), RIG.camera, SIZE, 50)) as renderer:
        frames = [renderer.frame(placement, axes) for axes in camera_axes(angles)]
    frames = np.array([cv2.resize(f, (SIZE, SIZE), interpolation=cv2.INTER_AREA) for f in frames])
    return (frames + rng.normal(0, 1.5, frames.shape)).clip(0, 255).astype(np.uint8)


def capture(store, parts, rng, dense=True, placements=2, split="train"):
    """Adds to the store. `parts` has a label, or a label and a specimen, for each mesh."""
    between = [azimuth for azimuth in range(0, 360, 10) if azimuth % 30 and dense]
    with closing(StoreWriter(store, StoreManifest.for_photographs(RIG, SIZE))) as writer:
        for key, mesh in parts.items():
            label, specimen = key if isinstance(key, tuple) else (key, key)
            angles = [(azimuth, 20) for azimuth in between]
            sample = Sample(
                label=label, object=specimen, split=split, source="capture", between=angles
            )
            for _ in range(placements):
                pictures = photograph(mesh, store.parent, rng, [*range(0, 360, 30), *between])
                writer.add(sample, pictures[:12], pictures[12:])
        writer.commit(complete=True)
    return ViewStore(store)


def play(agent, picture_at):
    """`picture_at` takes the number of the look, and the view that was asked for."""
    agent.reset()
    prediction, move = agent.observe(picture_at(0, 0))
    while move is not None:
        prediction, move = agent.observe(picture_at(prediction.views, move.view))
    return prediction
