"""The choice of a frame, on a clock that the test turns."""

import time

import numpy as np
import pytest

from activerec_ros.core.rig import Crop
from activerec_ros.core.wiring import Hardware
from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.frames import Frame, FrameGate

PERIOD = 1 / 30


class Scene:
    """A bar that moves from 3.0 to 3.5 s, and a light that says whether the rig has settled."""

    def __init__(self, monkeypatch, lag, travel=40, **camera):
        self.now, self._lag, self._travel, self._rng = 0.0, lag, travel, np.random.default_rng(0)
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        self.start, self.shift = 3.0, 4
        hardware = Hardware(camera=camera, motion={"driver": "ros2_control"})
        self.gate = FrameGate(hardware, Crop(), 64)

    def frame(self):
        taken = self.now - self._lag
        rgb = self._rng.integers(200, 204, (64, 64, 3), np.uint8)
        left = round(self.shift + self._travel * np.clip((taken - self.start) / 0.5, 0, 1))
        rgb[10:50, left : left + 12] = 30
        rgb[0, 0] = 200 + 3 * (taken >= 3.8)
        stamp = int(self._rng.integers(10**18))  # its clock is of no use
        return Frame(rgb.data, lambda: rgb, stamp, self.now)

    def run_until(self, end):
        while self.now < end:
            self.now += PERIOD
            if (picture := self.gate.offer(self.frame())) is not None:
                return picture
        return None

    def view_after_the_move(self):
        assert self.run_until(3 - PERIOD) is None
        self.gate.moving()
        assert self.run_until(3.8) is None
        self.gate.settled()
        return self.run_until(9)


@pytest.mark.parametrize("lag", [0, 0.1, 0.4, 0.9, 1.7])
def test_a_buffered_frame_from_before_the_rig_settled_is_never_used(monkeypatch, lag):
    scene = Scene(monkeypatch, lag)
    assert scene.view_after_the_move()[0, 0, 0] == 203
    assert scene.now < 3.8 + lag + 6 * PERIOD


def test_a_move_that_shows_nothing_waits_for_the_stated_latency(monkeypatch):
    scene = Scene(monkeypatch, lag=0.9, travel=0)
    assert scene.view_after_the_move()[0, 0, 0] == 203


@pytest.mark.parametrize("lag", [2.5, 3.9])
def test_a_late_stream_is_measured_and_its_first_view_waits_too(monkeypatch, lag):
    scene = Scene(monkeypatch, lag)
    assert scene.view_after_the_move()[0, 0, 0] == 203
    assert scene.gate.lag.measured == pytest.approx(lag, abs=0.1)
    scene.gate.expect_frames()
    scene.gate.settled()
    assert scene.run_until(scene.now + lag - PERIOD) is None


def test_a_camera_that_is_later_than_stated_is_refused(monkeypatch):
    scene = Scene(monkeypatch, lag=2.5, latency=1)
    scene.view_after_the_move()
    scene.gate.moving()
    scene.start, commanded = scene.now, scene.now
    scene.shift = 8  # the first move shows only now
    scene.run_until(commanded + 0.8)
    scene.gate.settled()
    with pytest.raises(RigFault, match="lags by more than 1 s") as refusal:
        scene.run_until(20)
    assert refusal.value.reason == "camera_late"


def test_a_flicker_does_not_pass_for_a_short_lag(monkeypatch):
    scene = Scene(monkeypatch, lag=2.5)
    scene.view_after_the_move()
    scene.gate.moving()
    scene.shift = 8
    scene.run_until(scene.now + 0.8)
    scene.gate.settled()
    assert scene.run_until(scene.now + 2.4) is None


def test_an_interrupted_move_is_no_measure_of_the_lag(monkeypatch):
    scene = Scene(monkeypatch, lag=0, latency=0.5)
    scene.start = 13
    scene.run_until(1)
    scene.gate.moving()
    scene.run_until(14)
    scene.gate.expect_frames()
    scene.gate.settled()
    assert scene.run_until(14.7) is not None


def test_a_frozen_or_silent_camera_gives_a_fault_and_no_picture(monkeypatch):
    scene = Scene(monkeypatch, lag=0)
    scene.run_until(1)
    frozen = scene.gate.latest.rgb
    scene.frame = lambda: Frame(frozen.copy().data, lambda: frozen, int(scene.now * 1e9), scene.now)
    scene.gate.settled()
    assert scene.run_until(3) is None
    with pytest.raises(RigFault, match="frozen"):
        scene.gate.check()
    scene.now += 2
    with pytest.raises(RigFault, match="silent"):
        scene.gate.check()


def test_a_video_stream_may_repeat_a_still_scene_until_its_key_frame(monkeypatch):
    scene = Scene(monkeypatch, lag=0, device="rtsp://camera/1", latency=0)
    still, key_frame = scene.frame().rgb, scene.frame
    scene.frame = lambda: Frame(still.data, lambda: still, 0, scene.now)
    scene.gate.settled()
    assert scene.run_until(5) is None
    scene.gate.check()
    scene.frame = key_frame
    assert scene.run_until(5 + 2 * PERIOD)[0, 0, 0] == 203


def test_a_covered_lens_is_not_frozen(monkeypatch):
    scene, black = Scene(monkeypatch, lag=0), np.zeros((48, 64, 3), np.uint8)
    scene.frame = lambda: Frame(black.data, lambda: black, 0, scene.now)
    scene.gate.settled()
    assert scene.run_until(5).max() == 0
