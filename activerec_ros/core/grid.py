"""A rig compiled into tables that NumPy and torch both index. Angles are in radians."""

from collections import deque
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from activerec_ros.core.errors import InputError
from activerec_ros.core.rig import Rig

MOTION_SIZE = 5
"""A motion row: change of azimuth, change of elevation, azimuth, elevation, 1 on a first view."""
REACH = np.radians(60.5)
"""Of a move between listed viewpoints, unless their table says otherwise."""
_SCORE_OF_LONGEST_MOVE = 0.005


def wrap(angle: ArrayLike) -> np.ndarray:
    """The same angle, in [-pi, pi)."""
    return (np.asarray(angle) + np.pi) % (2 * np.pi) - np.pi


def camera_axes(angles: np.ndarray) -> np.ndarray:
    """(V, 2) -> (V, 3, 3): the camera's right, up and backward as columns, in the table's frame."""
    (cos_a, cos_e), (sin_a, sin_e) = np.cos(angles.T), np.sin(angles.T)
    backward = np.stack([cos_e * cos_a, cos_e * sin_a, sin_e], axis=1)
    up = np.stack([-sin_e * cos_a, -sin_e * sin_a, cos_e], axis=1)
    return np.stack([np.cross(up, backward), up, backward], axis=2)


def within_reach(angles: np.ndarray) -> np.ndarray:
    """(V, 2) -> (V, V)"""
    directions = camera_axes(angles)[:, :, 2]
    return np.asarray(directions @ directions.T > np.cos(REACH))


