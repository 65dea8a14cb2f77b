"""A view store's pictures, as a plain PyBullet loop draws them: one process, one call per view."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pybullet
import trimesh

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.placement import FRAMED_RADIUS, Placement
from activerec_ros.sim.formats.parts import GREY


def plain_pictures(path: Path, placement: Placement, grid: ViewGrid, size: int) -> np.ndarray:
    """Of an untextured mesh that fills the picture."""
    mesh = trimesh.load_mesh(path, process=False)
    triangles = mesh.triangles - mesh.bounds.mean(axis=0)
    triangles /= np.linalg.norm(triangles, axis=2).max()
    both_sides = trimesh.triangles.to_kwargs(np.concatenate([triangles, triangles[:, ::-1]]))
    pybullet.connect(pybullet.DIRECT)
    with tempfile.NamedTemporaryFile(suffix=".stl") as file:
        trimesh.Trimesh(**both_sides, process=False).export(file.name)
        shape = pybullet.createVisualShape(
            pybullet.GEOM_MESH, fileName=file.name, rgbaColor=[*GREY, 1]
        )
        pybullet.createMultiBody(
            baseVisualShapeIndex=shape,
            basePosition=(*placement.offset, 0),
            baseOrientation=pybullet.getQuaternionFromEuler((0, 0, placement.yaw)),
        )
    side, angle = 2 * size, grid.rig.camera.field_of_view
    distance = FRAMED_RADIUS / np.sin(np.radians(angle) / 2)
    projection = list(pybullet.computeProjectionMatrixFOV(angle, 1, distance / 50, distance * 3))
    projection[8:10] = 1 / side, 1 / side
    pictures = []
    for _, up, backward in grid.camera_axes().transpose(0, 2, 1):
        rgba = pybullet.getCameraImage(
            side,
            side,
            pybullet.computeViewMatrix(distance * backward, (0, 0, 0), up),
            projection,
            lightDirection=backward + placement.light,
            lightAmbientCoeff=0.2 * placement.brightness,
            lightDiffuseCoeff=0.68 * placement.brightness,
            lightSpecularCoeff=0,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
        )[2]
        pictures.append(cv2.resize(rgba, (size, size), interpolation=cv2.INTER_AREA)[..., :3])
    pybullet.disconnect()
    return np.array(pictures)
