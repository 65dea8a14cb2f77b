import time
import uuid

import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor

from activerec_ros.nodes.bringup.settings import RIG_NODES
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.health import HEARTBEAT_SECONDS
from activerec_ros.nodes.runtime.liveness import Liveness


@pytest.fixture
def ros():
    rclpy.init()
    yield
    rclpy.shutdown()


def test_an_overloaded_process_blames_only_the_node_that_has_died(ros):
    arguments = ["--ros-args", "-r", f"__ns:=/test_{uuid.uuid4().hex[:8]}"]
    watcher, *others = nodes = [LoopNode(name, arguments) for name in RIG_NODES]
    executor, blamed, stalls = SingleThreadedExecutor(), set(), []
    liveness = Liveness(watcher, lambda name, _: blamed.add(name))
    for node in nodes:
        executor.add_node(node)
    while not liveness.all_up:
        executor.spin_once()
    watcher.every(0.01, lambda: stalls.append(time.sleep(HEARTBEAT_SECONDS)))
    executor.remove_node(others[0])
    while len(stalls) < 20:
        executor.spin_once()
    for node in nodes:
        node.destroy_node()
    assert blamed == {RIG_NODES[1]}


def test_a_long_job_passes_for_death_only_once_its_time_is_up(ros):
    arguments = ["--ros-args", "-r", f"__ns:=/test_{uuid.uuid4().hex[:8]}"]
    watcher, worker = nodes = [LoopNode(name, arguments) for name in RIG_NODES[:2]]
    executor, blamed, began = SingleThreadedExecutor(), set(), time.monotonic()
    Liveness(watcher, lambda name, _: blamed.add(name))
    executor.add_node(watcher)
    with worker._health.long_job(3):
        while not blamed:
            assert time.monotonic() < began + 60
            executor.spin_once()
    for node in nodes:
        node.destroy_node()
    assert (blamed, time.monotonic() > began + 3) == ({RIG_NODES[1]}, True)
