"""The one renderer, behind both the stored views and the simulator's camera."""

import numpy as np

from activerec_ros.core.placement import AMBIENT, DIFFUSE, FRAMED_RADIUS, Placement
from activerec_ros.core.rig import Camera
from activerec_ros.sim.bullet import add_mesh, take_picture
from activerec_ros.sim.engine import pybullet
from activerec_ros.sim.meshes import Mesh

OVERSAMPLING = 2
"""Frames are this much larger than pictures, whose edges then blur as a real camera's do."""


class Renderer:
    """Draws one mesh on white, with nothing of the rig, so that views from below are free too.

    Args:
        size: of the pictures that the frames will be reduced to, in pixels.
        radius: the length, in the mesh's unit, that fills the frame; None for the mesh's own.
    """

    def __init__(self, mesh: Mesh, camera: Camera, size: int, radius: float | None = None) -> None:
        self._pixels = size * OVERSAMPLING
        self._distance = FRAMED_RADIUS / np.sin(np.radians(camera.field_of_view) / 2)
        projection = np.array(
            pybullet.computeProjectionMatrixFOV(
                camera.field_of_view, 1, self._distance / 50, self._distance * 3
            )
        )
        # PyBullet samples pixel corners. Centred, a rolled camera gives the rotated picture.
        projection[8:10] = 1 / self._pixels
        self._projection = projection.tolist()
        self._aim = 0.0
        if camera.aim_mm is not None and camera.distance_mm:
            bottom = min(surface.triangles[..., 2].min() for surface in mesh.surfaces)
            above_table = camera.aim_mm / camera.distance_mm * self._distance
            self._aim = bottom / mesh.framed_by(radius) + above_table
        # A client of its own, since only disconnecting frees a mesh's memory.
        self._client = pybullet.connect(pybullet.DIRECT)
        add_mesh(self._client, mesh, 1 / mesh.framed_by(radius), detail=1 / self._pixels)

    def frame(self, placement: Placement, camera_axes: np.ndarray) -> np.ndarray:
        """RGB bytes. `camera_axes` is as in `ViewGrid.camera_axes`."""
        cos, sin = np.cos(placement.yaw), np.sin(placement.yaw)
        to_mesh = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        _, up, backward = (to_mesh @ camera_axes).T
        target = -to_mesh @ (*placement.offset, -self._aim)
        return take_picture(
            self._client,
            self._pixels,
            pybullet.computeViewMatrix(target + self._distance * backward, target, up),
            self._projection,
            lightDirection=backward + to_mesh @ placement.light,
            lightAmbientCoeff=AMBIENT * placement.brightness,
            lightDiffuseCoeff=DIFFUSE * placement.brightness,
            lightSpecularCoeff=0,
        )

    def close(self) -> None:
        pybullet.disconnect(self._client)
