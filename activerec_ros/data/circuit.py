"""The pictures of one placement: where to stop next, and what each stop has shown."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.frames import pictures_differ
from activerec_ros.hardware.motion_controller import reaches

_STEP_DEGREES = 10
_SECONDS_PER_ELEVATION, _MOST_SECONDS = 30, 90
_CLOSING_SECONDS = 3
"""For the last stop, for parking the table and for storing the pictures."""
Angles = tuple[float, float]


class Stop(NamedTuple):
    view: int
    turn: float | None = None
    """Radians past the view, from wherever the table is. None makes one of the rig's moves."""


class Photographs(NamedTuple):
    block: np.ndarray
    """The picture of each view."""
    between: dict[Angles, np.ndarray]
    """By azimuth and elevation, in degrees."""


def tour(grid: ViewGrid, start: int) -> Iterator[int]:
    """Legal moves that pass every view, always heading for the quickest new one."""
    here, unseen = start, set(range(grid.views)) - {start}
    while unseen:
        routes = grid.routes(here)
        seconds = grid.travel_seconds(
            grid.joint_change(grid.positions[here], np.arange(grid.views))
        )
        reachable = unseen & routes.keys()
        if not reachable:
            raise InputError("the rig's moves do not reach all of its views: widen `moves`")
        # Between equals it goes on the same way round.
        here = min(
            reachable,
            key=lambda v: (len(routes[v]), seconds[v].round(3), (v - start) % grid.views),
        )
        yield from routes[here]
        unseen -= set(routes[here])


def unmoved(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two blocks show the same from most views."""
    return 2 * sum(map(pictures_differ, one, other)) < len(one)


class Circuit:
    """Begins with the picture of wherever the rig stands.

    Args:
        seconds: for it all. Pictures between the stops are left out to keep to it; 0 takes none.

    Attributes:
        missed: how many were left out.
    """

    def __init__(self, grid: ViewGrid, seconds: float | None = None) -> None:
        if seconds is None:
            seconds = min(_SECONDS_PER_ELEVATION * len(grid.rig.views.elevations), _MOST_SECONDS)
        self._grid, self._deadline = grid, time.monotonic() + seconds - _CLOSING_SECONDS
        azimuths, self.missed = grid.rig.views.azimuths, 0
        self._turns: list[float] = []
        """Degrees past each stop."""
        if azimuths and seconds:
            steps = round(360 / azimuths / _STEP_DEGREES)
            self._turns = np.linspace(0, 360 / azimuths, steps, endpoint=False)[1:].tolist()
        self._pictures: dict[int, np.ndarray] = {}
        self._between: dict[Angles, np.ndarray] = {}
        self._stop: Stop | None = None

    @property
    def leaves_the_views(self) -> bool:
        return bool(self._turns)

    def take(self, view: int, picture: np.ndarray) -> Stop | None:
        """Returns the next stop, if there is one."""
        if self._stop is None:
            self._stops = self._dense(view) if self._turns else map(Stop, tour(self._grid, view))
        elif view != self._stop.view:
            raise RigFault("the rig stopped short of a view: check for a jam")
        if self._stop and self._stop.turn:
            azimuth, elevation = self._grid.rig.views.angles[view]
            azimuth = round(azimuth + float(np.degrees(self._stop.turn)), 3)
            self._between[azimuth, elevation] = picture
        else:
            self._pictures[view] = picture
        self._stop = next(self._stops, None)
        return self._stop

    def photographs(self) -> Photographs:
        block = np.array([self._pictures[view] for view in range(self._grid.views)])
        if np.ptp(block) < 16:
            raise RigFault("the camera shows nothing, so this was not stored: check lens and light")
        return Photographs(block, dict(sorted(self._between.items())))

    def _dense(self, start: int) -> Iterator[Stop]:
        """While behind time, it halts only at the views."""
        stops = [
            Stop(view, turn)
            for view in dict.fromkeys([start, *tour(self._grid, start)])
            for turn in np.radians([0, *self._turns]).tolist()
            if reaches(self._grid, view, turn)
        ][1:]
        schedule = np.linspace(time.monotonic(), self._deadline, len(stops) + 1)[1:]
        for stop, due in zip(stops, schedule, strict=True):
            if not stop.turn or time.monotonic() < due:
                yield stop
            else:
                self.missed += 1
