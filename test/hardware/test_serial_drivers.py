"""The real drivers, on pseudo-terminals, against emulated controllers that keep real time."""

import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
import serial
from rigs import tilting, turntable, until

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.wiring import Motion
from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.drivers import open_driver
from activerec_ros.hardware.motion_controller import MotionController
from activerec_ros.hardware.serial_driver import MOST_TURNS
from activerec_ros.sim.emulator.board import Board
from activerec_ros.sim.emulator.firmware import FIRMWARES, Grbl, GrblHal

both = pytest.mark.parametrize("driver", ["grbl", "marlin"])


@pytest.fixture
def connect(tmp_path):
    with ExitStack() as stack:

        def connect(
            driver, rig=None, prepare=lambda firmware: None, kind=None, boot=0.01, **settings
        ):
            prepare(firmware := (kind or FIRMWARES[driver])())
            board = stack.enter_context(closing(Board(firmware, tmp_path / "tty", boot)))
            motion = Motion(driver=driver, port=str(board.port), **settings)
            controller = MotionController(
                stack.enter_context(closing(open_driver(ViewGrid(rig or turntable()), motion)))
            )
            controller.poll()
            return controller, board, board.firmware.steppers

        yield connect


def go(controller, view):
    controller.go(view)
    return until(controller.poll)


def home(controller):
    controller.home()
    return until(controller.poll)


def start_slow_move(controller, steppers):
    controller.go(3)
    until(lambda: controller.poll() is None and steppers.actual[0] > 3)


@both
def test_nothing_moves_or_is_changed_until_asked_then_it_takes_the_short_way(connect, driver):
    controller, board, steppers = connect(driver)
    assert set(board.firmware.heard) <= {"$$", "M114", "M400"}
    for view, angle in [(7, -45), (5, -135), (2, -270), (0, -360), (7, -405), (1, -315)]:
        assert go(controller, view) == view
        assert not steppers.moving
        assert steppers.actual[0] == pytest.approx(angle, abs=0.01)
    assert board.firmware.holding


@both
def test_gear_ratio_direction_speed_and_settling_are_kept(connect, driver):
    axes = {"turntable": {"letter": "Y", "gear_ratio": 0.5, "reverse": True}}
    controller, _, steppers = connect(driver, turntable(speed=180, settle_seconds=0.2), axes=axes)
    started = time.monotonic()
    go(controller, 2)
    assert time.monotonic() - started > 90 / 180 + 0.2
    assert steppers.actual == pytest.approx([0, -45, 0], abs=0.01)


def test_arrival_waits_for_a_controller_that_is_slower_than_the_rig_file(connect):
    controller, _, steppers = connect(
        "grbl", prepare=lambda f: f.settings.update({110: 3000, 10: 0})
    )
    assert "set $110=21600" in controller.driver.advice()[-1]
    go(controller, 1)
    assert steppers.actual[0] == pytest.approx(45, abs=0.01)


@both
def test_a_halt_discards_the_move_and_keeps_holding(connect, driver):
    controller, board, steppers = connect(driver, turntable(speed=60))
    start_slow_move(controller, steppers)
    with pytest.raises(RigFault, match="busy"):
        controller.go(1)
    controller.halt()
    until(lambda: controller.poll() is None and not controller.braking)
    assert (controller.halt_failure, steppers.moving) == ("", False)
    assert steppers.actual[0] < 40
    assert board.firmware.holding
    with pytest.raises(RigFault, match="call the home service"):
        controller.go(1)
    stopped = steppers.actual[0]
    assert home(controller) == 0
    # GRBL brakes and still knows where it is; Marlin stops dead, and starts from a new zero.
    assert steppers.actual[0] == pytest.approx(0 if driver == "grbl" else stopped, abs=0.01)


def test_a_halt_right_after_the_command_still_catches_the_move(connect):
    controller, _, steppers = connect("grbl", turntable(speed=60))
    go(controller, 1)
    controller.go(4)
    controller.halt()
    until(lambda: controller.poll() is None and not (steppers.moving or controller.reading.moving))
    assert steppers.actual[0] < 70


