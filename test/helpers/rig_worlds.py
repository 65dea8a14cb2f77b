"""A rig's controller, camera and recognizer beside an emulated board and a camera that can fail:
once on a clock that the test turns, and once as ROS nodes in real time."""

import itertools
import json
import shutil
import time
from collections import deque
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import rclpy
import serial  # noqa: F401 (it keeps the clock that it finds on import)
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.core.agent import Agent, next_view
from activerec_ros.core.bundle import Bundle
from activerec_ros.core.wiring import Hardware
from activerec_ros.hardware.drivers import open_driver
from activerec_ros.hardware.frames import Frame, FrameGate
from activerec_ros.hardware.motion_controller import MotionController
from activerec_ros.nodes.adapters.images import to_message
from activerec_ros.nodes.bringup.graph import Graph
from activerec_ros.nodes.bringup.settings import RIG_NODES
from activerec_ros.nodes.logic.controlling import Controlling
from activerec_ros.nodes.logic.recognizing import Recognizing
from activerec_ros.nodes.logic.serving import new_episode
from activerec_ros.nodes.logic.viewing import Viewing
from activerec_ros.nodes.runtime.messages import Arrival, Belief, Fault, Move, View
from activerec_ros.nodes.runtime.running import Runner
from activerec_ros.nodes.runtime.topics import RELIABLE, nanoseconds
from activerec_ros.sim.emulator.board import Board
from activerec_ros.sim.emulator.firmware import Marlin

BUNDLE = Bundle(Path(__file__).parents[1] / "fixtures" / "version_1" / "bundle")
"""An endless table and a tilt, both at 120 degrees a second."""
RULE = BUNDLE.manifest.stop.model_copy(update={"min_views": 3, "max_views": 3})
PERIOD = 0.1


@cache
def stripes(azimuth, elevation):
    columns, rows = (np.sin(np.radians(a + 11.25 * np.arange(32))) for a in (azimuth, elevation))
    return np.uint8(128 + 60 * (rows[:, None] + columns))[..., None].repeat(3, axis=2)


class World(ExitStack):
    """Each frame's id says from where it was really taken, and whether a part was on the table.

    Attributes:
        views: by episode and step, the view, its frame's id, and the truth when it was handed on.
        predictions: the latest of each episode.
    """

    def __init__(self, firmware, threaded):
        super().__init__()
        self.folder = Path(self.enter_context(TemporaryDirectory()))
        board = Board(firmware(), self.folder / "tty", 0.01, threaded)
        self.board, self.steppers = self.enter_context(closing(board)), board.firmware.steppers
        driver = "marlin" if firmware is Marlin else "grbl"
        self.hardware = Hardware(motion={"driver": driver, "port": str(board.port)})
        self.part, self.frozen, self.lag = True, False, 1
        self.views, self.predictions = {}, {}
        self.buffer, self._shown, self._count = deque(), None, itertools.count()

    def truth(self):
        return [*self.steppers.actual[:2], self.part]

    def expose(self):
        """The frame that leaves the camera now, and its id. It stalls while its lag grows."""
        truth = self.truth()
        rgb = (
            stripes(round(truth[0]) % 360, round(truth[1])) if self.part else stripes(0, 0) // 9
        ).copy()
        rgb[0, 0] += np.uint8(np.unravel_index(next(self._count) % 64, (4, 4, 4)))  # noise
        self.buffer.append((rgb, json.dumps(truth)))
        if len(self.buffer) <= self.lag:
            return None
        while len(self.buffer) > self.lag:
            frame = self.buffer.popleft()
        self._shown = self._shown if self.frozen and self._shown else frame
        return self._shown