class ViewGrid:
    """V views, and M moves from each.

    Attributes:
        angles: (V, 2) azimuth and elevation.
        positions: (V, J) of the joints.
        continuous: (J,) true for a joint that turns endlessly.
        steps: (M, 2) stops of azimuth and of elevation that each move of a regular grid covers.
            None for listed viewpoints, whose moves are numbered by elevation, then by turn.
        next_view: (V, M) where a move ends. Azimuth wraps and elevation clamps.
        legal: (V, M) false where a move would be clamped, repeats another, or does not exist.
        seconds: (V, M) travel time.
        stay: the move that goes nowhere.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig, joints = rig, rig.joints.moving
        self.angles = np.radians(rig.views.angles)
        self.positions = np.radians(rig.joint_positions())
        self.continuous = np.array([j is rig.joints.azimuth and not j.limits for j in joints])
        self.speeds = np.radians([joint.speed for joint in joints])
        self.steps: np.ndarray | None = None
        self._turned: dict[int, np.ndarray] = {}
        if rig.views.azimuths:
            self._compile_grid(rig.views.azimuths, len(rig.views.elevations))
        else:
            self._compile_points()
        self.seconds = self.travel_seconds(
            self.joint_change(self.positions[:, None], self.next_view)
        )

    def _compile_grid(self, columns: int, rows: int) -> None:
        row, column = np.divmod(np.arange(self.views), columns)
        window = self.rig.moves
        across, up = min(window.azimuth, columns // 2), min(window.elevation, rows - 1)
        self.steps = np.array(
            [(a, e) for e in range(-up, up + 1) for a in range(-across, across + 1)]
        )
        self.stay = len(self.steps) // 2
        target_row = row[:, None] + self.steps[:, 1]
        target_column = (column[:, None] + self.steps[:, 0]) % columns
        self.next_view = target_row.clip(0, rows - 1) * columns + target_column
        repeats_half_turn = 2 * self.steps[:, 0] == columns
        self.legal = (target_row >= 0) & (target_row < rows) & ~repeats_half_turn

    def _compile_points(self) -> None:
        near, neighbours = within_reach(self.angles), []
        for view, point in enumerate(self.rig.views.points):
            allowed = np.flatnonzero(near[view]) if point.safe_to is None else point.safe_to
            others = np.setdiff1d(allowed, [view]).astype(int)
            neighbours.append(others[np.lexsort(self.change(view, others).round(4).T)])
        counts = np.array([len(others) for others in neighbours])
        self.stay, self.legal = 0, np.arange(1 + counts.max()) <= counts[:, None]
        self.next_view = np.arange(self.views)[:, None].repeat(self.legal.shape[1], axis=1)
        self.next_view[:, 1:][self.legal[:, 1:]] = np.concatenate(neighbours)

    @property
    def views(self) -> int:
        return len(self.angles)

    @property
    def moves(self) -> int:
        return int(self.legal.shape[1])

    @property
    def home(self) -> int:
        """The view at azimuth zero that is nearest to the horizon."""
        return int(np.abs(wrap(self.angles)).sum(axis=1).argmin())

    @cached_property
    def cells(self) -> np.ndarray:
        """(V, 2) row and column on a chart, which has the highest elevation at the top."""
        azimuths, elevations = self.angles.round(6).T
        ranks = [
            np.unique(a, return_inverse=True)[1] for a in (-elevations, azimuths % (2 * np.pi))
        ]
        return np.stack(ranks, axis=1)

    def change(self, start: ArrayLike, end: ArrayLike) -> np.ndarray:
        """(..., 2) from one view to another; the azimuth takes the short way round."""
        change = self.angles[np.asarray(end)] - self.angles[np.asarray(start)]
        change[..., 0] = wrap(change[..., 0])
        return change

    def before_turning(self, yaw: float) -> np.ndarray:
        """(V,) for an object turned by `yaw`: the nearest view of the same side, unturned."""
        degrees = round(np.degrees(yaw)) % 360
        if degrees not in self._turned:
            # A little more, so that all views of a grid break a tie the same way.
            angles = self.angles - [np.radians(degrees + 0.01), 0]
            self._turned[degrees] = np.abs(wrap(angles[:, None] - self.angles)).sum(2).argmin(1)
        return self._turned[degrees]

    def travel_seconds(self, joint_change: np.ndarray) -> np.ndarray:
        return np.asarray((np.abs(joint_change) / self.speeds).max(axis=-1))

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

    def best_move(self, scores: np.ndarray, views: np.ndarray | int) -> np.ndarray:
        """The best legal move from each view; among moves of about equal score, the shortest."""
        travel = _SCORE_OF_LONGEST_MOVE * self.seconds[views] / (self.seconds.max() or 1)
        return np.asarray(np.where(self.legal[views], scores - travel, -np.inf).argmax(axis=-1))

    def routes(self, start: int) -> dict[int, list[int]]:
        """For each reachable view, the views along the way with the fewest legal moves."""
        routes: dict[int, list[int]] = {start: []}
        frontier = deque([start])
        while frontier:
            view = frontier.popleft()
            for target in self.next_view[view, self.legal[view]].tolist():
                if target not in routes:
                    routes[target] = [*routes[view], target]
                    frontier.append(target)
        return routes

    def require_connected(self, source: object) -> None:
        if self.rig.views.azimuths:
            return
        reached, returns = self.routes(self.home), np.arange(self.views) == self.home
        for _ in range(self.views):
            returns = returns[self.next_view].any(axis=1)
        for view in range(self.views):
            if view not in reached or not returns[view]:
                azimuth, elevation = self.rig.views.angles[view]
                raise InputError(
                    f"{source}: no moves lead to and from the viewpoint at azimuth {azimuth:g}, "
                    f"elevation {elevation:g}: add one in between, or name it under safe_to"
                )

    def uniform(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        return rng.random(shape)

    def random_moves(self, views: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        legal = self.legal[views]
        return np.asarray(np.where(legal, rng.random(legal.shape), -1).argmax(axis=-1))

    def joint_change(self, positions: np.ndarray, view: ArrayLike) -> np.ndarray:
        """(..., J) from joint positions to a view; a continuous joint takes the short way round."""
        return self.shortest(self.positions[np.asarray(view)] - positions)

    def shortest(self, joint_change: np.ndarray) -> np.ndarray:
        return np.where(self.continuous, wrap(joint_change), joint_change)

    def nearest_view(self, positions: np.ndarray) -> int:
        return int(np.abs(self.joint_change(positions, np.arange(self.views))).sum(axis=1).argmin())

    def camera_axes(self) -> np.ndarray:
        return camera_axes(self.angles)

    @cached_property
    def directions(self) -> np.ndarray:
        """(V, 3) unit vectors from the object to the camera."""
        return self.camera_axes()[:, :, 2]