@both
@pytest.mark.parametrize(
    ("mishap", "message"),
    [("alarm", "limit switch|halted"), ("restart", "restarted"), ("unplug", "unplugged")],
)
def test_after_a_lost_position_nothing_moves_until_it_is_homed(connect, driver, mishap, message):
    controller, board, steppers = connect(driver, turntable(speed=120))
    start_slow_move(controller, steppers)
    if mishap == "unplug":
        board.unplug()
    else:
        with board.lock:
            getattr(board.firmware, mishap)()
    with pytest.raises(RigFault, match=message):
        until(controller.poll)
    until(lambda: not steppers.moving)
    controller.poll()
    with pytest.raises(RigFault, match="unknown"):
        controller.go(1)

    if mishap == "unplug":
        with pytest.raises(RigFault, match="cannot be opened"):
            controller.home()
        board.plug_in()
    elif driver == "marlin":
        with board.lock:
            board.firmware.restart()
    stopped = steppers.actual[0]
    assert home(controller) == 0
    assert go(controller, 1) == 1
    assert steppers.actual[0] == pytest.approx(stopped + 45, abs=0.01)


@both
def test_a_controller_that_goes_silent_is_a_fault(connect, driver):
    controller, board, _ = connect(driver)
    board.powered = False
    with pytest.raises(RigFault, match="check the power"):
        until(controller.poll)


@both
def test_a_tilt_has_to_be_homed_and_switches_find_its_angle(connect, driver):
    def knock_about(firmware):
        firmware.steppers.actual = np.array([5.0, 8.0, 0])
        getattr(firmware, "settings", {}).update({22: 1})

    axes = {"tilt": {"letter": "Y", "switch_angle": -10}}
    controller, _, steppers = connect(driver, tilting(), knock_about, homing="switches", axes=axes)
    with pytest.raises(RigFault, match="unknown"):
        controller.go(1)
    assert home(controller) == 0
    assert steppers.actual == pytest.approx([0, 30, 0], abs=0.01)
    assert go(controller, 9) == 9
    assert steppers.actual == pytest.approx([45, 60, 0], abs=0.01)


@both
def test_a_halt_ends_the_search_for_a_switch(connect, driver):
    def turn_away(firmware):
        firmware.steppers.actual = np.array([300.0, 0, 0])
        getattr(firmware, "settings", {}).update({22: 1})

    controller, _, steppers = connect(driver, prepare=turn_away, homing="switches")
    controller.home()
    until(lambda: controller.poll() is None and steppers.moving)
    controller.halt()
    until(lambda: controller.poll() is None and not (controller.braking or steppers.moving))
    assert steppers.actual[0] > 100
    assert (controller.halt_failure, controller.reading.positions) == ("", None)


def test_a_slow_search_for_a_switch_is_waited_for(connect, monkeypatch):
    def belt_at_stock_speed(firmware):
        firmware.steppers.actual = np.array([1400.0, 0, 0])
        firmware.settings.update({22: 1, 25: 500, 130: 1440})

    axes = {"turntable": {"letter": "X", "gear_ratio": 4}}
    controller, _, steppers = connect(
        "grbl", prepare=belt_at_stock_speed, kind=Grbl, homing="switches", axes=axes
    )
    controller.home()
    until(lambda: controller.poll() is None and steppers.moving)
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 150)
    assert (controller.poll(), controller.reading.moving) == (None, True)


def test_a_refused_command_names_the_cause(connect):
    controller, _, _ = connect("grbl", homing="switches")
    with pytest.raises(RigFault, match=r"error:5 .*set \$22=1"):
        home(controller)


def test_a_controller_that_starts_in_alarm_is_not_trusted(connect):
    controller, _, _ = connect("grbl", prepare=GrblHal.alarm, boot=None)
    assert controller.reading.positions is None


@pytest.mark.parametrize("kind", [Grbl, GrblHal])
@pytest.mark.parametrize(("mishap", "message"), [("hold", "state Hold"), ("alarm", "ALARM:1")])
def test_home_ends_a_hold_or_a_critical_alarm_without_a_restart(
    connect, monkeypatch, kind, mishap, message
):
    monkeypatch.setattr("activerec_ros.hardware.serial_driver._BOOTLOADER_SECONDS", 0)
    controller, board, steppers = connect(
        "grbl", None, lambda f: f.settings.update({10: 1535}), kind, None
    )
    with board.lock:
        getattr(board.firmware, mishap)()
    with pytest.raises(RigFault, match=message):
        until(controller.poll)
    assert (home(controller), go(controller, 1)) == (0, 1)
    assert steppers.actual[0] == pytest.approx(45, abs=0.01)


