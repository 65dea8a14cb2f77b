"""A real rclpy node that watches and commands the product's nodes from outside."""

import json
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager

import rclpy
from commands import ACTIVEREC
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from std_msgs.msg import String
from std_srvs.srv import Trigger

from activerec_ros.nodes.bringup.graph import Graph
from activerec_ros.nodes.bringup.settings import NODES
from activerec_ros.nodes.runtime.topics import RELIABLE


class Probe:
    def __init__(self, context):
        self.namespace = f"test_{uuid.uuid4().hex[:8]}"
        self.node = rclpy.create_node("probe", namespace=self.namespace, context=context)
        self.processes = {}
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)

    def start(self, names=NODES, command=lambda name: [*ACTIVEREC, "node", name], **settings):
        graph = Graph({"namespace": self.namespace, "speed": 20.0} | settings)
        for name in names:
            self.run(name, [*command(name), "--ros-args", *graph.ros_arguments(name)])

    def run(self, name, command, **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | options
        self.processes[name] = subprocess.Popen(command, **options)
        return self.processes[name]

    def record(self, topic, kind=String, qos=RELIABLE):
        messages = []
        read = (
            (lambda message: json.loads(message.data))
            if kind is String
            else (lambda message: message)
        )
        self.node.create_subscription(
            kind, topic, lambda message: messages.append(read(message)), qos
        )
        return messages

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError("the condition never held")
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def call(self, service, kind=Trigger, **fields):
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def set(self, node, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return (
            self.call(f"{node}/set_parameters", SetParameters, parameters=parameters)
            .results[0]
            .successful
        )


def _last_words(process):
    """Like the launchers, it kills a node that does not end. Clean exits have their own tests."""
    try:
        return process.communicate(timeout=20)[1]
    except subprocess.TimeoutExpired:
        process.kill()
        return process.communicate()[1]


@contextmanager
def running_probe():
    context = rclpy.Context()
    rclpy.init(context=context)
    probe = Probe(context)
    try:
        yield probe
    finally:
        for process in probe.processes.values():
            process.terminate()
        for process in probe.processes.values():
            if not process.stderr.closed:
                print(_last_words(process), file=sys.stderr)
        probe.node.destroy_node()
        rclpy.shutdown(context=context)
