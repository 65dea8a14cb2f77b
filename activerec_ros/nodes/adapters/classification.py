"""Repeats predictions as `vision_msgs/Classification`, where that package is installed."""

from collections.abc import Callable
from importlib.util import find_spec

from rclpy.node import Node
from rclpy.time import Time

from activerec_ros.core.agent import Prediction
from activerec_ros.nodes.runtime.topics import latched


def classification_sender(node: Node) -> Callable[[Prediction, int], None]:
    """Takes a prediction and its stamp. The message has no status, so only answers have results."""
    if not find_spec("vision_msgs"):
        return lambda prediction, nanoseconds: None
    from vision_msgs.msg import Classification, ObjectHypothesis

    publisher = node.create_publisher(Classification, "classification", latched())

    def send(prediction: Prediction, nanoseconds: int) -> None:
        top = prediction.top if prediction.status == "confident" else ()
        results = [ObjectHypothesis(class_id=label, score=belief) for label, belief in top]
        message = Classification(results=results)
        message.header.stamp = Time(nanoseconds=nanoseconds).to_msg()
        publisher.publish(message)

    return send
