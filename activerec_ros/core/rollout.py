"""The episode loop over a batch of stored samples, for NumPy arrays and for torch tensors."""

from collections.abc import Iterator
from typing import Generic

import numpy as np

from activerec_ros.core.faults import (
    NO_FAULTS,
    FaultRates,
    Indices,
    MoveTables,
    Positions,
    make_moves,
)


class Rollout(Generic[Indices]):
    """Keeps track of where each episode is. The caller looks and chooses:

        for step in rollout:
            state = fuse(look(rollout.views), rollout.motion, state)
            rollout.choose(policy(state, rollout.legal))

    Args:
        grid: a `ViewGrid` for arrays, or a `DeviceGrid` for tensors.
        starts: (B,) the first view of each episode.
        length: the views in an episode.
        faults: only its motor failures apply here; covering a view is part of looking.
        can_fail: (B,) the episodes whose moves may fail.

    Attributes:
        path: a (B,) for each view so far, as the encoders reported it.
        views: (B,) what the camera really sees. It leaves `path` after an unreported failure.
    """

    def __init__(
        self,
        grid: MoveTables[Indices],
        starts: Indices,
        length: int,
        rng: np.random.Generator,
        faults: FaultRates = NO_FAULTS,
        can_fail: Indices | bool = True,
    ) -> None:
        self._grid, self._length, self._rng = grid, length, rng
        self._faults, self._can_fail = faults, can_fail
        self._moves: Indices | None = None
        self.views, self.path = starts, [starts]

    def __iter__(self) -> Iterator[int]:
        """Makes the chosen moves between one step and the next."""
        for step in range(self._length):
            if step:
                self._move()
            yield step

    def choose(self, moves: Indices) -> None:
        """(B,) the next moves. After the last view they are not made."""
        self._moves = moves

    @property
    def is_last(self) -> bool:
        return len(self.path) == self._length

    @property
    def reported(self) -> Indices:
        """(B,) where the agent believes that it is."""
        return self.path[-1]

    @property
    def legal(self) -> Indices:
        """(B, moves)"""
        return self._grid.legal[self.reported]

    @property
    def motion(self) -> Indices:
        """(B, MOTION_SIZE) what the agent knows of its last move."""
        return self._grid.motion(self.path[-2] if len(self.path) > 1 else None, self.reported)

    def _move(self) -> None:
        moves, self._moves = self._moves, None
        if moves is None:
            raise RuntimeError("call choose(moves) at every step but the last")
        at = Positions(self.views, self.reported)
        at, _ = make_moves(self._grid, at, moves, self._faults, self._rng, self._can_fail)
        self.views = at.true
        self.path.append(at.reported)
