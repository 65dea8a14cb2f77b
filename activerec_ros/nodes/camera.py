"""The node that hands on one picture per view, taken after the rig had settled."""

import queue

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import Image

from activerec_ros.core.preprocess import preprocess
from activerec_ros.hardware.device_camera import DeviceCamera
from activerec_ros.hardware.frames import Frame, FrameGate
from activerec_ros.nodes.adapters.images import to_message
from activerec_ros.nodes.adapters.topic_camera import TopicCamera
from activerec_ros.nodes.logic.viewing import Viewing
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.messages import Arrival, Move, View
from activerec_ros.nodes.runtime.topics import RELIABLE

_WATCH_SECONDS, _GLANCE_SECONDS = 0.1, 1.0
_PREVIEW_SECONDS, _PREVIEW_SIZE = 0.06, 224


class Camera(LoopNode):
    def __init__(self, ros_arguments: list[str] | None = None) -> None:
        super().__init__("camera", ros_arguments)
        setup = self.load_setup()
        rig, hardware = setup.rig, setup.hardware
        gate = FrameGate(hardware, rig.camera.crop, setup.size)
        self._logic = logic = Viewing(gate, self._hand_on, self.sender("loop/fault"), self._preview)
        self._send_view = self.sender("loop/view")
        self._images = self.create_publisher(Image, "loop/image", RELIABLE)
        self._previews = self.create_publisher(Image, "loop/preview", qos_profile_sensor_data)
        self._glances = self.create_publisher(Image, "loop/glance", qos_profile_sensor_data)
        self._crop, self._previewed, self._glanced = rig.camera.crop, 0.0, 0.0
        self._size = setup.size
        self.listen("loop/move", Move, logic.on_move)
        self.listen("loop/arrival", Arrival, logic.on_arrival)
        self._device: DeviceCamera | None = None
        if hardware.camera.device is None:
            TopicCamera(self, hardware.camera, logic.on_frame)
        else:
            self._frames = queue.Queue[Frame]()
            self._frame_ready = self.create_guard_condition(self._drain)
            self._device = DeviceCamera(hardware.camera, rig.camera, self._enqueue)
        gate.expect_frames()
        self.every(_WATCH_SECONDS, logic.watch)

    @property
    def problem(self) -> str:
        return self._logic.problem

    def shut_down(self) -> None:
        if self._device:
            self._device.close()

    def _enqueue(self, frame: Frame) -> None:
        self._frames.put(frame)
        self._frame_ready.trigger()

    def _drain(self) -> None:
        while not self._frames.empty():
            self._logic.on_frame(self._frames.get())

    def _hand_on(self, arrival: Arrival, picture: np.ndarray, frame: Frame) -> None:
        image, stamp = to_message(picture, frame.frame_id), self.new_stamp()
        image.header.stamp = Time(nanoseconds=stamp).to_msg()
        self._images.publish(image)
        self._send_view(
            View(episode=arrival.episode, step=arrival.step, view=arrival.view, nanoseconds=stamp)
        )

    def _preview(self, frame: Frame) -> None:
        """For the pages, and for the recognizer's watch on drift."""
        if frame.received - self._glanced > _GLANCE_SECONDS and not self.simulated:
            self._glanced = frame.received
            self._glances.publish(to_message(preprocess(frame.rgb, self._size, self._crop)))
        due = frame.received - self._previewed > _PREVIEW_SECONDS
        if due and self._previews.get_subscription_count():
            self._previewed = frame.received
            picture = preprocess(frame.rgb, _PREVIEW_SIZE, self._crop)
            self._previews.publish(to_message(picture, frame.frame_id))