class TurnedWorld(World):
    def __init__(self, firmware):
        self._now, self._ticks, self._mail = time.monotonic(), 0, deque()
        super().__init__(firmware, threaded=False)
        self._now = time.monotonic()
        self.enter_context(patch("time.monotonic", lambda: self._now))
        self.enter_context(patch("time.sleep", self._sleep))
        self._motion = MotionController(
            self.enter_context(closing(open_driver(BUNDLE.grid, self.hardware.motion)))
        )
        manifest, send = BUNDLE.manifest, self._mail.append
        gate = FrameGate(self.hardware, manifest.rig.camera.crop, manifest.size)
        self._controller = Controlling(self._motion, send, lambda: 0)
        self._camera = Viewing(gate, self._hand_on, send)
        self._recognizer = Recognizing(10, send, self._report)
        self._listeners = {
            Belief: [self._controller.on_belief, self._choose],
            Move: [self._camera.on_move, self._controller.on_move],
            Arrival: [self._camera.on_arrival],
            Fault: [self._controller.on_fault, self._recognizer.on_fault],
            View: [lambda view: self._recognizer.on_view(view, lambda: self._picture)],
        }

    @property
    def busy(self):
        return self._motion.moving

    @property
    def instruction(self):
        return self._motion.driver.instruction

    def call(self, service):
        if service == "recognize":
            if self._recognizer.running:
                return False, "busy"
            agent, episode = Agent(BUNDLE, RULE, quick=True), new_episode()
            self._recognizer.begin(episode, agent, time.time_ns())
            return True, episode
        if service != "stop":
            return getattr(self._controller, service)()
        self._controller.stop()
        while self._motion.braking:
            self.tick()
        return not self._motion.halt_failure, self._motion.halt_failure

    def tick(self):
        self._sleep(PERIOD)
        self._ticks += 1
        self._controller.poll()
        if exposed := self.expose():
            rgb, frame_id = exposed
            self._camera.on_frame(Frame(rgb.data, lambda: rgb, 0, self._now, frame_id))
        self._camera.watch()
        if self._ticks % 2:
            self._recognizer.watch(self.busy)
        while self._mail:
            message = self._mail.popleft()
            for listener in self._listeners[type(message)]:
                listener(message)

    def _sleep(self, seconds):
        self._now += seconds
        self.board.step()

    def _choose(self, belief):
        if belief.status == "looking":
            state = np.float32(belief.state)
            view = None if belief.view is None else next_view(BUNDLE, state, belief.view)
            self._mail.append(Move(episode=belief.episode, step=belief.step, view=view))

    def _hand_on(self, arrival, picture, frame):
        self._picture = picture
        self.views[arrival.episode, arrival.step] = arrival.view, frame.frame_id, self.truth()
        self._mail.append(View(**arrival.model_dump()))

    def _report(self, episode, prediction, _):
        self.predictions[episode] = vars(prediction)


class RosWorld(World):
    _numbers = itertools.count()

    def __init__(self, firmware):
        super().__init__(firmware, threaded=True)
        content = BUNDLE.manifest.rig.model_dump() | {"hardware": self.hardware.model_dump()}
        (self.folder / "rig.yaml").write_text(json.dumps(content))
        bundle = shutil.copytree(BUNDLE.folder, self.folder / "bundle")
        manifest = json.loads((bundle / "manifest.json").read_text())
        (bundle / "manifest.json").write_text(json.dumps(manifest | {"stop": RULE.model_dump()}))
        namespace = f"world_{next(self._numbers)}"
        settings = {"namespace": namespace, "log_level": "fatal", "log_megabytes": 0}
        settings |= {"bundle": bundle, "rig": self.folder / "rig.yaml"}
        graph, runner = Graph(settings | {"quick": True}, "rig"), Runner()
        rclpy.init(args=["--ros-args", "--log-level", "fatal"])
        self.callback(rclpy.shutdown)
        for name in RIG_NODES:
            runner.add(name, ["--ros-args", *graph.ros_arguments(name)])
        self._controller, self.instruction = runner.nodes[-1], ""
        node, self._executor = (
            rclpy.create_node("world", namespace=namespace),
            SingleThreadedExecutor(),
        )
        for member in (node, *runner.nodes):
            self._executor.add_node(member)
            self.callback(member.destroy_node)
        self.callback(self._controller.shut_down)
        self._frames = node.create_publisher(Image, "camera/image_raw", RELIABLE)
        services = "recognize", "stop", "home", "done"
        self._clients = {service: node.create_client(Trigger, service) for service in services}
        self._frame_ids, self._views = {}, {}
        node.create_subscription(Image, "loop/image", self._on_image, RELIABLE)
        node.create_subscription(String, "loop/view", self._on_view, RELIABLE)
        node.create_subscription(String, "prediction", self._on_prediction, RELIABLE)
        node.create_subscription(String, "instruction", self._on_instruction, RELIABLE)
        node.create_timer(PERIOD, self._publish)
        assert all(client.wait_for_service(20) for client in self._clients.values())

    @property
    def busy(self):
        return self._controller.busy

    def call(self, service):
        reply = self._clients[service].call_async(Trigger.Request())
        self._executor.spin_until_future_complete(reply, 20)
        return reply.result().success, reply.result().message

    def tick(self):
        end = time.monotonic() + PERIOD
        while time.monotonic() < end:
            self._executor.spin_once(PERIOD / 5)

    def _publish(self):
        if exposed := self.expose():
            self._frames.publish(to_message(*exposed))

    def _on_image(self, image):
        self._frame_ids[nanoseconds(image)] = image.header.frame_id
        self._pair()

    def _on_view(self, message):
        view = View.model_validate_json(message.data)
        self._views[view.nanoseconds] = view, self.truth()
        self._pair()

    def _pair(self):
        for stamp in self._views.keys() & self._frame_ids.keys():
            view, truth = self._views.pop(stamp)
            self.views[view.episode, view.step] = view.view, self._frame_ids[stamp], truth

    def _on_prediction(self, message):
        prediction = json.loads(message.data)
        self.predictions[prediction["episode"]] = prediction

    def _on_instruction(self, message):
        self.instruction = message.data
