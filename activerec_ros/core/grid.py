"""A rig compiled into tables that NumPy and torch both index. Angles are in radians."""

import numpy as np
from numpy.typing import ArrayLike

from activerec_ros.core.rig import Rig

MOTION_SIZE = 5
"""A motion row: change of azimuth, change of elevation, azimuth, elevation, 1 on a first view."""


def wrap(angle: ArrayLike) -> np.ndarray:
    """The same angle, in [-pi, pi)."""
    return (np.asarray(angle) + np.pi) % (2 * np.pi) - np.pi


class ViewGrid:
    """V views, numbered row by row from the lowest elevation, and M moves between them.

    Attributes:
        angles: (V, 2) azimuth and elevation.
        steps: (M, 2) stops of azimuth and of elevation that each move covers.
        next_view: (V, M) where a move ends. Azimuth wraps and elevation clamps.
        legal: (V, M) false where a move would be clamped, or repeats another.
        seconds: (V, M) travel time.
        stay: the move that goes nowhere.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        columns, rows = rig.views.azimuths, len(rig.views.elevations)
        row, column = np.divmod(np.arange(rows * columns), columns)
        self.angles = np.stack(
            [column * 2 * np.pi / columns, np.radians(rig.views.elevations)[row]], axis=1
        )
        across, up = min(rig.moves.azimuth, columns // 2), min(rig.moves.elevation, rows - 1)
        self.steps = np.array(
            [(a, e) for e in range(-up, up + 1) for a in range(-across, across + 1)]
        )
        self.stay = len(self.steps) // 2
        target_row = row[:, None] + self.steps[:, 1]
        target_column = (column[:, None] + self.steps[:, 0]) % columns
        self.next_view = target_row.clip(0, rows - 1) * columns + target_column
        repeats_half_turn = 2 * self.steps[:, 0] == columns
        self.legal = (target_row >= 0) & (target_row < rows) & ~repeats_half_turn
        self._speeds = np.radians([joint.speed for joint in rig.moving_joints])
        self.seconds = self.travel_seconds(
            self.change(np.arange(self.views)[:, None], self.next_view)
        )

    @property
    def views(self) -> int:
        return len(self.angles)

    @property
    def moves(self) -> int:
        return len(self.steps)

    @property
    def home(self) -> int:
        """The view at azimuth zero that is nearest to the horizon."""
        return int(np.abs(self.angles).sum(axis=1).argmin())

    def change(self, start: ArrayLike, end: ArrayLike) -> np.ndarray:
        """(..., 2) from one view to another; the azimuth takes the short way round."""
        change = self.angles[np.asarray(end)] - self.angles[np.asarray(start)]
        change[..., 0] = wrap(change[..., 0])
        return change

    def travel_seconds(self, change: np.ndarray) -> np.ndarray:
        return np.asarray((np.abs(change[..., : len(self._speeds)]) / self._speeds).max(axis=-1))

    def motion(self, previous: ArrayLike | None, view: ArrayLike) -> np.ndarray:
        """(..., MOTION_SIZE) what the agent knows of its last move; None starts an episode."""
        change = self.change(view if previous is None else previous, view)
        first = np.full_like(change[..., :1], previous is None)
        return np.concatenate(
            [change, self.angles[np.asarray(view)], first], axis=-1, dtype=np.float32
        )

    def move_between(self, start: int, end: int) -> int | None:
        """The legal move that leads there, if there is one."""
        moves = np.flatnonzero((self.next_view[start] == end) & self.legal[start])
        return int(moves[0]) if len(moves) else None

    def random_moves(self, views: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        legal = self.legal[views]
        return np.asarray(np.where(legal, rng.random(legal.shape), -1).argmax(axis=-1))

    def joint_change(self, positions: np.ndarray, view: ArrayLike) -> np.ndarray:
        """(..., joints) from joint positions to a view; the turntable takes the short way round."""
        change = self.angles[np.asarray(view), : len(positions)] - positions
        change[..., 0] = wrap(change[..., 0])
        return np.asarray(change)

    def nearest_view(self, positions: np.ndarray) -> int:
        return int(np.abs(self.joint_change(positions, np.arange(self.views))).sum(axis=1).argmin())

    def camera_axes(self) -> np.ndarray:
        """(V, 3, 3) whose columns are the camera's right, up and backward, in the table's frame."""
        (cos_a, cos_e), (sin_a, sin_e) = np.cos(self.angles.T), np.sin(self.angles.T)
        backward = np.stack([cos_e * cos_a, cos_e * sin_a, sin_e], axis=1)
        up = np.stack([-sin_e * cos_a, -sin_e * sin_a, cos_e], axis=1)
        return np.stack([np.cross(up, backward), up, backward], axis=2)
