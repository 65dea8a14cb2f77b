"""The action, where `activerec_interfaces` has been built and sourced."""

import pytest
from action_msgs.msg import GoalStatus
from commands import ACTIVEREC
from rclpy.action import ActionClient

from activerec_ros.nodes.runtime.topics import latched

Identify = pytest.importorskip("activerec_interfaces.action").Identify


def test_a_goal_gives_feedback_can_be_cancelled_and_hears_busy(probe):
    outcomes, feedback = probe.record("sim/outcome", qos=latched()), []
    probe.run("sim", [*ACTIVEREC, "sim", "--paused", "--namespace", probe.namespace])
    client = ActionClient(probe.node, Identify, "identify")
    truth = probe.until(lambda: client.server_is_ready() and outcomes, 120)[0]["label"]

    def send(**goal):
        sent = client.send_goal_async(Identify.Goal(**goal), lambda m: feedback.append(m.feedback))
        probe.until(sent.done)
        return sent.result()

    def ending(goal):
        probe.until((reply := goal.get_result_async()).done)
        return reply.result().status, reply.result().result

    first, second = send(), send(serial="second")
    aborted, busy = ending(second)
    first.cancel_goal_async()
    cancelled, stopped = ending(first)
    assert (cancelled, stopped.reason) == (GoalStatus.STATUS_CANCELED, "stopped")
    assert (aborted, busy.reason, busy.serial) == (GoalStatus.STATUS_ABORTED, "busy", "second")

    status, result = ending(send(expect=truth, serial="部品"))
    assert (status, result.verdict, result.serial) == (GoalStatus.STATUS_SUCCEEDED, "pass", "部品")
    assert [f.views for f in feedback if f.episode == result.episode] == list(range(result.views))
    assert ending(send(expect="nothing"))[1].reason == "not_taught"
