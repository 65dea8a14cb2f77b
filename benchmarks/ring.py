"""Times a 640x480 frame in to a move command out: through the product, and through bare rclpy.

Run as a program, it is one bare node that relays messages of the product's types and sizes.
"""

import array
import json
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from activerec_ros.nodes.bringup.graph import Graph
from activerec_ros.nodes.bringup.network import use_network_of_parent
from activerec_ros.nodes.bringup.settings import RIG_NODES

_BELIEF, _SHORT = String(data="x" * 5000), String(data="x" * 100)
_JOINTS = ["turntable", "tilt"]
_REST_SECONDS = 0.01


def relay(name: str, namespace: str) -> None:
    rclpy.init()
    node = rclpy.create_node(name, namespace=namespace)
    picture = Image(height=64, width=64, step=192, data=array.array("B", bytes(64 * 192)))
    move = JointTrajectory(joint_names=_JOINTS, points=[JointTrajectoryPoint(positions=[0.0, 0.0])])
    hears, says = {
        "camera": ({"sim/camera/image_raw": Image}, {"image": picture, "view": _SHORT}),
        "recognizer": ({"image": Image, "view": String}, {"belief": _BELIEF, "prediction": _SHORT}),
        "policy": ({"belief": String}, {"move": _SHORT}),
        "controller": ({"move": String}, {"sim/joint_trajectory": move}),
    }[name]
    publishers = [(node.create_publisher(type(m), topic, 10), m) for topic, m in says.items()]
    heard = set()

    def receive(topic: str) -> None:
        heard.add(topic)
        if len(heard) == len(hears):
            heard.clear()
            for publisher, message in publishers:
                publisher.publish(message)

    for topic, kind in hears.items():
        node.create_subscription(kind, topic, lambda _, topic=topic: receive(topic), 10)
    rclpy.spin(node)


class Hardware:
    """Stands where the simulator would, and holds the stopwatch."""

    def __init__(self, namespace: str) -> None:
        self.node, self._executor = (
            rclpy.create_node("bench", namespace=namespace),
            SingleThreadedExecutor(),
        )
        self._executor.add_node(self.node)
        self._frames = self.node.create_publisher(Image, "sim/camera/image_raw", 10)
        self._joints = self.node.create_publisher(JointState, "sim/joint_states", 10)
        self._starts = self.node.create_publisher(String, "sim/loop/start", 10)
        self.node.create_subscription(JointTrajectory, "sim/joint_trajectory", self._on_move, 10)
        self.node.create_subscription(String, "sim/loop/arrival", self._on_arrival, 10)
        noise = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
        pixels = array.array("B", cv2.resize(noise, (640, 480)).tobytes())
        self._frame = Image(height=480, width=640, encoding="rgb8", step=1920, data=pixels)
        self._positions, self._moved, self._step, self._episodes = [0.0, 0.0], None, None, 0

    def bare_lap(self) -> float:
        while (seconds := self._lap()) is None:
            pass
        return seconds

    def product_laps(self, moves: int) -> list[float]:
        """One episode. The frames show nothing known, so it goes on to the view limit."""
        laps = []
        while not self._begin():  # the nodes may still be starting
            pass
        for step in range(moves + 1):
            while self._step != (str(self._episodes), step):
                self._stand_still()
            laps.append(self._lap(1.0 if step < moves else 0.05))
        assert None not in laps[:-1], "a frame led to no move"
        return laps[:-1]

    def _begin(self) -> bool:
        self._episodes += 1
        self._starts.publish(String(data=json.dumps({"episode": str(self._episodes)})))
        return any(self._stand_still() == (str(self._episodes), 0) for _ in range(100))

    def _stand_still(self) -> tuple[str, int] | None:
        self._joints.publish(self._stamped(JointState(name=_JOINTS, position=self._positions)))
        self._spin(_REST_SECONDS)
        return self._step

    def _lap(self, patience: float = 1.0) -> float | None:
        self._spin(_REST_SECONDS)
        self._moved, frame = None, self._stamped(self._frame)
        sent = time.perf_counter()
        self._frames.publish(frame)
        while self._moved is None and time.perf_counter() - sent < patience:
            self._executor.spin_once(timeout_sec=patience)
        return self._moved and self._moved - sent

    def _spin(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def _stamped(self, message: Image | JointState) -> Image | JointState:
        message.header.stamp = self.node.get_clock().now().to_msg()
        return message

    def _on_move(self, trajectory: JointTrajectory) -> None:
        self._moved, self._positions = time.perf_counter(), list(trajectory.points[0].positions)

    def _on_arrival(self, message: String) -> None:
        arrival = json.loads(message.data)
        self._step = arrival["episode"], arrival["step"]


def time_rings(episodes: int, monitor: bool) -> tuple[list[float], list[float], dict[str, int]]:
    """Seconds for each lap of the product and of the bare ring, in turns; and peak MB."""
    use_network_of_parent()
    graph = Graph({"namespace": "product", "speed": 100.0, "log_level": "warn", "monitor": monitor})
    pids = {}
    with ExitStack() as stack:
        for name in (*RIG_NODES, *graph.onlookers):
            ours = ["-m", "activerec_ros", "node", name, "--ros-args", *graph.ros_arguments(name)]
            for arguments in ([__file__, name, "bare"], ours)[name == "monitor" :]:
                process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
                stack.enter_context(process)
                stack.callback(process.kill)
                pids[name] = process.pid
        rclpy.init()
        stack.callback(rclpy.shutdown)
        product, bare = Hardware("product"), Hardware("bare")
        if monitor:  # somebody watches, so it has to draw
            watcher = rclpy.create_node("watcher", namespace="product")
            watcher.create_subscription(Image, "monitor/image", lambda _: None, 1)
        ours, theirs = [], []
        for _ in range(episodes + 2):
            ours += product.product_laps(7)
            theirs += [bare.bare_lap() for _ in range(7)]
        megabytes = {name: peak_megabytes(pid) for name, pid in pids.items()}
    return ours[14:], theirs[14:], megabytes


def peak_megabytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) // 1024


if __name__ == "__main__":
    relay(*sys.argv[1:])
