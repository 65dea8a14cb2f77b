"""A node that spins in the background, for commands that only borrow ROS's drivers."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from activerec_ros.nodes.runtime.startup import start_ros


@contextmanager
def side_node(name: str, namespace: str) -> Iterator[Node]:
    start_ros([])
    node, executor = Node(name, namespace=namespace), SingleThreadedExecutor()
    executor.add_node(node)
    leaving = threading.Event()

    def spin() -> None:
        while not leaving.is_set():
            executor.spin_once(timeout_sec=0.05)

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield node
    finally:
        leaving.set()
        thread.join()
        node.destroy_node()
        rclpy.shutdown()
