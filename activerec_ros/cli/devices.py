"""Opens what a rig file names, with ROS only if a driver needs it."""

import argparse
import os
import queue
import select
import signal
import sys
import termios
from contextlib import ExitStack
from functools import cached_property
from typing import Any

from activerec_ros.core.grid import ViewGrid
from activerec_ros.core.rig_file import RigFile
from activerec_ros.hardware.device_camera import DeviceCamera
from activerec_ros.hardware.driver import Driver, RigFault
from activerec_ros.hardware.drivers import open_driver
from activerec_ros.hardware.frames import Frame, FrameGate
from activerec_ros.hardware.motion_controller import MotionController
from activerec_ros.hardware.station import Station
from activerec_ros.nodes.bringup.distribution import require_distribution
from activerec_ros.nodes.bringup.graph import check_namespace
from activerec_ros.nodes.bringup.network import network_environment
from activerec_ros.nodes.runtime.name_lock import lock_name

_DISCOVERY_SECONDS = 8.0
_BUFFERED_FRAMES = 8
_QUIET_SECONDS = 0.3


def ask(prompt: str) -> str:
    """Only what a person types after the prompt counts, since the answer may move the rig."""
    if sys.stdin.isatty():
        while select.select([sys.stdin], [], [], _QUIET_SECONDS)[0]:  # a key may bounce or repeat
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
    return input(prompt)


class Devices(ExitStack):
    """Each is opened on first use, and all are closed on exit."""

    def __init__(self, file: RigFile, arguments: argparse.Namespace) -> None:
        super().__init__()
        check_namespace(arguments.namespace)
        self._file, self._namespace, self._network = file, arguments.namespace, arguments.network
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # each halts the rig
            signal.signal(number, signal.default_int_handler)

    @cached_property
    def node(self) -> Any:
        """Comes before any import of ROS, since it refuses one that those would fail on."""
        require_distribution()
        os.environ.update(network_environment(self._network))
        from activerec_ros.nodes.runtime.side_node import side_node

        return self.enter_context(side_node(f"activerec_{os.getpid()}", self._namespace))

    @cached_property
    def driver(self) -> Driver:
        grid, motion = ViewGrid(self._file.rig), self._file.hardware.motion
        if motion.driver == "ros2_control":
            node = self.node
            from activerec_ros.nodes.adapters.joint_topics import JointTopics

            self.enter_context(lock_name(self._namespace, "real rig"))
            driver: Driver = JointTopics(grid, motion, node, simulated=False)
            assert isinstance(driver, JointTopics)
            driver.await_connection(_DISCOVERY_SECONDS)
        else:
            driver = open_driver(grid, motion)
        self.callback(driver.close)
        return driver

    @cached_property
    def frames(self) -> "queue.Queue[Frame]":
        source, frames = self._file.hardware.camera, queue.Queue[Frame]()

        def deliver(frame: Frame) -> None:
            if frames.qsize() < _BUFFERED_FRAMES:  # nobody reads while a person is being asked
                frames.put(frame)

        if source.device is None:
            node = self.node
            from activerec_ros.nodes.adapters.topic_camera import TopicCamera

            TopicCamera(node, source, deliver)
        else:
            self.callback(DeviceCamera(source, self._file.rig.camera, deliver).close)
        try:
            frames.get(timeout=_DISCOVERY_SECONDS)
        except queue.Empty:
            raise RigFault(
                f"no frames come from {source.name}: check its name and its driver"
            ) from None
        return frames

    def gate(self, size: int) -> FrameGate:
        return FrameGate(self._file.hardware, self._file.rig.camera.crop, size)

    def station(self, size: int) -> Station:
        controller, frames = MotionController(self.driver), self.frames
        return Station(
            controller, self.gate(size), frames, lambda text: ask(f"{text}, then press Enter. ")
        )
