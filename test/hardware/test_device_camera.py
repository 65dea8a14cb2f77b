"""Cameras that OpenCV opens."""

import queue
from contextlib import closing

import cv2
import numpy as np
import pytest
from rigs import until

from activerec_ros.core.rig import Camera
from activerec_ros.core.wiring import CameraSource
from activerec_ros.hardware.device_camera import DeviceCamera
from activerec_ros.hardware.driver import RigFault
from activerec_ros.sim.emulator.webcam import Webcam


class UsbCamera:
    """As V4L2 does, it takes the nearest size that its format has, and calls that success."""

    def __init__(self, device):
        self.values = {cv2.CAP_PROP_AUTO_EXPOSURE: 3}
        self.isOpened, self.release, self.read = lambda: True, lambda: None, lambda: (False, None)
        self.get = self.values.get

    def set(self, number, value):
        if number == cv2.CAP_PROP_AUTO_EXPOSURE and value not in (1, 3):
            return False
        compressed = self.values.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"MJPG")
        is_width = number == cv2.CAP_PROP_FRAME_WIDTH
        self.values[number] = min(value, 1280 if compressed else 640) if is_width else value
        return True


def test_a_usb_camera_is_asked_for_mjpg_and_its_settings_are_read_back(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", UsbCamera)

    def connect(**camera):
        DeviceCamera(CameraSource(device=0), Camera(**camera), print).close()

    connect(resolution=(1280, 720), controls={"auto_exposure": 1})
    with pytest.raises(RigFault, match="gives frame_width 1280 for 1920"):
        connect(resolution=(1920, 1080))
    with pytest.raises(RigFault, match=r"refuses auto_exposure 0\.25 \(1 is manual"):
        connect(controls={"auto_exposure": 0.25})


def test_a_stalled_stream_is_opened_again(monkeypatch):
    opened, frames, real = [], queue.Queue(), cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda *options: opened.append(1) or real(*options))
    with closing(Webcam(lambda: np.full((64, 64, 3), 99, np.uint8))) as webcam:
        source = CameraSource(device=webcam.address, timeout=0.5)
        with closing(DeviceCamera(source, Camera(), frames.put)):
            frames.get(timeout=20)
            webcam.silent, before = True, len(opened)
            until(lambda: len(opened) > before)  # OpenCV's own patience is longer than this
            webcam.silent, before = False, frames.qsize()
            until(lambda: frames.qsize() > before)


def test_a_streams_password_stays_out_of_messages():
    assert CameraSource(device="rtsp://me:secret@cam/1").name == "device rtsp://cam/1"
