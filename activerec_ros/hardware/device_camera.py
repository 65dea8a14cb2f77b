"""A camera that OpenCV opens. It is read without pause, so that no frame waits in a buffer."""

import threading
from collections.abc import Callable
from functools import partial

import cv2

from activerec_ros.core.rig import Camera
from activerec_ros.core.wiring import CameraSource
from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.frames import Frame

_RETRY_SECONDS = 1.0
_OPENING_SECONDS = 8.0
"""A compressed stream opens at its next key frame."""
_HINTS = {"auto_exposure": " (1 is manual, and 3 automatic)"}


class DeviceCamera:
    """Calls `deliver` from a thread of its own, and opens the device again after a failure."""

    def __init__(
        self, source: CameraSource, camera: Camera, deliver: Callable[[Frame], None]
    ) -> None:
        self._source, self._camera, self._deliver = source, camera, deliver
        self._closing = threading.Event()
        capture = self._open()
        if not capture.isOpened():
            advice = (
                "end `activerec rig` or other programs that use it, and join the video group. "
                "`activerec doctor` lists the cameras"
                if source.is_usb
                else "check its address, and that it is running"
            )
            raise RigFault(f"the camera ({source.name}) cannot be opened: {advice}")
        self._thread = threading.Thread(target=self._read, args=[capture], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2 * _RETRY_SECONDS)

    def _open(self) -> cv2.VideoCapture:
        source = self._source
        if "://" in str(source.device):  # by default a stalled stream holds a call for 30 s
            timeouts = [
                *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, round(1000 * _OPENING_SECONDS)),
                *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(1000 * source.timeout)),
            ]
            capture = cv2.VideoCapture(source.device, cv2.CAP_ANY, timeouts)
        else:
            capture = cv2.VideoCapture(source.device)
        if capture.isOpened():
            try:
                self._configure(capture)
            except RigFault:
                capture.release()
                raise
        return capture

    def _configure(self, capture: cv2.VideoCapture) -> None:
        if self._source.is_usb:  # raw frames fill USB 2 at a few a second; not all cameras have it
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        sizes = zip(("frame_width", "frame_height"), self._camera.resolution or (), strict=False)
        # Automatic modes go first: while they are on, manual values are refused.
        controls = sorted(self._camera.controls.items(), key=lambda item: "auto" not in item[0])
        wanted = [(n, getattr(cv2, f"CAP_PROP_{n.upper()}"), v) for n, v in [*sizes, *controls]]
        taken = [capture.set(number, value) for _, number, value in wanted]
        # A driver reports success, and takes the nearest value that it has.
        for (name, number, value), success in zip(wanted, taken, strict=True):
            if (found := capture.get(number)) != value:
                outcome = f"gives {name} {found:g} for" if success else f"refuses {name}"
                raise RigFault(
                    f"the camera ({self._source.name}) {outcome} {value:g}{_HINTS.get(name, '')}: "
                    "change it in the rig file"
                )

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
