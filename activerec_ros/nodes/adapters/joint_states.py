"""Listens to `joint_states`."""

import threading
import time
from collections import deque
from collections.abc import Callable

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from activerec_ros.core.grid import wrap
from activerec_ros.hardware.driver import RigFault
from activerec_ros.nodes.runtime.topics import nanoseconds

_STILL_SPEED = np.radians(2.0)
_LATEST = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_EFFORT)
"""What has waited in a queue would pass for fresh. A gripper may publish on the same topic."""


class JointStates:
    """The latest positions of some joints, matched by name."""

    def __init__(self, node: Node, topic: str, names: list[str]) -> None:
        self.names, self.topic = names, topic
        self.positions: np.ndarray | None = None
        self.moving, self.stamp, self.received = False, 0, time.monotonic()
        self._recent = deque[tuple[float, np.ndarray]](maxlen=4)
        self._updated = threading.Event()
        self.on_update: Callable[[], None] = lambda: None
        node.create_subscription(JointState, topic, self._on_state, _LATEST)

    def fresh_positions(self, seconds: float = 5.0) -> np.ndarray:
        """Blocks, so another thread has to spin the node."""
        self._updated.clear()
        if not self._updated.wait(seconds) or self.positions is None:
            raise self.silence()
        return self.positions

    @property
    def speed(self) -> float:
        """Radians a second in joint space, from the last positions: not all drivers give speeds."""
        recent = self._recent.copy()
        (earlier, start), (later, end) = recent[0], recent[-1]
        return float(np.linalg.norm(wrap(end - start)) / max(later - earlier, 1e-6))

    def silence(self) -> RigFault:
        return RigFault(
            f"{self.topic} gives no positions of {', '.join(self.names)}: check the joints' names, "
            "and that joint_state_broadcaster is running"
        )

    def _on_state(self, state: JointState) -> None:
        positions, speeds = (
            np.array(
                [dict(zip(state.name, values, strict=False)).get(n, np.nan) for n in self.names]
            )
            for values in (state.position, state.velocity)
        )
        if np.isfinite(positions).all():
            self.positions, self.moving = positions, bool((np.abs(speeds) > _STILL_SPEED).any())
            self.stamp, self.received = nanoseconds(state), time.monotonic()
            self._recent.append((self.received, positions))
            self._updated.set()
            self.on_update()
