"""Whatever happens in whatever order, the rig stays safe, and `home` is enough afterwards.

`SEQUENCES=10000 pytest test/nodes/test_any_order.py -k turned` tries more of them.
"""

import json
import os
import time

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from rig_worlds import BUNDLE, PERIOD, RosWorld, TurnedWorld

from activerec_ros.sim.emulator.firmware import Grbl, GrblHal, Marlin

SPEED = 120
ON_THE_WIRE_SECONDS = 0.5
TICKS = st.sampled_from([0, 1, 3, 6, 11, 14, 20, 45])


def same_angles(one, other):
    return np.abs((np.subtract(one, other) + 180) % 360 - 180).max() < 1


class AnyOrder(RuleBasedStateMachine):
    def __init__(self, make_world):
        super().__init__()
        self.make_world, self.world, self.breaches = make_world, None, []
        self.episode, self.homing, self.asked = None, False, -np.inf

    @initialize(firmware=st.sampled_from([Grbl, GrblHal, Marlin]), warm=st.booleans())
    def switch_on(self, firmware, warm):
        self.world = self.make_world(firmware)
        start = self.world.steppers.start
        self.world.steppers.start = lambda *move: self.check_move(*move) or start(*move)
        self.home_fully()
        if warm:  # the camera's lag is known from here on
            self.recognize(0)
            self.until(lambda: not self.running)

    @rule(ticks=TICKS)
    def recognize(self, ticks):
        success, episode = self.world.call("recognize")
        self.episode = episode if success else self.episode
        self.wait(ticks)

    @rule(ticks=TICKS)
    def stop(self, ticks):
        self.note_request()
        stopped, _ = self.world.call("stop")
        assert not (stopped and self.world.steppers.moving)
        self.episode, self.homing = None, False
        self.wait(ticks)

    @rule(ticks=TICKS)
    def home(self, ticks):
        self.homing |= self.world.call("home")[0]
        self.wait(ticks)

    @rule(ticks=TICKS)
    def follow_the_instruction(self, ticks):
        if self.world.instruction and not self.world.steppers.moving:
            assert self.world.instruction == "Set tilt to 0 degrees by hand"
            self.world.steppers.actual = self.world.steppers.actual * [1, 0, 0]
            self.world.call("done")
        self.wait(ticks)

    @rule(ticks=TICKS)
    def put_down_or_take_away(self, ticks):
        self.world.part ^= not self.running
        self.wait(ticks)

    @rule(ticks=TICKS)
    def freeze_or_thaw(self, ticks):
        self.world.frozen ^= True
        self.wait(ticks)

    @rule(lag=st.sampled_from([1, 9, 25, 35]), ticks=TICKS)
    def lag(self, lag, ticks):
        self.world.lag = lag
        self.wait(ticks)

    @rule(ticks=TICKS)
    def alarm(self, ticks):
        with self.world.board.lock:
            self.world.board.firmware.alarm()
        self.wait(ticks)

    @rule(ticks=TICKS)
    def unplug_or_plug_in(self, ticks):
        board = self.world.board
        board.unplug() if board.port.is_symlink() else board.plug_in()
        self.wait(ticks)

    @invariant()
    def nothing_moved_unasked_or_beyond_its_limits(self):
        assert not self.breaches

    @invariant()
    def each_view_shows_its_own_angle(self):
        offsets = {}  # an endless table's zero may be anywhere, but stays there for an episode
        for (episode, step), (view, frame_id, (*actual, part)) in self.world.views.items():
            if step < self.world.predictions[episode]["views"]:
                *shown, showed_part = json.loads(frame_id)
                azimuth, elevation = np.degrees(BUNDLE.grid.angles[view])
                offset = offsets.setdefault(episode, actual[0] - azimuth)
                assert same_angles(actual, [azimuth + offset, elevation])
                assert showed_part == part
                assert not part or same_angles(shown, actual)

    def teardown(self):
        if self.world is None:
            return
        with self.world as world:
            world.frozen = False
            if not world.board.port.is_symlink():
                world.board.plug_in()
            self.stop(3)
            self.until(lambda: not world.steppers.moving and len(world.buffer) >= world.lag)
            self.home_fully()
            self.recognize(0)
            self.until(lambda: not self.running)
            ending = world.predictions[self.episode]
            assert (ending["status"] != "fault", ending["views"]) == (True, 3)
            self.nothing_moved_unasked_or_beyond_its_limits()
            self.each_view_shows_its_own_angle()

    @property
    def running(self):
        prediction = self.world.predictions.get(self.episode, {"status": "looking"})
        return self.episode is not None and prediction["status"] == "looking"

    def note_request(self):
        self.homing = self.homing and self.world.busy
        if self.running or self.homing:
            self.asked = time.monotonic()

    def check_move(self, change, speed, _):
        tilt = self.world.steppers.actual[1] + change[1]
        if not (self.running or self.homing or time.monotonic() < self.asked + ON_THE_WIRE_SECONDS):
            self.breaches.append("a move that nobody asked for")
        if speed * np.abs(change).max() > 1.01 * SPEED * np.linalg.norm(change):
            self.breaches.append("too fast")
        if abs(change[0]) > 181 or not -91 < tilt < 241:
            self.breaches.append("too far")

    def home_fully(self):
        self.home(0)
        assert self.homing
        self.until(lambda: self.follow_the_instruction(0) or not self.world.busy)

    def wait(self, ticks):
        for _ in range(ticks):
            self.note_request()
            self.world.tick()

    def until(self, condition):
        for _ in range(round(60 / PERIOD)):
            if condition():
                return
            self.wait(1)
        pytest.fail("the condition never held")


@pytest.mark.parametrize(
    ("world", "sequences"), [(TurnedWorld, 60), (RosWorld, 1)], ids=["turned", "real_time"]
)
def test_any_order_is_safe_and_home_is_enough(world, sequences):
    options = settings(
        max_examples=int(os.environ.get("SEQUENCES", sequences)),
        stateful_step_count=8,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: AnyOrder(world), settings=options)
