"""Which sides of a part a rig's views show, and how to get round to the rest."""

import numpy as np

from activerec_ros.core.grid import ViewGrid, camera_axes
from activerec_ros.parts.settings import SETTINGS

_DISCOUNT, _MOST_MOVES = 0.6, 12
_ROUNDING = np.radians(2.6)
"""Poses are whole steps of azimuth."""


class Sides:
    """A side is the direction of one of the rig's views."""

    def __init__(self, grid: ViewGrid) -> None:
        self._grid = grid
        # With one elevation, a steep camera still has to go all the way round.
        self._weights = np.array([1, np.ptp(grid.angles[:, 1]) > 0])
        self.apart = self.angles_to(grid.angles)
        """(V, V) radians."""
        self.shows = self.shown_from(grid.angles)
        spacing = np.where(self.apart > _ROUNDING, self.apart, np.pi).min(axis=1).max()
        self.second_look = max(np.radians(SETTINGS.second_look_degrees), spacing + _ROUNDING)

    def angles_to(self, angles: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
        """(N, 2) azimuths and elevations -> (N, V) radians to each side, or to each of `others`."""
        others = self._grid.angles if others is None else others
        ours, theirs = (camera_axes(a * self._weights)[:, :, 2] for a in (angles, others))
        return np.arccos((ours @ theirs.T).clip(-1, 1))

    def shown_from(self, angles: np.ndarray) -> np.ndarray:
        return self.angles_to(angles) <= np.radians(SETTINGS.side_degrees) + _ROUNDING

    def tour(self, unseen: np.ndarray, here: int) -> list[int]:
        """Few views that show the unseen sides: each time the nearest of the most useful."""
        unseen, views = unseen.copy(), [here]
        while unseen.any():
            gains = self.shows[:, unseen].sum(axis=1) - 0.1 * self.apart[views[-1]].round(3)
            views.append(int(gains.argmax()))
            unseen &= ~self.shows[views[-1]]
        return views[1:]

    def gains(self, unseen: np.ndarray, here: int) -> np.ndarray:
        """(V,) from 0 to 1: how much each view helps to see the unseen sides."""
        new = self.shows[:, unseen].sum(axis=1)
        planned = np.isin(np.arange(len(new)), self.tour(unseen, here))
        return 0.5 * new / max(new.max(), 1) + 0.5 * planned

    def move_scores(self, gains: np.ndarray, here: int) -> np.ndarray:
        """(M,) a view's gain, or what is left of a farther one's on the way there."""
        grid, values = self._grid, gains
        for _ in range(_MOST_MOVES):
            onward = np.where(grid.legal, values[grid.next_view], 0).max(axis=1)
            values = np.maximum(gains, _DISCOUNT * onward)
        return (values[grid.next_view[here]] / max(values.max(), 1e-9)).astype(np.float32)

    def views_needed(self) -> int:
        """To see every side from the home view, if nothing goes wrong."""
        grid, here, count = self._grid, self._grid.home, 1
        unseen = ~self.shows[here]
        while unseen.any() and count < grid.views:
            scores = self.move_scores(self.gains(unseen, here), here)
            here, count = grid.next_view[here, grid.best_move(scores, here)], count + 1
            unseen &= ~self.shows[here]
        return count
