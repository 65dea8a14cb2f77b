"""A camera that OpenCV opens. It is read without pause, so that no frame waits in a buffer."""

import threading
from collections.abc import Callable
from functools import partial

import cv2

from activerec_ros.core.rig import Camera
from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.frames import Frame

_RETRY_SECONDS = 1.0


class DeviceCamera:
    """Calls `deliver` from a thread of its own, and opens the device again after a failure."""

    def __init__(self, device: int | str, camera: Camera, deliver: Callable[[Frame], None]) -> None:
        self._device, self._camera, self._deliver = device, camera, deliver
        self._closing = threading.Event()
        capture = self._open()
        if not capture.isOpened():
            raise RigFault(
                f"the camera {device} cannot be opened: close other programs that use it, and join "
                "the video group. `activerec doctor` lists the cameras"
            )
        self._thread = threading.Thread(target=self._read, args=[capture], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2 * _RETRY_SECONDS)

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(self._device)
        sizes = zip(("frame_width", "frame_height"), self._camera.resolution or (), strict=False)
        # Automatic modes go first: while they are on, manual values are refused.
        controls = sorted(self._camera.controls.items(), key=lambda item: "auto" not in item[0])
        for name, value in [*sizes, *controls]:
            if capture.isOpened() and not capture.set(
                getattr(cv2, f"CAP_PROP_{name.upper()}"), value
            ):
                capture.release()
                raise RigFault(f"the camera {self._device} refuses {name} {value:g}: change it")
        return capture

    def _read(self, capture: cv2.VideoCapture) -> None:
        while not self._closing.is_set():
            success, bgr = capture.read()
            if success:
                self._deliver(Frame(bgr.data, partial(cv2.cvtColor, bgr, cv2.COLOR_BGR2RGB)))
            elif not self._closing.wait(_RETRY_SECONDS):
                capture.release()
                try:
                    capture = self._open()
                except RigFault:
                    continue
        capture.release()
