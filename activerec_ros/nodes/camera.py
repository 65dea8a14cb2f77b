"""Hands on one picture per view, taken after the rig had settled, and watches the camera."""

import queue
from collections.abc import Callable

from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import Image

from activerec_ros.core.errors import InputError
from activerec_ros.core.preprocess import preprocess
from activerec_ros.hardware.device_camera import DeviceCamera
from activerec_ros.hardware.driver import RigFault
from activerec_ros.hardware.frames import Frame, FrameGate
from activerec_ros.nodes.base import RELIABLE, LoopNode
from activerec_ros.nodes.images import to_message
from activerec_ros.nodes.messages import Arrival, Fault, LoopMessage, Move, View
from activerec_ros.nodes.topic_camera import TopicCamera

_WATCH_SECONDS = 0.1
_PREVIEW_SECONDS, _PREVIEW_SIZE = 0.06, 128


class Camera(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("camera", ros_arguments)
        bundle, rig, hardware = self.load_setup()
        source = hardware.camera
        self._gate = FrameGate(hardware, rig.camera.crop, bundle.manifest.size)
        self._step: LoopMessage | None = None
        self._waiting: Arrival | None = None
        self._send_view, self._send_fault = self.sender("loop/view"), self.sender("loop/fault")
        self._images = self.create_publisher(Image, "loop/image", RELIABLE)
        self._previews = self.create_publisher(Image, "loop/preview", qos_profile_sensor_data)
        self._crop, self._previewed = rig.camera.crop, 0.0
        self.listen("loop/move", Move, self._on_move)
        self.listen("loop/arrival", Arrival, self._on_arrival)
        self._device: DeviceCamera | None = None
        if source.device is None:
            TopicCamera(self, source.topic, self._on_frame)
        else:
            self._frames = queue.Queue[Frame]()
            self._frame_ready = self.create_guard_condition(self._drain)
            self._device = DeviceCamera(source, rig.camera, self._enqueue)
        self._gate.expect_frames()
        self.every(_WATCH_SECONDS, self._watch)

    def shut_down(self) -> None:
        if self._device:
            self._device.close()

    def _enqueue(self, frame: Frame) -> None:
        self._frames.put(frame)
        self._frame_ready.trigger()

    def _drain(self) -> None:
        while not self._frames.empty():
            self._on_frame(self._frames.get())

    def _on_move(self, move: Move) -> None:
        if self._advance(move) and move.step:
            self._waiting = None
            self._guarded(self._gate.moving)

    def _on_arrival(self, arrival: Arrival) -> None:
        self._advance(arrival)
        if self._step and arrival.step == self._step.step and not self._waiting:
            self._waiting = arrival
            self._gate.settled(arrival.nanoseconds)

    def _advance(self, message: LoopMessage) -> bool:
        """Whether this begins a step. A move and its arrival may come in either order."""
        last = self._step
        if last and last.episode == message.episode and message.step <= last.step:
            return False
        if not (last and last.episode == message.episode):
            self._gate.expect_frames()
        self._step, self._waiting = message, None
        return True

    def _on_frame(self, frame: Frame) -> None:
        self._guarded(lambda: self._offer(frame))

    def _offer(self, frame: Frame) -> None:
        picture, arrival = self._gate.offer(frame), self._waiting
        if picture is None or arrival is None:
            self._preview(frame)
            return
        self._waiting = None
        image, stamp = to_message(picture), self.new_stamp()
        image.header.stamp = Time(nanoseconds=stamp).to_msg()
        self._images.publish(image)
        self._send_view(
            View(episode=arrival.episode, step=arrival.step, view=arrival.view, nanoseconds=stamp)
        )

    def _preview(self, frame: Frame) -> None:
        """For the monitor, and never while a view is awaited."""
        due = frame.received - self._previewed > _PREVIEW_SECONDS and not self._waiting
        if due and self._previews.get_subscription_count():
            self._previewed = frame.received
            self._previews.publish(to_message(preprocess(frame.rgb, _PREVIEW_SIZE, self._crop)))

    def _watch(self) -> None:
        self.problem = ""
        self._guarded(self._gate.check)

    def _guarded(self, action: Callable[[], None]) -> None:
        try:
            action()
        except InputError as error:
            self.problem = str(error)
            if self._step:
                reason = error.reason if isinstance(error, RigFault) else "bad_image"
                self._send_fault(
                    Fault(episode=self._step.episode, cause=self.problem, reason=reason)
                )
                self._step = self._waiting = None
