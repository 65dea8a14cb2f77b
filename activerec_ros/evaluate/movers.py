"""Ways to choose the next move: the learned policy, and the baselines that it has to beat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from activerec_ros.core.grid import ViewGrid, wrap
from activerec_ros.core.networks import Networks, best_moves
from activerec_ros.core.rollout import Rollout

SAME_DIRECTION = 0.999
"""Two directions count as the same if their cosine is above this."""
_COARSE = np.radians(22.5)


@dataclass(frozen=True)
class Situation:
    """What a mover may use to choose the next moves of a batch of episodes."""

    grid: ViewGrid
    path: np.ndarray
    """(B, views so far), as the encoders reported them."""
    rng: np.random.Generator
    networks: Networks | None = None
    state: np.ndarray | None = None

    @property
    def views(self) -> np.ndarray:
        return self.path[:, -1]


Mover = Callable[[Situation], np.ndarray]


def learned(now: Situation) -> np.ndarray:
    assert now.networks and now.state is not None
    return best_moves(now.networks, now.grid, now.state, now.views)


def random(now: Situation) -> np.ndarray:
    return now.grid.random_moves(now.views, now.rng)


def largest(now: Situation) -> np.ndarray:
    """The move through the widest angle, but not back to a direction that it has seen."""
    directions = now.grid.directions
    cosines = directions[now.grid.next_view[now.views]] @ directions[now.path].transpose(0, 2, 1)
    seen = cosines.max(axis=2) > SAME_DIRECTION
    nearness = cosines[..., -1] + 2 * seen + 1e-4 * now.rng.random(seen.shape)
    return np.asarray(np.where(now.grid.legal[now.views], nearness, np.inf).argmin(axis=1))


def plan(
    mover: Mover, grid: ViewGrid, starts: np.ndarray, views: int, rng: np.random.Generator
) -> np.ndarray:
    """(B, views - 1): all the moves of a mover that does not use the pictures."""
    rollout, moves = Rollout(grid, starts, views - 1, rng), np.zeros((len(starts), views - 1), int)
    for step in rollout:
        moves[:, step] = mover(Situation(grid, np.column_stack(rollout.path), rng))
        rollout.choose(moves[:, step])
    return moves


@dataclass(frozen=True)
class Sweep:
    """Turns by a fixed angle each move, while heading for one elevation and staying there."""

    turn: float
    elevation: float

    def __call__(self, now: Situation) -> np.ndarray:
        grid, targets = now.grid, now.grid.next_view[now.views]
        turns = grid.change(now.views[:, None], targets)[..., 0]
        # On a regular grid the turn can always be exact, and comes first.
        weight = 1 if grid.steps is None else 100
        misses = weight * np.abs(wrap(turns - self.turn)) + np.abs(
            grid.angles[targets, 1] - self.elevation
        )
        return np.asarray(np.where(grid.legal[now.views], misses, np.inf).argmin(axis=1))


def all_sweeps(grid: ViewGrid) -> list[Sweep]:
    turns = grid.change(np.arange(grid.views)[:, None], grid.next_view)[grid.legal][:, 0]
    elevations = grid.angles[:, 1]
    if grid.steps is None:
        turns, elevations = (np.round(a / _COARSE) * _COARSE for a in (turns, elevations))
    return [Sweep(t, e) for t in np.unique(turns.round(6)) for e in np.unique(elevations)]
