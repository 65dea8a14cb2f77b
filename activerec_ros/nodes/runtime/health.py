"""Publishes a node's `/diagnostics`, and the heartbeats that `liveness` watches."""

import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from activerec_ros.nodes.bringup.settings import RIG_NODES
from activerec_ros.nodes.runtime.messages import Heartbeat
from activerec_ros.nodes.runtime.topics import RELIABLE

if TYPE_CHECKING:
    from activerec_ros.nodes.runtime.base import LoopNode

HEARTBEAT_SECONDS = 0.2


class HealthReporter:
    def __init__(self, node: "LoopNode", name: str) -> None:
        self._node = node
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        node.every(1.0, self.publish_diagnostics)
        if name in RIG_NODES:
            self._send, instance = node.sender("loop/heartbeat"), uuid.uuid4().hex[:8]
            self._heartbeat = partial(Heartbeat, node=name, instance=instance)
            node.every(HEARTBEAT_SECONDS, self._beat)

    @contextmanager
    def long_job(self, most_seconds: float) -> Iterator[None]:
        """It holds up the node's timers, so a thread beats for them. A longer one has hung."""
        done, end = threading.Event(), time.monotonic() + most_seconds

        def beat() -> None:
            while not done.wait(HEARTBEAT_SECONDS) and time.monotonic() < end:
                self._beat()

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _beat(self) -> None:
        self._send(self._heartbeat(busy=self._node.busy, problem=self._node.problem))

    def publish_diagnostics(self) -> None:
        problem, warning = self._node.problem, self._node.warning
        mild = DiagnosticStatus.WARN if warning else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if problem else mild,
            name=self._node.get_fully_qualified_name(),
            message="; ".join(filter(None, (problem, warning))) or "ok",
            hardware_id=f"process {os.getpid()}",
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(report)
