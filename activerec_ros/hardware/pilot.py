"""Moves a rig within its limits, one move at a time, and says where it has settled."""

import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from activerec_ros.hardware.driver import Driver, Reading, RigFault

_TOLERANCE = np.radians(1.0)
_STILL = np.radians(0.1)
_STALL_SECONDS = 0.5
"""How long past its time a move may stand still short of its target."""
_SHORTEST_MOVE_SECONDS = 0.1
_SLOWNESS, _GRACE_SECONDS = 3, 5.0
"""A move may take this many times as long as it should, and this much more."""


@dataclass
class _Task:
    target: int | None
    """None only finds out where the rig is."""
    due: float
    deadline: float
    route: list[int] | None = None
    """While homing: the views that are still to come."""
    resting: np.ndarray | None = None
    rested: float = 0.0
    """The positions at which the joints have stood, and since when."""


class Pilot:
    """Any method may raise `RigFault`; the rig has been halted by then.

    Args:
        speed: how many times faster than the rig file a simulator runs.
    """

    def __init__(self, driver: Driver, speed: float = 1.0) -> None:
        self.driver, self._grid, self._speed = driver, driver.grid, speed
        self._task: _Task | None = None
        self.reading = Reading(None)

    @property
    def moving(self) -> bool:
        return self._task is not None and (self._task.target, self._task.route) != (None, None)

    def at_a_view(self) -> bool:
        self.poll()
        try:
            self._view_at(self._known_positions())
        except RigFault:
            return False
        return True

    def locate(self) -> None:
        """Moves nothing; `poll` then gives the view that the rig stands at."""
        self._require_idle()
        self._task = self._task or _Task(None, 0.0, time.monotonic() + 2 * _GRACE_SECONDS)

    def go(self, view: int) -> None:
        self._require_idle()
        self.reading = self.driver.read()
        here = self._view_at(self._known_positions())
        if self._grid.move_between(here, view) is None:
            raise RigFault(f"view {view} was asked for, which is not one move from view {here}")
        self._drive(view)

    def home(self) -> None:
        """Finds the position if it is unknown, then goes to the home view."""
        self._require_idle()
        self.driver.home()
        self._task = _Task(None, 0.0, np.inf, route=[])
        self.poll()

    def halt(self) -> None:
        moving, self._task = self.moving, None
        if moving:
            with suppress(RigFault):  # a driver that has failed has done what it can
                self.driver.halt()

    def poll(self) -> int | None:
        """Call it often. Returns the view, once, when the rig has settled there."""
        try:
            self.reading = self.driver.read()
            return self._advance(self._task) if self._task else None
        except RigFault:
            self.halt()
            self.reading = Reading(None)
            raise

    def _advance(self, task: _Task) -> int | None:
        now = time.monotonic()
        if self.reading.moving:
            task.resting = None
        else:
            positions = self._known_positions()
            if task.resting is None or self._distance(positions - task.resting) > _STILL:
                task.resting, task.rested = positions, now
            if now >= task.due and now - task.rested >= self._grid.rig.settle_seconds / self._speed:
                return self._conclude(task, positions, waited=now - max(task.due, task.rested))
        if now > task.deadline:
            raise RigFault("the rig did not come to rest in time: check its motors and speeds")
        return None

    def _conclude(self, task: _Task, positions: np.ndarray, waited: float) -> int | None:
        if task.route is not None and task.target is None:
            self._drive_along(self._way_home(positions))
            return None
        short = task.target is not None and (
            self._distance(self._grid.positions[task.target] - positions) > _TOLERANCE
        )
        if short and waited < max(_STALL_SECONDS / self._speed, 0.1):
            return None
        view = self._view_at(positions)
        if task.route is not None and short:
            raise RigFault("the rig stopped short on its way home: check for a jam")
        if task.route:
            self._drive_along(task.route)
            return None
        self._task = None
        return view

    def _way_home(self, positions: np.ndarray) -> list[int]:
        """An arm keeps to its safe transitions, so it has to be on one already."""
        grid = self._grid
        if not grid.rig.joints.arm:
            return [grid.home]
        starts, moves = np.nonzero(grid.legal)
        ends = grid.next_view[starts, moves]
        spans, offsets = (
            grid.positions[ends] - grid.positions[starts],
            positions - grid.positions[starts],
        )
        shares = ((offsets * spans).sum(axis=1) / ((spans**2).sum(axis=1) + 1e-12)).clip(0, 1)
        misses = np.abs(offsets - shares[:, None] * spans).max(axis=1)
        if misses.min() > 2 * _TOLERANCE:
            raise RigFault("the arm is off its safe paths: jog it to a viewpoint yourself")
        end = int(ends[(misses - 1e-6 * shares).argmin()])
        return [end, *grid.routes(end)[grid.home]]

    def _drive_along(self, route: list[int]) -> None:
        self._drive(route[0]).route = route[1:]

    def _drive(self, view: int) -> _Task:
        """Views lie within the joints' limits, so a straight move to one never leaves them."""
        positions = self._known_positions()
        change = self._grid.joint_change(positions, view)
        seconds = (
            max(float(self._grid.travel_seconds(change)), _SHORTEST_MOVE_SECONDS) / self._speed
        )
        self._task = None
        expected, now = self.driver.move(positions + change, seconds), time.monotonic()
        deadline = now + _SLOWNESS * expected + _GRACE_SECONDS + self._grid.rig.settle_seconds
        self._task = _Task(
            view, now + (0 if expected == np.inf else min(seconds, expected)), deadline
        )
        return self._task

    def _view_at(self, positions: np.ndarray) -> int:
        view = self._grid.nearest_view(positions)
        if self._distance(self._grid.positions[view] - positions) > _TOLERANCE:
            raise RigFault("the rig stands between two views: call the home service")
        return view

    def _known_positions(self) -> np.ndarray:
        if self.reading.positions is None:
            raise RigFault("the rig's position is unknown: call the home service")
        return self.reading.positions

    def _require_idle(self) -> None:
        if self.moving:
            raise RigFault("busy: call stop first")

    def _distance(self, change: np.ndarray) -> float:
        return float(np.abs(self._grid.shortest(change)).max())
