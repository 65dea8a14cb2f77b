"""The PyBullet world: a motorised rig from a URDF, and optionally a window that shows it."""

import math

import numpy as np
import pybullet

from activerec_ros.core.placement import Placement
from activerec_ros.core.resources import share_folder
from activerec_ros.sim.bullet import add_mesh
from activerec_ros.sim.meshes import Mesh

_TIME_STEP = 1 / 120
_JOINTS = [0, 1]
_TABLE, _CAMERA = 0, 2
_OBJECT_RADIUS = 0.1
_OPTICAL_TO_RIGHT_UP_BACKWARD = np.diag([1.0, -1, -1])
_ARRIVED = 1e-5


class World:
    """Joint positions are (azimuth, elevation), in radians."""

    def __init__(self, window: bool = False) -> None:
        self._window = window
        self._client = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        self._on = {"physicsClientId": self._client}
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, False, **self._on)
        pybullet.resetDebugVisualizerCamera(0.9, 35, -20, (0, 0, -0.05), **self._on)
        self._shown: list[int] = []
        self._placement = Placement()
        self._load_rig()
        self.reset(np.zeros(2))

    @property
    def positions(self) -> np.ndarray:
        return np.array([s[0] for s in pybullet.getJointStates(self._rig, _JOINTS, **self._on)])

    @property
    def moving(self) -> bool:
        return bool(np.abs(self.positions - self._target).max() > _ARRIVED)

    def reset(self, positions: np.ndarray) -> None:
        """Puts the joints there at once."""
        for joint, position in zip(_JOINTS, positions, strict=True):
            pybullet.resetJointState(self._rig, joint, position, **self._on)
        self.drive_to(positions, seconds=1)

    def drive_to(self, target: np.ndarray, seconds: float) -> None:
        self._target = target
        speeds = np.abs(target - self.positions) / max(seconds, _TIME_STEP)
        for joint, position, speed in zip(_JOINTS, target, speeds, strict=True):
            pybullet.setJointMotorControl2(
                self._rig,
                joint,
                pybullet.POSITION_CONTROL,
                targetPosition=position,
                maxVelocity=max(speed, 0.01),
                positionGain=1,
                **self._on,
            )

    def advance(self, seconds: float) -> None:
        for _ in range(math.ceil(seconds / _TIME_STEP)):
            if not self.moving:
                break
            pybullet.stepSimulation(**self._on)
        self._carry_object()

    def camera_axes(self) -> np.ndarray:
        """The camera's right, up and backward as columns, in the table's frame."""
        return np.asarray(
            self._axes(_TABLE).T @ self._axes(_CAMERA) @ _OPTICAL_TO_RIGHT_UP_BACKWARD
        )

    def show(self, mesh: Mesh, radius: float | None, placement: Placement) -> None:
        """Puts the object in the window. The camera's own picture comes from `Renderer`."""
        if not self._window:
            return
        positions = self.positions
        pybullet.resetSimulation(**self._on)  # removing bodies would not free their meshes
        self._load_rig()
        self._shown = add_mesh(self._client, mesh, _OBJECT_RADIUS / (radius or mesh.radius), 5e-4)
        self._placement = placement
        self.reset(positions)

    def close(self) -> None:
        if pybullet.isConnected(self._client):
            pybullet.disconnect(self._client)

    def _load_rig(self) -> None:
        pybullet.setTimeStep(_TIME_STEP, **self._on)
        urdf = share_folder() / "sim" / "rig.urdf"
        self._rig = pybullet.loadURDF(str(urdf), useFixedBase=True, **self._on)

    def _axes(self, link: int) -> np.ndarray:
        state = pybullet.getLinkState(self._rig, link, computeForwardKinematics=True, **self._on)
        return np.reshape(pybullet.getMatrixFromQuaternion(state[5]), (3, 3))

    def _carry_object(self) -> None:
        for body in self._shown:
            place = self._axes(_TABLE) @ (*self._placement.offset, 0) * _OBJECT_RADIUS
            turn = pybullet.getQuaternionFromEuler((0, 0, self._placement.yaw - self.positions[0]))
            pybullet.resetBasePositionAndOrientation(body, place, turn, **self._on)
