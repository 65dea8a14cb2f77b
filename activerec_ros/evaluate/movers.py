"""Ways to choose the next move: the learned policy, and the baselines that it has to beat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.networks import Networks, best_moves


@dataclass(frozen=True)
class Situation:
    """What a batch of episodes knows."""

    networks: Networks
    grid: ViewGrid
    state: np.ndarray
    path: np.ndarray
    """(B, views so far), as the encoders reported them."""
    rng: np.random.Generator

    @property
    def views(self) -> np.ndarray:
        return self.path[:, -1]


Mover = Callable[[Situation], np.ndarray]


def learned(now: Situation) -> np.ndarray:
    return best_moves(now.networks, now.grid, now.state, now.views)


def random(now: Situation) -> np.ndarray:
    return now.grid.random_moves(now.views, now.rng)


def largest(now: Situation) -> np.ndarray:
    """The move through the widest angle, but not back to a direction that it has seen."""
    directions = now.grid.camera_axes()[:, :, 2]
    cosines = directions[now.grid.next_view[now.views]] @ directions[now.path].transpose(0, 2, 1)
    seen = cosines.max(axis=2) > 0.999
    nearness = cosines[..., -1] + 2 * seen + 1e-4 * now.rng.random(seen.shape)
    return np.asarray(np.where(now.grid.legal[now.views], nearness, np.inf).argmin(axis=1))


@dataclass(frozen=True)
class Sweep:
    """Turns by a fixed step each move, while heading for one row of the grid and staying there."""

    turn: int
    row: int

    def __call__(self, now: Situation) -> np.ndarray:
        grid, columns = now.grid, now.grid.rig.views.azimuths
        rows_away = np.abs(grid.next_view[now.views] // columns - self.row)
        allowed = grid.legal[now.views] & ((grid.steps[:, 0] - self.turn) % columns == 0)
        return np.asarray(np.where(allowed, rows_away, np.inf).argmin(axis=1))


def all_sweeps(grid: ViewGrid) -> list[Sweep]:
    turns, rows = np.unique(grid.steps[:, 0]).tolist(), range(len(grid.rig.views.elevations))
    return [Sweep(turn, row) for turn in turns for row in rows]
