"""Runs nodes in this process until one of them finishes, or Ctrl-C."""

import importlib
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

import rclpy
from rclpy.executors import SingleThreadedExecutor

from activerec_ros.nodes.bringup.graph import Graph
from activerec_ros.nodes.bringup.processes import node_processes
from activerec_ros.nodes.runtime.base import LoopNode
from activerec_ros.nodes.runtime.startup import start_ros

N = TypeVar("N", bound=LoopNode)
_WAKE_SECONDS, _LEAVING_SECONDS = 0.2, 10


class Runner:
    def __init__(self) -> None:
        self.nodes: list[LoopNode] = []
        self.interrupted = False

    def add(self, name: str, ros_arguments: list[str] | None = None) -> None:
        """Imports only this node, so that no other pays for PyBullet."""
        module = importlib.import_module(f"activerec_ros.nodes.{name}")
        self.nodes.append(getattr(module, name.capitalize())(ros_arguments))

    def spin(self, check: Callable[[], None] = lambda: None) -> None:
        executor = SingleThreadedExecutor()
        for node in self.nodes:
            executor.add_node(node)
        self.nodes[0].every(_WAKE_SECONDS, lambda: None)  # cheaper than a timeout on each wait
        while not self.interrupted and not any(node.finished for node in self.nodes):
            executor.spin_once()
            check()


@contextmanager
def ros_session(arguments: list[str]) -> Iterator[Runner]:
    """A signal only sets a flag, so that no callback is cut short and no traceback appears."""
    runner = Runner()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: setattr(runner, "interrupted", True))
    start_ros(arguments)
    try:
        yield runner
    finally:
        for node in sorted(runner.nodes, key=lambda node: node.get_name() != "controller"):
            node.shut_down()
        # Fast DDS 2.14 can spin for ever, holding Python's lock, if another node leaves just now.
        signal.alarm(_LEAVING_SECONDS)
        for node in runner.nodes:
            node.destroy_node()
        rclpy.shutdown()
        signal.alarm(0)


def run_graph(graph: Graph, processes: bool, make_front: Callable[[], N]) -> N:
    """Runs a whole graph beside the node that talks to the user, and returns that node."""
    os.environ.update(graph.environment())
    with ExitStack() as stack:
        apart = (*graph.nodes, *graph.onlookers) if processes else graph.onlookers
        runner = stack.enter_context(ros_session(["--ros-args", *graph.ros_arguments("front")]))
        runner.nodes.append(front := make_front())
        check = stack.enter_context(node_processes(graph, apart))
        for name in () if processes else graph.nodes:
            runner.add(name, ["--ros-args", *graph.ros_arguments(name)])
        runner.spin(check)
    return front
