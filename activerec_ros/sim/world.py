"""The PyBullet world: a motorised rig from a URDF, and optionally a window that shows it."""

import math

import numpy as np

from activerec_ros.core.placement import Placement
from activerec_ros.core.resources import robot_model
from activerec_ros.core.rig import Rig
from activerec_ros.sim.bullet import add_mesh, take_picture
from activerec_ros.sim.engine import pybullet
from activerec_ros.sim.meshes import Mesh

_TIME_STEP = 1 / 120
CAMERA_LINK = "camera_optical_frame"
_OBJECT_RADIUS = 0.1
OPTICAL_TO_RIGHT_UP_BACKWARD = np.diag([1.0, -1, -1])
_ARRIVED = 1e-5
_TABLE_SCENE, _ARM_SCENE = ((0, 0, -0.1), 1.1), ((0, 0, 0.33), 1.25)
"""The middle of what onlookers should see, and its size."""


def joints_and_links(client: int, body: int) -> tuple[dict[str, int], dict[str, int]]:
    """The index of each, by its name."""
    count = pybullet.getNumJoints(body, physicsClientId=client)
    infos = [pybullet.getJointInfo(body, index, physicsClientId=client) for index in range(count)]
    return {i[1].decode(): i[0] for i in infos}, {i[12].decode(): i[0] for i in infos}


class World:
    """Joint positions are in radians: the arm's, or else the azimuth and the elevation."""

    def __init__(self, rig: Rig, window: bool = False) -> None:
        self.model = robot_model([joint.name for joint in rig.joints.arm])
        self._client = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        self._on = {"physicsClientId": self._client}
        pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, False, **self._on)
        self._middle, self._extent = _ARM_SCENE if self.model.arm else _TABLE_SCENE
        pybullet.resetDebugVisualizerCamera(0.8 * self._extent, 35, -20, self._middle, **self._on)
        self._shown: list[int] = []
        self._placement = Placement()
        self._load_rig()
        self.reset(np.zeros(len(self._joints)))

    @property
    def positions(self) -> np.ndarray:
        return np.array(
            [s[0] for s in pybullet.getJointStates(self._rig, self._joints, **self._on)]
        )

    @property
    def moving(self) -> bool:
        return bool(np.abs(self.positions - self._target).max() > _ARRIVED)

    def reset(self, positions: np.ndarray) -> None:
        """Puts the joints there at once."""
        for joint, position in zip(self._joints, positions, strict=True):
            pybullet.resetJointState(self._rig, joint, position, **self._on)
        self.drive_to(positions, seconds=1)
        self._carry_object()

    def drive_to(self, target: np.ndarray, seconds: float) -> None:
        self._target = target
        speeds = np.abs(target - self.positions) / max(seconds, _TIME_STEP)
        for joint, position, speed in zip(self._joints, target, speeds, strict=True):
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
            self._axes(self._table).T @ self._axes(self._camera) @ OPTICAL_TO_RIGHT_UP_BACKWARD
        )

    def show(self, mesh: Mesh, radius: float | None, placement: Placement) -> None:
        """For onlookers. The camera's own picture comes from `Renderer`."""
        positions = self.positions
        pybullet.resetSimulation(**self._on)  # removing bodies would not free their meshes
        self._load_rig()
        self._shown = add_mesh(self._client, mesh, _OBJECT_RADIUS / mesh.framed_by(radius), 5e-4)
        self._placement = placement
        self.reset(positions)

    def photograph(self, side: int) -> np.ndarray:
        """RGB bytes of the whole rig."""
        return take_picture(
            self._client,
            side,
            pybullet.computeViewMatrixFromYawPitchRoll(
                self._middle, 1.68 * self._extent, 25, -18, 0, 2
            ),
            pybullet.computeProjectionMatrixFOV(35, 1, 0.1, 5),
            lightDirection=(0.6, -1, 1),
        )

    def close(self) -> None:
        if pybullet.isConnected(self._client):
            pybullet.disconnect(self._client)

    def _load_rig(self) -> None:
        pybullet.setTimeStep(_TIME_STEP, **self._on)
        self._rig = pybullet.loadURDF(str(self.model.urdf), useFixedBase=True, **self._on)
        joints, links = joints_and_links(self._client, self._rig)
        self._joints = [joints[name] for name in self.model.joints]
        self._table, self._camera = links["table"], links[CAMERA_LINK]

    def _axes(self, link: int) -> np.ndarray:
        state = pybullet.getLinkState(self._rig, link, computeForwardKinematics=True, **self._on)
        return np.reshape(pybullet.getMatrixFromQuaternion(state[5]), (3, 3))

    def _carry_object(self) -> None:
        spin = 0 if self.model.arm else self.positions[0]
        for body in self._shown:
            place = self._axes(self._table) @ (*self._placement.offset, 0) * _OBJECT_RADIUS
            turn = pybullet.getQuaternionFromEuler((0, 0, self._placement.yaw - spin))
            pybullet.resetBasePositionAndOrientation(body, place, turn, **self._on)
