"""The simulator's time, for nodes with `use_sim_time`."""

from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock


class ClockTopic:
    """Keeps quiet while something else, such as a bag, publishes the time."""

    def __init__(self, node: Node) -> None:
        self._node, self._seconds = node, 0.0
        self._publisher = node.create_publisher(Clock, "/clock", 1)

    def advance(self, seconds: float) -> None:
        self._seconds += seconds
        if self._node.count_publishers(self._publisher.topic_name) <= 1:
            self._publisher.publish(Clock(clock=Time(seconds=self._seconds).to_msg()))
