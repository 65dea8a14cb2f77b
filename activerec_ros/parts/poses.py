"""Poses of the camera in a part's own frame: one of the rig's elevations, and an azimuth."""

import numpy as np

from activerec_ros.core.grid import ViewGrid, wrap

AZIMUTHS, NEIGHBOURS = 72, 4
STEP = 2 * np.pi / AZIMUTHS
_WINDOW = np.radians(11)


def angular_distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(..., 2) azimuths and elevations -> (...) the sum of the two angles between them."""
    return np.abs(wrap(one - other)).sum(axis=-1)


class Poses:
    """Attributes:
    elevations: (L,) the rig's, in radians.
    of_views: (V, 2) for each of the rig's views, its elevation's number and its azimuth in steps.
    """

    def __init__(self, grid: ViewGrid) -> None:
        self.elevations = np.unique(grid.angles[:, 1].round(3))
        self.of_views = self.at(grid.angles)
        self.shape = len(self.elevations), AZIMUTHS

    def at(self, angles: np.ndarray) -> np.ndarray:
        """(N, 2) azimuths and elevations -> (N, 2) poses."""
        levels = np.abs(angles[:, 1, None] - self.elevations).argmin(axis=1)
        return np.stack([levels, np.rint(angles[:, 0] / STEP).astype(int)], axis=1)

    def nearest(self, angles: np.ndarray) -> np.ndarray:
        """(N, 2) of taught views -> (L, AZIMUTHS, NEIGHBOURS) those that may stand for each pose.
        The nearest comes first, and is repeated where the others are too far away."""
        turns = wrap(np.arange(AZIMUTHS)[:, None] * STEP - angles[:, 0])
        distances = np.hypot(turns, 2 * (self.elevations[:, None, None] - angles[:, 1]))
        order = np.argsort(distances, axis=2)[..., np.arange(NEIGHBOURS) % len(angles)]
        distances = np.take_along_axis(distances, order, axis=2)
        return np.where(distances <= distances[..., :1] + _WINDOW, order, order[..., :1])

    def moved(self, pose: np.ndarray, change: np.ndarray) -> np.ndarray:
        """(..., 2) where a move leads from a pose."""
        level, azimuth = np.moveaxis(pose + change, -1, 0)
        return np.stack([level.clip(0, self.shape[0] - 1), azimuth % AZIMUTHS], axis=-1)

    def cheapest_paths(
        self, costs: np.ndarray, reported: list[np.ndarray], slip: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The Viterbi algorithm. A path follows the reported moves, or pays `slip` to jump.

        Args:
            costs: (rings, looks, L, AZIMUTHS)
            reported: each look's pose in the rig's own frame.

        Returns:
            (rings,) total costs, and (rings, looks, 2) poses.
        """
        rings, every = np.arange(len(costs)), np.moveaxis(np.indices(self.shape), 0, -1)
        total = costs[:, 0] + np.where(every[..., 0] == reported[0][0], 0, slip)
        total, sources = total.reshape(len(rings), -1), []
        for look in range(1, len(reported)):
            level, azimuth = self.moved(every, reported[look - 1] - reported[look]).reshape(-1, 2).T
            before = level * AZIMUTHS + azimuth
            jump = total.min(axis=1, keepdims=True) + slip
            sources.append(
                np.where(total[:, before] <= jump, before, total.argmin(axis=1)[:, None])
            )
            total = np.minimum(total[:, before], jump) + costs[:, look].reshape(len(rings), -1)
        path = [total.argmin(axis=1)]
        for source in reversed(sources):
            path.append(source[rings, path[-1]])
        return total.min(axis=1), np.stack(
            np.divmod(np.stack(path[::-1], axis=1), AZIMUTHS), axis=2
        )
