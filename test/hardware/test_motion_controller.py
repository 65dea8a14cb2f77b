"""The motion controller's rules, with a driver such as a user would write."""

from itertools import pairwise

import numpy as np
import pytest
from rigs import tilting, turntable, until

from activerec_ros.core.errors import InputError
from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.rig import Rig
from activerec_ros.core.rig_file import load_rig
from activerec_ros.core.wiring import Motion
from activerec_ros.hardware.driver import Driver, Reading, RigFault
from activerec_ros.hardware.drivers import open_driver
from activerec_ros.hardware.motion_controller import MotionController


class Instant(Driver):
    def __init__(self, grid, settings):
        super().__init__(grid, settings)
        self.positions, self.moves = grid.positions[grid.home], []

    def read(self):
        return Reading(self.positions)

    def move(self, positions, seconds):
        self.moves.append((positions, np.abs(positions - self.positions) / seconds))
        self.positions = positions
        return 0.0

    def halt(self):
        pass


def controller_of(rig, driver="test_motion_controller:Instant"):
    controller = MotionController(
        open_driver(ViewGrid(rig.model_copy(update={"settle_seconds": 0})), Motion(driver=driver))
    )
    controller.poll()
    return controller


@pytest.mark.parametrize(
    "rig",
    [
        load_rig("arm"),
        turntable(joints={"azimuth": {"name": "pan", "speed": 45, "limits": [-180, 170]}}),
    ],
)
def test_whatever_is_asked_the_joints_keep_their_limits_and_speeds(rig):
    controller, rng = controller_of(rig), np.random.default_rng(0)
    grid, here = controller.driver.grid, controller.driver.grid.home
    for view in rng.integers(grid.views + 3, size=150).tolist():
        if grid.move_between(here, view) is None:
            with pytest.raises(RigFault, match="not one move"):
                controller.go(view)
        else:
            controller.go(view)
            here = until(controller.poll)
            assert here == view
    positions, speeds = np.array(controller.driver.moves).transpose(1, 0, 2)
    low, high = np.radians([joint.limits for joint in rig.joints.moving]).T
    assert len(positions) > 20
    assert ((low - 1e-9 <= positions) & (positions <= high + 1e-9)).all()
    assert (speeds <= grid.speeds + 1e-9).all()


def test_an_arm_goes_home_by_safe_transitions_only():
    controller = controller_of(load_rig("arm"))
    grid, driver = controller.driver.grid, controller.driver
    driver.positions = 0.3 * grid.positions[5] + 0.7 * grid.positions[6]
    controller.home()
    assert until(controller.poll) == grid.home
    views = [grid.nearest_view(positions) for positions, _ in driver.moves]
    assert views[0] in (5, 6)
    assert all(grid.move_between(a, b) is not None for a, b in pairwise(views))

    driver.positions, driver.moves = driver.positions + 0.4, []
    with pytest.raises(RigFault, match="off its safe paths"):
        controller.home()
        until(controller.poll)
    assert driver.moves == []


@pytest.mark.parametrize("limits", [(0, 90), None])
@pytest.mark.parametrize("reported", [-340, 380, 7220])
def test_a_tilt_that_is_whole_turns_off_gets_no_command(limits, reported):
    rig = tilting().model_dump()
    rig["joints"]["elevation"]["limits"] = limits
    controller = controller_of(Rig.model_validate(rig))
    controller.driver.positions = np.radians([0, reported])
    for request in (controller.home, lambda: controller.go(8)):
        with pytest.raises(RigFault, match=f"tilt reports {reported} degrees"):
            request()
    assert controller.driver.moves == []


def test_a_table_that_reports_many_turns_gets_only_the_planned_move():
    controller = controller_of(turntable())
    controller.driver.positions = np.radians([-7200.0])
    controller.go(1)
    assert np.degrees(controller.driver.positions) == pytest.approx(-7155)


def test_a_move_that_stalls_is_halted_so_that_it_cannot_go_on_later():
    controller, halts = controller_of(turntable()), []
    controller.driver.move, controller.driver.halt = lambda *_: 0.0, lambda: halts.append(1)
    controller.go(1)
    assert (until(controller.poll), halts) == (0, [1])


def test_by_hand_it_says_how_to_turn_and_waits():
    controller = controller_of(turntable(), "hand")
    controller.go(6)
    assert (
        controller.driver.instruction == "Turn the object 90 degrees anticlockwise, seen from above"
    )
    assert controller.poll() is None
    controller.driver.confirm()
    assert until(controller.poll) == 6


@pytest.mark.parametrize("name", ["no_such_module:Driver", "pathlib:Path"])
def test_a_wrong_driver_is_named(name):
    with pytest.raises(InputError, match=name):
        controller_of(turntable(), name)