def test_a_move_that_waits_behind_a_hold_does_not_run_on_resume(connect):
    controller, board, steppers = connect("grbl", None, lambda f: f.settings.update({1: 255}), Grbl)
    with board.lock:
        board.firmware.hold()
    with pytest.raises(RigFault):
        go(controller, 1)
    until(lambda: board.step() or board.firmware.state == "Idle")
    assert (board.firmware.heard, steppers.moving) == (["$$"], False)


@pytest.mark.parametrize(
    ("driver", "strip"),
    [
        ("grbl", lambda fluidnc: fluidnc.settings.pop(1)),
        (
            "marlin",
            lambda marlin: marlin.commands.difference_update({"M17", "M84", "M211"}),
        ),
    ],
)
def test_a_missing_optional_command_is_not_fatal(connect, driver, strip):
    controller, _, steppers = connect(driver, prepare=strip)
    assert go(controller, 1) == 1
    assert steppers.actual[0] == pytest.approx(45, abs=0.01)


def test_a_megas_bootloader_hears_nothing(connect):
    assert go(connect("marlin", boot=2.0)[0], 1) == 1


def test_a_tilt_without_a_switch_waits_until_a_person_has_set_it(connect):
    controller, board, steppers = connect("grbl", tilting())
    controller.home()
    assert controller.driver.instruction == "Set tilt to 20 degrees by hand"
    assert (controller.poll(), controller.reading.positions, board.firmware.heard) == (
        None,
        None,
        ["$$"],
    )
    controller.driver.confirm()
    assert (until(controller.poll), go(controller, 8)) == (0, 8)
    assert steppers.actual == pytest.approx([0, 30, 0], abs=0.01)


def test_an_endless_table_stays_where_float32_is_exact(connect):
    controller, board, steppers = connect("grbl", turntable(speed=720))
    with board.lock:
        steppers.counted = np.array([360.0 * MOST_TURNS, 0, 0])
    until(lambda: controller.poll() or controller.reading.positions[0] > 1)
    assert [go(controller, view) for view in (1, 2)] == [1, 2]
    assert steppers.actual[0] == pytest.approx(90 - 360, abs=0.01)


def test_a_halt_that_cannot_reach_the_board_has_failed(connect):
    controller, board, steppers = connect("grbl", turntable(speed=60))
    start_slow_move(controller, steppers)
    board.unplug()
    with pytest.raises(RigFault, match="unplugged"):
        until(controller.poll)
    controller.retry_halt()
    assert "runs to the end" in controller.halt_failure


def test_doctor_knows_what_homing_on_switches_needs(connect):
    advice = " ".join(connect("grbl", homing="switches")[0].driver.advice())
    assert "switch on Z" in advice
    assert "set $130=360" in advice


def test_a_port_in_use_is_refused(connect):
    controller, _, _ = connect("grbl")
    with pytest.raises(RigFault, match="is in use: end `activerec rig`"):
        open_driver(controller.driver.grid, controller.driver.settings)


def test_the_emulator_answers_as_grblhals_own_simulator_does(tmp_path):
    transcript = [
        (b"\n", "ok"),
        (b"$J=G21G91X10\n", "error:22"),
        (b"G4P0.01\n", "error:22"),
        (b"\n", "ok"),
        (b"G4P0.01\n", "ok"),
        (b"$H\n", "error:5"),
        (b"$J=G21G91X120F60\n", "ok"),
        (b"?", "<Jog|MPos:"),
        (b"G4P0.01\n", "error:9"),
        (b"\x18", "ALARM:3"),
        *((b"", start) for start in ("\r", "GrblHAL 1.1f [", "[MSG:'$H'|'$X' to unlock]")),
        (b"?", "<Alarm|MPos:"),
        (b"$J=G21G91X1F100\n", "error:8"),
        (b"$X\n", "[MSG:Caution: Unlocked]"),
        (b"", "ok"),
    ]
    with closing(Board(GrblHal(), tmp_path / "tty")) as board:
        port = serial.Serial(str(board.port), timeout=5)
        for command, reply in transcript:
            port.write(command)
            assert port.readline().decode().startswith(reply)
