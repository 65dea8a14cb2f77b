"""Finds an arm's joint positions for each viewpoint, and the straight moves that are safe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import camera_axes, within_reach
from activerec_ros.core.rig import Joint, Viewpoint
from activerec_ros.sim.engine import pybullet
from activerec_ros.sim.world import OPTICAL_TO_RIGHT_UP_BACKWARD, joints_and_links

_ATTEMPTS = 30
_LONGEST_SWING = np.radians(100)
_CHECKED_EVERY = np.radians(2)
_CLEARANCE = 0.01


@dataclass(frozen=True)
class Cell:
    """In metres, in the frame of the URDF's root."""

    urdf: Path
    camera_link: str
    """An optical frame: x right, y down, z ahead."""
    part: tuple[float, float, float]
    radius: float
    """Of a ball round the part that the arm keeps out of. The table lies below that ball."""
    distance: float


class ArmPlanner:
    def __init__(self, cell: Cell, joints: tuple[Joint, ...]) -> None:
        self._cell, client = cell, pybullet.connect(pybullet.DIRECT)
        self._on = {"physicsClientId": client}
        try:
            self._arm = pybullet.loadURDF(str(cell.urdf), useFixedBase=True, **self._on)
        except pybullet.error:
            raise InputError(f"{cell.urdf} cannot be read as a URDF, or lacks its meshes") from None
        numbers, links = joints_and_links(client, self._arm)
        for name, known in [
            *((joint.name, numbers) for joint in joints),
            (cell.camera_link, links),
        ]:
            if name not in known:
                raise InputError(f"{cell.urdf} has no {name!r}, only {', '.join(known)}")
        self._joints, self._camera = [numbers[j.name] for j in joints], links[cell.camera_link]
        self._limits = np.radians([joint.limits or (0, 0) for joint in joints]).T
        self._solid = [
            link
            for link in range(self._joints[0], len(links))
            if pybullet.getCollisionShapeData(self._arm, link, **self._on)
        ]
        if not self._solid:
            raise InputError(f"{cell.urdf} has no collision shapes, so no move can be checked")
        ball = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=cell.radius, **self._on)
        self._ball = pybullet.createMultiBody(0, ball, basePosition=cell.part, **self._on)
        slab = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=[5, 5, 1], **self._on)
        below = np.subtract(cell.part, (0, 0, cell.radius + 1))
        self._table = pybullet.createMultiBody(0, slab, basePosition=below, **self._on)

    def plan(self, degrees: list[tuple[float, float]]) -> list[Viewpoint]:
        """Leaves out what it cannot reach, or cannot reach safely from the rest."""
        rng, solved = np.random.default_rng(0), dict[int, np.ndarray]()
        axes, (low, high) = camera_axes(np.radians(degrees)), self._limits
        for view in range(len(degrees)):
            # Starting from the nearest solved views keeps the elbow and wrist the same way round.
            nearest = sorted(solved, key=lambda other: -axes[view, :, 2] @ axes[other, :, 2])
            starts = [*(solved[other] for other in nearest[:3]), self._limits.mean(axis=0)]
            starts += list(rng.uniform(low, high, (_ATTEMPTS, len(low))))
            found = next((p for s in starts if (p := self._solve(axes[view], s)) is not None), None)
            if found is not None:
                solved[view] = found
        near = within_reach(np.radians(degrees))
        safe = {
            a: {
                b
                for b in solved
                if a != b and near[a, b] and self._clear_between(solved[a], solved[b])
            }
            for a in solved
        }
        groups = [sorted(_component(safe, view)) for view in safe]
        kept = max([[], *groups], key=len)
        if len(kept) < 2:
            raise InputError(
                "the arm reaches no two viewpoints safely: check --part and --distance"
            )
        return [
            Viewpoint(
                azimuth=degrees[view][0],
                elevation=degrees[view][1],
                joints=tuple(np.degrees(solved[view])),
                safe_to=tuple(sorted(kept.index(other) for other in safe[view])),
            )
            for view in kept
        ]

    def close(self) -> None:
        pybullet.disconnect(**self._on)

    def _solve(self, axes: np.ndarray, start: np.ndarray) -> np.ndarray | None:
        place = self._cell.part + self._cell.distance * axes[:, 2]

        def misses(positions: np.ndarray) -> np.ndarray:
            self._pose(positions)
            state = pybullet.getLinkState(
                self._arm, self._camera, computeForwardKinematics=True, **self._on
            )
            turned = np.reshape(pybullet.getMatrixFromQuaternion(state[5]), (3, 3))
            return np.append(state[4] - place, 0.3 * (turned @ OPTICAL_TO_RIGHT_UP_BACKWARD - axes))

        def slopes(positions: np.ndarray) -> np.ndarray:  # PyBullet answers in single precision
            steps = 1e-3 * np.eye(len(positions))
            return (
                np.stack([misses(positions + s) - misses(positions - s) for s in steps], 1) / 2e-3
            )

        result = least_squares(misses, start, slopes, bounds=self._limits, max_nfev=60)
        return result.x if np.abs(result.fun).max() < 1e-4 and self._clear(result.x) else None

    def _clear_between(self, start: np.ndarray, end: np.ndarray) -> bool:
        swing = np.abs(end - start).max()
        poses = np.linspace(start, end, int(swing / _CHECKED_EVERY) + 2)
        return bool(swing <= _LONGEST_SWING) and all(self._clear(pose) for pose in poses)

    def _clear(self, positions: np.ndarray) -> bool:
        self._pose(positions)
        for body in (self._ball, self._table):
            near = pybullet.getClosestPoints(self._arm, body, _CLEARANCE, **self._on)
            if any(point[3] in self._solid for point in near):
                return False
        # Links that meet at a joint or a wrist always touch.
        return not any(
            pybullet.getClosestPoints(self._arm, self._arm, 0, one, other, **self._on)
            for rank, one in enumerate([-1, *self._solid])
            for other in self._solid[rank + 2 :]
        )

    def _pose(self, positions: np.ndarray) -> None:
        for joint, position in zip(self._joints, positions, strict=True):
            pybullet.resetJointState(self._arm, joint, position, **self._on)


def _component(neighbours: dict[int, set[int]], start: int) -> set[int]:
    members = {start}
    while more := set().union(*(neighbours[view] for view in members)) - members:
        members |= more
    return members
