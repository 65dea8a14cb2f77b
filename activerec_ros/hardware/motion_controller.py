"""Moves a rig within its limits, one move at a time, and says where it has settled."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from activerec_ros.core.grid import ViewGrid
from activerec_ros.hardware.driver import Driver, Reading, RigFault

_TOLERANCE = np.radians(1.0)
_STILL = np.radians(0.1)
_STALL_SECONDS = 0.5
"""How long past its time a move may stand still short of its target."""
_SHORTEST_MOVE_SECONDS = 0.1
_SLOWNESS, _GRACE_SECONDS = 3, 5.0
"""A move may take this many times as long as it should, and this much more."""
_STOPPED_SECONDS = 0.15
"""How long the joints must stand after a halt."""


@dataclass
class _Task:
    target: int | None
    """None only finds out where the rig is."""
    due: float
    deadline: float
    route: list[int] | None = None
    """While homing: the views that are still to come."""
    turn: float = 0.0
    """Radians of azimuth past the target."""
    may_move: Callable[[], bool] | None = None
    resting: np.ndarray | None = None
    rested: float = 0.0
    """The positions at which the joints have stood, and since when."""


class MotionController:
    """Any method may raise `RigFault`; the rig has been halted by then.

    Args:
        speed: how many times faster than the rig file a simulator runs.

    Attributes:
        halt_failure: why the rig may be moving in spite of a halt; mostly empty.
    """

    def __init__(self, driver: Driver, speed: float = 1.0) -> None:
        self.driver, self._grid, self._speed = driver, driver.grid, speed
        self._task: _Task | None = None
        self._braking: _Task | None = None
        self.reading, self.halt_failure = Reading(None), ""
        self._lowest, self._highest = _believable_positions(driver)

    @property
    def braking(self) -> bool:
        """From a halt until the joints have stopped, or it has failed."""
        return self._braking is not None and not self.halt_failure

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

    def locate(self, may_move: Callable[[], bool] | None = None) -> None:
        """`poll` then gives the view that the rig stands at. With `may_move`, a rig that has
        halted between two views waits until that holds, and first goes on to one."""
        self._require_idle()
        self._task = self._task or _Task(None, 0.0, time.monotonic() + 2 * _GRACE_SECONDS)
        self._task.may_move = may_move

    def go(self, view: int) -> None:
        self._require_idle()
        self.reading = self.driver.read()
        here = self._view_at(self._known_positions())
        if self._grid.move_between(here, view) is None:
            raise RigFault(f"view {view} was asked for, which is not one move from view {here}")
        self._drive(view)

    def go_past(self, view: int, turn: float) -> None:
        """From anywhere to `turn` radians of azimuth past a view. An arm has no such paths."""
        self._require_idle()
        if not reaches(self._grid, view, turn):
            raise RigFault(f"the rig cannot turn {np.degrees(turn):g} degrees past view {view}")
        self.reading = self.driver.read()
        self._drive(view, turn)

    def home(self) -> None:
        """Finds the position if it is unknown, then goes to the home view."""
        self._require_idle()
        self.driver.home()
        self._braking, self.halt_failure = None, ""
        self._task = _Task(None, 0.0, np.inf, route=[])
        self.poll()

    def halt(self) -> None:
        moving, self._task = self.moving, None
        if moving:
            self._brake()

    def retry_halt(self) -> None:
        if self.halt_failure:
            self._brake()

    def poll(self) -> int | None:
        """Call it often. Returns the view, once, when the rig has settled there."""
        try:
            self.reading = self.driver.read()
            if self._braking:
                self._watch_braking(self._braking)
            return self._advance(self._task) if self._task else None
        except RigFault as fault:
            if self.braking:
                self.halt_failure = str(fault)
            self.halt()
            self.reading = Reading(None)
            raise

    def _brake(self) -> None:
        self._braking = _Task(None, 0.0, time.monotonic() + self.driver.halt_seconds)
        try:
            self.driver.halt()
            self.halt_failure = ""
        except RigFault as fault:
            self.halt_failure = str(fault)

    def _watch_braking(self, task: _Task) -> None:
        now = time.monotonic()
        if self.reading.positions is None:
            stopped = not (self.reading.moving or self.halt_failure)
        else:
            stopped = self._seconds_at_rest(task, now) >= _STOPPED_SECONDS
        if stopped:
            self._braking, self.halt_failure = None, ""
        elif now > task.deadline and not self.halt_failure:
            self.halt_failure = f"it still moves after {self.driver.halt_seconds:g} s"

    def _seconds_at_rest(self, task: _Task, now: float) -> float:
        """Negative while it moves."""
        positions = self.reading.positions
        if self.reading.moving or positions is None:
            task.resting = None
            return -1
        if task.resting is None or self._distance(positions - task.resting) > _STILL:
            task.resting, task.rested = positions, now
        return now - task.rested

    def _advance(self, task: _Task) -> int | None:
        now = time.monotonic()
        rested = self._seconds_at_rest(task, now)
        if not self.reading.moving:
            positions = self._known_positions()
            if now >= task.due and rested >= self._grid.rig.settle_seconds / self._speed:
                return self._conclude(task, positions, waited=min(now - task.due, rested))
        if now > task.deadline:
            raise RigFault("the rig did not come to rest in time: check its motors and speeds")
        return None

    def _conclude(self, task: _Task, positions: np.ndarray, waited: float) -> int | None:
        if task.route is not None and task.target is None:
            self._drive_along(self._way_home(positions))
            return None
        if task.may_move and self._distance_to_a_view(positions) > _TOLERANCE:
            if task.may_move():
                grid, arm = self._grid, self._grid.rig.joints.arm
                self._drive(self._way_home(positions)[0] if arm else grid.nearest_view(positions))
            return None
        short = task.target is not None and (
            self._distance(self._goal(task.target, task.turn) - positions) > _TOLERANCE
        )
        if short and waited < max(_STALL_SECONDS / self._speed, 0.1):
            return None
        if short and (task.route is not None or task.turn):
            raise RigFault("the rig stopped short: check for a jam")
        view = task.target if task.turn and task.target is not None else self._view_at(positions)
        if short:  # a paused controller would go on later
            self.driver.halt()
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

    def _goal(self, view: int, turn: float) -> np.ndarray:
        goal = self._grid.positions[view].copy()
        goal[0] += turn
        return goal

    def _drive(self, view: int, turn: float = 0.0) -> _Task:
        """Views lie within the joints' limits, so a straight move to one never leaves them."""
        positions = self._known_positions()
        change = self._grid.shortest(self._goal(view, turn) - positions)
        seconds = (
            max(float(self._grid.travel_seconds(change)), _SHORTEST_MOVE_SECONDS) / self._speed
        )
        self._task, self._braking, self.halt_failure = None, None, ""
        expected, now = self.driver.move(positions + change, seconds), time.monotonic()
        deadline = now + _SLOWNESS * expected + _GRACE_SECONDS + self._grid.rig.settle_seconds
        self._task = _Task(
            view, now + (0 if expected == np.inf else min(seconds, expected)), deadline, turn=turn
        )
        return self._task

    def _view_at(self, positions: np.ndarray) -> int:
        if self._distance_to_a_view(positions) > _TOLERANCE:
            raise RigFault("the rig stands between two views: call the home service")
        return self._grid.nearest_view(positions)

    def _distance_to_a_view(self, positions: np.ndarray) -> float:
        return self._distance(self._grid.positions[self._grid.nearest_view(positions)] - positions)

    def _known_positions(self) -> np.ndarray:
        positions = self.reading.positions
        if positions is None:
            raise RigFault("the rig's position is unknown: call the home service")
        # It may be a turn off, or really there. Any command could then be a turn too long.
        for index in np.flatnonzero(~((self._lowest <= positions) & (positions <= self._highest))):
            raise RigFault(
                f"{self._grid.rig.joints.moving[index].name} reports "
                f"{np.degrees(positions[index]):.0f} degrees, outside its limits: jog it back "
                "yourself, or correct its zero"
            )
        return positions

    def _require_idle(self) -> None:
        if self.moving:
            raise RigFault("busy: call stop first")

    def _distance(self, change: np.ndarray) -> float:
        return float(np.abs(self._grid.shortest(change)).max())


def reaches(grid: ViewGrid, view: int, turn: float) -> bool:
    """Whether `go_past` can go there."""
    joint, angle = grid.rig.joints.azimuth, np.degrees(grid.positions[view, 0] + turn)
    return joint is not None and joint.position_for(angle, turns=False) is not None


def _believable_positions(driver: Driver) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest of each joint."""
    grid, ranges = driver.grid, []
    for joint, views, endless in zip(
        grid.rig.joints.moving, np.degrees(grid.positions.T), grid.continuous, strict=True
    ):
        middle = (views.min() + views.max()) / 2
        ends = [*(joint.limits or (middle - 180, middle + 180))]
        if driver.settings.homing == "switches":
            axis = driver.settings.axes.get(joint.name)
            ends.append(axis.switch_angle if axis else 0.0)
        ranges.append((-np.inf, np.inf) if endless else (min(ends), max(ends)))
    lowest, highest = np.radians(ranges).T
    return lowest - _TOLERANCE, highest + _TOLERANCE
