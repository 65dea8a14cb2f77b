"""How long to wait for a frame that was taken at rest."""

import pytest

from activerec_ros.core.wiring import Hardware
from activerec_ros.hardware.lag import CameraLag


def lag_after(*measures, device=0, driver="ros2_control"):
    lag = CameraLag(Hardware(camera={"device": device}, motion={"driver": driver}))
    for seconds in measures:
        lag.move_commanded(100)
        lag.move_showed(100 + seconds)
        lag.view_taken()
    lag.move_commanded(200)
    return lag


def test_until_it_is_measured_a_network_camera_is_given_longer_than_usb():
    assert (lag_after().seconds, lag_after(device="http://camera/video").seconds) == (1, 4)


def test_the_latest_measure_counts_but_for_video_the_longest_of_five():
    assert lag_after(2, 0.25).seconds == 0.25
    video = [lag_after(2, *[0.25] * n, device="rtsp://camera/1").seconds for n in (3, 4, 5)]
    assert video == [4, 2, 0.25]


def test_a_slow_person_is_not_taken_for_a_slow_camera():
    assert lag_after(30, driver="hand").seconds == 1


def test_a_gap_between_frames_adds_to_the_lag():
    lag = lag_after(0.25)
    for gap in [0.1] * 50 + [0.5]:
        lag.frame_came(gap)
    assert lag.seconds == pytest.approx(0.75)
