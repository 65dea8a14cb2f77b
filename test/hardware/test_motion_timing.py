"""The motion controller's waits and deadlines, on a clock that the test turns."""

import time

import numpy as np
import pytest
from rigs import turntable

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import Motion
from activerec_ros.hardware.driver import Driver, Reading, RigFault
from activerec_ros.hardware.motion_controller import MotionController


class Table(Driver):
    """It takes a second from view to view. The test says where it is."""

    def __init__(self, monkeypatch, speed=1):
        super().__init__(ViewGrid(turntable(45, settle_seconds=0.5)), Motion(driver="hand"))
        self.now, self.degrees, self.busy, self.halts = 100.0, 0.0, False, 0
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        self.controller = MotionController(self, speed)

    def read(self):
        return Reading(np.radians([self.degrees]), self.busy)

    def move(self, positions, seconds):
        self.busy, self.command = True, (np.degrees(positions[0]), seconds)
        return seconds

    def halt(self):
        self.halts += 1

    def after(self, seconds):
        self.now += seconds
        return self.controller.poll()


@pytest.mark.parametrize("speed", [1, 4])
def test_a_view_is_reported_once_and_only_after_the_table_has_settled(monkeypatch, speed):
    table = Table(monkeypatch, speed)
    table.controller.go(1)
    assert table.command == pytest.approx((45, 1 / speed))
    table.degrees, table.busy = 45, False
    assert [table.after(s / speed) for s in (1, 0.45, 0.1, 1)] == [None, None, 1, None]


def test_a_wobble_starts_the_settling_again(monkeypatch):
    table = Table(monkeypatch)
    table.controller.go(1)
    table.degrees, table.busy = 45.5, False
    table.after(1)
    table.degrees = 45
    assert [table.after(s) for s in (0.4, 0.4, 0.2)] == [None, None, 1]


def test_a_move_that_never_ends_is_halted_at_its_deadline(monkeypatch):
    table = Table(monkeypatch)
    table.controller.go(1)
    assert (table.after(8.4), table.halts) == (None, 0)
    with pytest.raises(RigFault, match="did not come to rest"):
        table.after(0.2)
    assert table.halts == 1


def test_a_halt_that_does_not_stop_the_table_is_reported_until_it_stands(monkeypatch):
    table = Table(monkeypatch)
    controller = table.controller
    controller.go(1)
    controller.halt()
    table.after(2.4)
    assert (controller.braking, controller.halt_failure) == (True, "")
    table.after(0.2)
    assert controller.halt_failure == "it still moves after 2.5 s"
    table.busy = False
    table.after(0.1)
    assert controller.halt_failure
    table.after(0.2)
    assert (controller.braking, controller.halt_failure) == (False, "")


def test_a_stop_between_two_views_counts_for_the_view_that_it_is_past(monkeypatch):
    table = Table(monkeypatch)
    table.controller.go_past(1, np.radians(30))
    assert table.command[0] == pytest.approx(75)
    table.degrees, table.busy = 75, False
    assert [table.after(2), table.after(1)] == [None, 1]
